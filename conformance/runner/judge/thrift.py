"""Thrift's compact protocol, in which Parquet stores its footer and page headers."""

from typing import Any

from conformance.runner.judge.cursor import Cursor

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)


def read_struct(source: Cursor) -> dict[int, Any]:
    """Maps field ids to values."""
    fields: dict[int, Any] = {}
    field_id = 0
    while header := source.little(1):
        field_id = field_id + (header >> 4) if header >> 4 else source.zigzag()
        kind = header & 15
        fields[field_id] = kind == TRUE if kind in (TRUE, FALSE) else _read_value(source, kind)
    return fields


def _read_value(source: Cursor, kind: int) -> Any:
    if kind in (TRUE, FALSE, BYTE):
        return source.big(1)
    if kind in (I16, I32, I64):
        return source.zigzag()
    if kind == DOUBLE:
        return source.take(8)
    if kind == BINARY:
        return source.take(source.varint())
    if kind in (LIST, SET):
        header = source.little(1)
        count = header >> 4 if header >> 4 < 15 else source.varint()
        return [_read_value(source, header & 15) for _ in range(count)]
    if kind == STRUCT:
        return read_struct(source)
    raise ValueError(f"Parquet uses no Thrift type {kind}")
