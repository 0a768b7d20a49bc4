"""The tables that are built, and the steps that are measured on each."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.harness.measure import MIB, Usage
from interop.harness.program import Program, program_path
from interop.harness.table import Kind, Layout, Table

from ..steps import MEMORY_LIMIT_MIB
from .table import LimitedTable
from .texts import Texts

DISK_PER_LIMIT = 40
"""The most that a case keeps on disk, with what it spills, as a multiple of the memory limit."""

_GROUP_PER_LIMIT = 4
_LOGS = 8
_SHORT_TEXT = 1024
_LONG_TEXT, _LONG_TEXT_ROWS = 100 * 1024, 30_000


@dataclass(frozen=True)
class Result:
    """One step, and the table that it left."""

    step: str
    rows: int
    table_bytes: int
    """The size of the newest file slices."""
    seconds: float
    peak_bytes: int
    rows_right: bool


def _one_large_group(version: int, limit: int, scratch: Path) -> Iterator[Result]:
    """One file group of four times the limit, first in logs and then in a base file."""
    least = _GROUP_PER_LIMIT * limit
    table = _new_table(version, Texts(least // _SHORT_TEXT, _SHORT_TEXT), limit, scratch)
    ids = np.arange(table.texts.rows)
    table.write(table.texts.stream(ids, 0, pa.string()))
    # No row is updated twice, so none can be dropped early, and every log spans the whole base file.
    for log in range(_LOGS):
        table.write(table.texts.stream(ids[log::_LOGS], 1, pa.string()))

    _require_one_group([group.log_bytes for group in table.groups()], least)
    copy = table.copy(scratch / "copy")
    yield _checked("cluster the logs", copy.cluster(), copy, 1)
    shutil.rmtree(copy.table.path)
    yield _checked("compact", table.compact(), table, 1)
    _require_one_group([group.base_bytes for group in table.groups()], least)
    yield _checked("cluster the base file", table.cluster(), table, 1)


def _long_texts(limit: int, scratch: Path) -> Iterator[Result]:
    """At the default limit, one column holds more than 32-bit offsets reach. Each write brings another string type."""
    texts = Texts(_LONG_TEXT_ROWS * limit // (MEMORY_LIMIT_MIB * MIB), _LONG_TEXT)
    table, ids = _new_table(9, texts, limit, scratch), np.arange(texts.rows)
    yield _checked("insert strings", table.write(texts.stream(ids, 1, pa.string()), "--op", "insert"), table, 1)
    yield _checked("upsert large strings", table.write(texts.stream(ids, 2, pa.large_string())), table, 2)
    yield _checked("cluster", table.cluster(), table, 2)
    table.hudi.run("clean", table.table.path, "--keep-versions", "1")
    yield _checked("upsert string views", table.write(texts.stream(ids, 3, pa.string_view())), table, 3)
    yield _result("read with logs", table, *table.read(3))
    yield _checked("compact", table.compact(), table, 3)
    yield _result("read", table, *table.read(3))


def _new_table(version: int, texts: Texts, limit: int, scratch: Path) -> LimitedTable:
    table = Table(scratch / "texts", Kind(version, "mor"), Layout(partition_by=()))
    return LimitedTable(Program(program_path()), table, texts, limit)


def _require_one_group(sizes: list[int], least: int) -> None:
    if len(sizes) != 1 or sizes[0] < least:
        raise RuntimeError(f"the case needs one file group of at least {least} bytes, and has {sizes}")


def _checked(step: str, usage: Usage, table: LimitedTable, version: int) -> Result:
    _, rows_right = table.read(version)
    return _result(step, table, usage, rows_right)


def _result(step: str, table: LimitedTable, usage: Usage, rows_right: bool) -> Result:
    size = sum(group.base_bytes + group.log_bytes for group in table.groups())
    return Result(step, table.texts.rows, size, usage.seconds, usage.peak_bytes, rows_right)


CASES: dict[str, Callable[[int, Path], Iterator[Result]]] = {
    "group-v9": partial(_one_large_group, 9),
    "group-v6": partial(_one_large_group, 6),
    "long-texts": _long_texts,
}
"""Each takes the memory limit in bytes, and a folder for its tables."""
