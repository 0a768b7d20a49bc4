"""The codecs that a base file may use."""

import ctypes
import ctypes.util
import gzip

from conformance.runner.judge.cursor import Cursor

UNCOMPRESSED, SNAPPY, GZIP, ZSTD = 0, 1, 2, 6


class CannotJudgeError(Exception):
    """The table may be right, but this machine or this judge cannot tell."""


def decompress(codec: int, data: bytes, size: int) -> bytes:
    """`codec` is Parquet's number for it, and `size` the length of the result."""
    if codec == UNCOMPRESSED:
        return data
    if codec == SNAPPY:
        return _snappy(data)
    if codec == GZIP:
        return gzip.decompress(data)
    if codec == ZSTD:
        return _zstd(data, size)
    raise ValueError(f"Parquet codec {codec} is not one that readers must have")


def _snappy(data: bytes) -> bytes:
    source = Cursor(data)
    size = source.varint()
    output = bytearray()
    while len(output) < size:
        tag = source.little(1)
        kind, length = tag & 3, tag >> 2
        if kind == 0:
            output += source.take((length if length < 60 else source.little(length - 59)) + 1)
            continue
        if kind == 1:
            distance, length = (tag >> 5) << 8 | source.little(1), (length & 7) + 4
        else:
            distance, length = source.little(2 if kind == 2 else 4), length + 1
        for _ in range(length):
            output.append(output[-distance])
    return bytes(output)


def _zstd(data: bytes, size: int) -> bytes:
    name = ctypes.util.find_library("zstd")
    if name is None:
        raise CannotJudgeError("judging Zstandard pages needs the system's libzstd")
    function = ctypes.CDLL(name).ZSTD_decompress
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]
    function.restype = ctypes.c_size_t
    output = ctypes.create_string_buffer(size)
    if function(output, size, data, len(data)) != size:
        raise ValueError("a Zstandard page does not decompress to its stated size")
    return output.raw
