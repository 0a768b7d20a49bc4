"""Rows for the tests: plain ones, and ones with awkward values of every column type."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

REGIONS = ("north", "south", "west")
_HEAD = [("id", pa.int64()), ("ts", pa.int64()), ("region", pa.string()), ("note", pa.string())]
_PLAIN = pa.schema([*_HEAD, ("_hoodie_is_deleted", pa.bool_())])

_FLOAT_MAX = 3.4028234663852886e38
_SPECIAL_FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf]
_TIMES = [
    datetime(2031, 3, 4, 5, 6, 7, 123456),
    datetime(1970, 1, 1),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1, 1, 1),
    datetime(9999, 12, 31, 23, 59, 59, 999999),
]
_POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])


@dataclass(frozen=True)
class _Column:
    type: pa.DataType
    values: list[Any]


def _decimals(precision: int, scale: int) -> _Column:
    largest = 10**precision - 1
    units = [123, 0, -1, 128, -129, largest, -largest]
    return _Column(pa.decimal128(precision, scale), [Decimal(f"{unit}e-{scale}") for unit in units])


_COLUMNS = {
    "a_bool": _Column(pa.bool_(), [True, False]),
    "an_int": _Column(pa.int32(), [7, 0, -1, 2**31 - 1, -(2**31)]),
    "a_long": _Column(pa.int64(), [7, 0, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "a_float": _Column(pa.float32(), [0.1, *_SPECIAL_FLOATS, _FLOAT_MAX, 1e-45]),
    "a_double": _Column(pa.float64(), [0.1, *_SPECIAL_FLOATS, sys.float_info.max, 5e-324]),
    "a_string": _Column(pa.string(), ["plain", "", " null ", "Zoë 東京 🦀", "a\0b\n\"c\",'d'", "long " * 20_000]),
    "a_binary": _Column(pa.binary(), [b"\x00\x9f\xe9\xff", b"", b"#HUDI#", bytes(range(256))]),
    "a_date": _Column(pa.date32(), [time.date() for time in _TIMES]),
    "a_timestamp": _Column(pa.timestamp("us", "UTC"), [time.replace(tzinfo=UTC) for time in _TIMES]),
    "a_local_timestamp": _Column(pa.timestamp("us"), _TIMES),
    "a_small_decimal": _decimals(5, 2),
    "a_medium_decimal": _decimals(18, 0),
    "a_large_decimal": _decimals(38, 10),
    "a_list": _Column(pa.list_(pa.string()), [["a", "b"], [], [""]]),
    "a_list_with_nulls": _Column(pa.list_(pa.int64()), [[1, None, 3], [None], []]),
    "a_map": _Column(pa.map_(pa.string(), pa.int64()), [{"b": 1, "a": 2}, {}, {"": None}]),
    "a_struct": _Column(_POINT, [{"x": 1, "label": "p"}, {"x": None, "label": None}]),
    "a_list_of_structs": _Column(pa.list_(_POINT), [[{"x": 1, "label": "p"}, {"x": None, "label": "q"}], []]),
    "a_list_of_lists": _Column(pa.list_(pa.list_(pa.int32())), [[[1, 2], [], [3]], [], [[]]]),
    "a_map_of_lists": _Column(pa.map_(pa.string(), pa.list_(pa.float64())), [{"a": [1.5], "b": [], "c": None}, {}]),
    "a_deep_struct": _Column(
        pa.struct(
            [("on", pa.date32()), ("price", pa.decimal128(9, 2)), ("points", pa.map_(pa.string(), _POINT))],
        ),
        [
            {"on": date(2031, 3, 4), "price": Decimal("-0.07"), "points": {"a": {"x": 1, "label": "p"}, "b": None}},
            {"on": None, "price": None, "points": None},
        ],
    ),
}

EVERY_VALUE = range(max(len(column.values) for column in _COLUMNS.values()) + 1)
"""Enough consecutive ids for `typed_rows` to show every value of every column, and null."""


def plain_rows(ids: Iterable[int], ts: int, *, deleted: bool = False) -> pa.Table:
    """Return one row for each id. An id is always in the same region, and its note shows `ts`."""
    rows = [
        {"id": n, "ts": ts, "region": REGIONS[n % len(REGIONS)], "note": f"{n} at {ts}", "_hoodie_is_deleted": deleted}
        for n in ids
    ]
    return pa.Table.from_pylist(rows, _PLAIN)


def many_new_rows(count: int, regions: int = len(REGIONS)) -> pa.Table:
    """Return enough `plain_rows` to keep a writer busy, in the first `regions` regions, with ids from 1000."""
    rows = plain_rows(range(regions), ts=99).take(np.arange(count) % regions)
    return rows.set_column(0, "id", pa.array(np.arange(count) + 1000))


def typed_rows(ids: Iterable[int], ts: int, *, deleted: bool = False, without: Iterable[str] = ()) -> pa.Table:
    """Return `plain_rows` with a column of each type. Its values go round with `id + ts`."""
    rows = plain_rows(ids, ts, deleted=deleted)
    for name, column in _COLUMNS.items():
        cycle = [*column.values, None]
        values = [cycle[(n + ts) % len(cycle)] for n in rows["id"].to_pylist()]
        rows = rows.append_column(name, pa.array(values, column.type))
    return rows.drop_columns(list(without))


def types_unknown_to_java(table_version: int) -> list[str]:
    """Name the columns of `typed_rows` that the release for `table_version` cannot hold."""
    return ["a_local_timestamp"] if table_version == 6 else []
