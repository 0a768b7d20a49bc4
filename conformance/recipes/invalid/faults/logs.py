"""Faults in log files, their frames and their blocks."""

import base64
from dataclasses import replace

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.frames import FORMAT_VERSION_AT, HEADER_AT, SIZE_AT, TYPE_AT, encode_block, i32, i64
from conformance.recipes.invalid.specimen import INCONSISTENT, MALFORMED, UNSUPPORTED, Specimen
from conformance.runner.judge.logfile import Header, read_blocks

HUGE = 2**31 - 1


def content_at(t: Specimen, log: str) -> int:
    """The offset of the content of a log's first block."""
    return t.files[log].index(read_blocks(t.files[log])[0].content)


def store_log(t: Specimen, log: str, data: bytes) -> None:
    """Replaces a version 6 log, and has its commit account for all of it."""
    t.files[log] = data
    t.restate(log, fileSizeInBytes=len(data), totalWriteBytes=len(data))


@fault("QUERY-9", "v6-mor-basic", "v9-mor-basic")
def log_removed(t: Specimen) -> None:
    """A committed log is gone."""
    del t.files[t.log()]
    t.fails(INCONSISTENT, naming=t.log())


@fault("QUERY-9", "v6-mor-basic", "v9-mor-basic")
def log_emptied(t: Specimen) -> None:
    """The committed log that holds a delete is empty."""
    t.files[t.log(index=1)] = b""
    t.fails(MALFORMED, INCONSISTENT, naming=t.log(index=1))


@fault("QUERY-9 QUERY-10", "v6-mor-basic", "v8-mor-basic")
def log_halved(t: Specimen) -> None:
    """A committed log stops halfway."""
    t.halve(t.log())
    t.fails(MALFORMED, INCONSISTENT, naming=t.log())


@fault("QUERY-9", "v9-mor-many-blocks")
def log_cut_between_blocks(t: Specimen) -> None:
    """A committed log has lost its first block, and what is left decodes."""
    log = t.log("")
    t.files[log] = b"".join(map(encode_block, read_blocks(t.files[log])[1:]))
    t.fails(MALFORMED, INCONSISTENT, naming=log)


@fault("QUERY-10 LOG-2", "v9-mor-basic")
def magic_overwritten(t: Specimen) -> None:
    """A committed log of the right size does not start with the magic."""
    t.overwrite(t.log(), 0, bytes(6))
    t.fails(MALFORMED, INCONSISTENT, naming=t.log())


@fault("QUERY-10 LOG-2", "v6-mor-basic", "v9-mor-basic")
def block_sizes_disagree(t: Specimen) -> None:
    """A committed block's total is not its size plus 6."""
    t.overwrite(t.log(), -8, i64(len(t.files[t.log()])))
    t.fails(MALFORMED, INCONSISTENT, naming=t.log())


@fault("QUERY-10 LOG-2", "v9-mor-basic")
def block_size_too_large(t: Specimen) -> None:
    """A committed block claims the largest size there is."""
    t.overwrite(t.log(), SIZE_AT, i64(2**63 - 1))
    t.fails(MALFORMED, INCONSISTENT, naming=t.log())


@fault("QUERY-10 LOG-2", "v8-mor-basic")
def block_size_negative(t: Specimen) -> None:
    """A committed block's size points back at its own start."""
    t.overwrite(t.log(), SIZE_AT, i64(-FORMAT_VERSION_AT))
    t.fails(MALFORMED, INCONSISTENT, naming=t.log())


@fault("LOG-2", "v6-mor-basic")
def torn_tail(t: Specimen) -> None:
    """A write that never committed left half a block after a committed one."""
    t.files[t.log()] += t.files[t.log()][:400]
    request = {"file": t.log()}
    blocks = [*t.answer("log_blocks", request)["blocks"], {"type": "corrupt"}]
    t.checks["log_blocks"].append({"request": request, "ok": {"blocks": blocks}})
    t.reads()


@fault("LOG-2 QUERY-10", "v6-mor-basic")
def block_after_torn_stretch(t: Specimen) -> None:
    """A committed block was appended after half a block of a write that never committed."""
    whole = t.files[t.log()]
    t.files[t.log()] = whole[:400] + whole
    t.restate(t.log(), logOffset=400, fileSizeInBytes=400 + len(whole))
    t.reads()


@fault("LOG-2 QUERY-11", "v6-mor-failed-write-left")
def pending_log_halved(t: Specimen) -> None:
    """The log of a pending write stops halfway, and its name puts it in the live slice."""
    t.halve(t.log(index=1))
    t.reads()


@fault("LOG-10", "v6-mor-failed-write-left")
def pending_block_is_garbage(t: Specimen) -> None:
    """A pending write's block is whole, and its content does not decode."""
    log = t.log(index=1)
    t.overwrite(log, content_at(t, log), b"\xff" * 20)
    t.reads()


@fault("LOG-1", "v6-mor-basic")
def appended_log(t: Specimen) -> None:
    """Two commits share one log, as on storage that can append."""
    first, second = t.log(index=0), t.log(index=1)
    offset = len(t.files[first])
    t.files[first] += t.files.pop(second)
    names = [first.rpartition("/")[2]]
    t.restate(second, path=first, logVersion=1, logOffset=offset, fileSizeInBytes=len(t.files[first]), logFiles=names)
    t.reads()


@fault("LOG-1", "v9-mor-basic")
def header_entries_reversed(t: Specimen) -> None:
    """Every block has its header entries in the opposite order."""
    for log in t.sound.logs:
        blocks = [replace(block, header=dict(reversed(block.header.items()))) for block in t.sound.blocks(log)]
        t.files[log.path] = b"".join(map(encode_block, blocks))
    t.reads()


@fault("LOG-3", "v9-mor-basic")
def header_count_too_large(t: Specimen) -> None:
    """A header claims two billion entries."""
    t.overwrite(t.log(), HEADER_AT, i32(HUGE))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3", "v8-mor-basic")
def header_length_negative(t: Specimen) -> None:
    """A header entry has a negative length."""
    t.overwrite(t.log(), HEADER_AT + 8, i32(-1))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3", "v9-mor-basic")
def content_length_too_large(t: Specimen) -> None:
    """A block's content overruns its frame."""
    t.overwrite(t.log(), content_at(t, t.log()) - 8, i64(2**40))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3 LOG-5", "v9-mor-basic")
def record_count_too_large(t: Specimen) -> None:
    """An Avro block of one record claims two billion."""
    t.overwrite(t.log(), content_at(t, t.log()) + 4, i32(HUGE))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3 LOG-5", "v6-mor-basic")
def record_count_negative(t: Specimen) -> None:
    """An Avro block claims a negative number of records."""
    t.overwrite(t.log(), content_at(t, t.log()) + 4, i32(-1))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3 LOG-5", "v8-mor-basic")
def record_length_too_large(t: Specimen) -> None:
    """A record overruns its block."""
    t.overwrite(t.log(), content_at(t, t.log()) + 8, i32(HUGE))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3", "v9-mor-basic")
def record_is_garbage(t: Specimen) -> None:
    """A record picks a union branch that its schema lacks."""
    t.overwrite(t.log(), content_at(t, t.log()) + 12, b"\x7e")
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3", "v6-mor-basic")
def no_schema_header(t: Specimen) -> None:
    """An Avro block has no schema."""
    (block,) = read_blocks(t.files[t.log()])
    header = {key: text for key, text in block.header.items() if key != Header.SCHEMA}
    store_log(t, t.log(), encode_block(replace(block, header=header)))
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3", "v9-mor-basic")
def schema_header_is_garbage(t: Specimen) -> None:
    """An Avro block's schema is not JSON."""
    t.overwrite(t.log(), t.files[t.log()].index(b'{"type"'), b"]")
    t.fails(MALFORMED, naming=t.log())


@fault("LOG-3 LOG-7", "v9-mor-basic")
def delete_count_too_large(t: Specimen) -> None:
    """A delete block of one entry claims 63."""
    log = t.log(index=1)
    t.overwrite(log, content_at(t, log) + 8, b"\x7e")
    t.fails(MALFORMED, naming=log)


@fault("LOG-3 LOG-6", "v8-mor-parquet-blocks")
def parquet_block_is_garbage(t: Specimen) -> None:
    """A Parquet block's content does not end as a Parquet file does."""
    log = t.log("")
    t.overwrite(log, t.files[log].rindex(b"PAR1") - 4, b"\xff" * 8)
    t.fails(MALFORMED, naming=log)


@fault("LOG-4", "v9-mor-basic")
def unknown_format_version(t: Specimen) -> None:
    """A committed block has format version 42."""
    t.overwrite(t.log(), FORMAT_VERSION_AT, i32(42))
    t.fails(UNSUPPORTED, MALFORMED, naming=t.log())


@fault("LOG-4", "v6-mor-basic", "v9-mor-basic")
def unknown_block_type(t: Specimen) -> None:
    """A committed block has type 42."""
    t.overwrite(t.log(), TYPE_AT, i32(42))
    t.fails(UNSUPPORTED, MALFORMED, naming=t.log())


@fault("LOG-4", "v8-mor-basic")
def unknown_content_version(t: Specimen) -> None:
    """An Avro block has content version 42."""
    t.overwrite(t.log(), content_at(t, t.log()), i32(42))
    t.fails(UNSUPPORTED, MALFORMED, naming=t.log())


@fault("LOG-4", "v6-mor-basic")
def delete_block_of_version_2(t: Specimen) -> None:
    """A delete block claims to be serialised by Kryo, and is not."""
    log = t.log(index=1)
    t.overwrite(log, content_at(t, log), i32(2))
    t.fails(UNSUPPORTED, MALFORMED, naming=log)


@fault("LOG-11", "v6-mor-log-compaction", "v9-mor-log-compaction")
def log_compaction_unfinished(t: Specimen) -> None:
    """A log compaction never completed, so the blocks that it merged still apply."""
    del t.files[next(commit.path for commit in t.sound.commits if commit.is_service)]
    t.reads()


@fault("LOG-13", "v9-mor-positions-only")
def positions_of_another_base_file(t: Specimen) -> None:
    """The blocks' positions are for a base file of another instant, and point at the wrong rows of this one."""
    for log in t.sound.logs:
        (block,) = t.sound.blocks(log)
        wrong = range(4, 4 + len(block.positions()))
        assert list(wrong) != block.positions()
        bitmap = base64.b64decode(block.header[Header.POSITIONS])[: -2 * len(wrong)]
        bitmap += b"".join(position.to_bytes(2, "little") for position in wrong)
        header: dict[int, str] = {
            Header.POSITIONS: base64.b64encode(bitmap).decode(),
            Header.POSITIONS_BASE: "20000101000000000",
        }
        moved = replace(block, header=block.header | header)
        assert moved.positions() == list(wrong)
        t.files[log.path] = encode_block(moved)
    t.reads()
