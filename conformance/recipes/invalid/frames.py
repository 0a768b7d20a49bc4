"""Encodes log blocks, for faults that keep the frame whole."""

from conformance.runner.judge.logfile import FORMAT_VERSION, MAGIC, Block

SIZE_AT, FORMAT_VERSION_AT, TYPE_AT, HEADER_AT = 6, 14, 18, 22
"""Offsets within a block."""


def i32(value: int) -> bytes:
    """Four bytes."""
    return value.to_bytes(4, "big", signed=True)


def i64(value: int) -> bytes:
    """Eight bytes."""
    return value.to_bytes(8, "big", signed=True)


def encode_block(block: Block) -> bytes:
    """A whole frame, with the header entries in the block's order and an empty footer."""
    entries = [i32(key) + i32(len(text.encode())) + text.encode() for key, text in block.header.items()]
    body = i32(FORMAT_VERSION) + i32(block.type) + i32(len(entries)) + b"".join(entries)
    body += i64(len(block.content)) + block.content + i32(0)
    size = len(body) + 8
    return MAGIC + i64(size) + body + i64(size + len(MAGIC))
