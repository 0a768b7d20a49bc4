"""Equality of query results: the same column types and the same rows, in any order of either."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

_Row = tuple[tuple[str, str], ...]
_ROWS_SHOWN = 8


def assert_same_rows(actual: pa.Table, expected: pa.Table, what: str = "the result") -> None:
    """Fail, showing the cells that differ, unless the two are equal. NaN equals NaN, and 0.0 is not -0.0."""
    actual_types, expected_types = _column_types(actual), _column_types(expected)
    if actual_types != expected_types:
        found, wanted = sorted(actual_types - expected_types), sorted(expected_types - actual_types)
        raise AssertionError(f"{what} has the columns {found} in place of {wanted}")
    actual_rows, expected_rows = _rows(actual), _rows(expected)
    if actual_rows != expected_rows:
        extra, missing = list((actual_rows - expected_rows).elements()), list((expected_rows - actual_rows).elements())
        lines = [f"{what} has {len(extra)} rows that it should not, and lacks {len(missing)}"]
        lines += [f"  has   {_describe(row, missing)}" for row in extra[:_ROWS_SHOWN]]
        lines += [f"  lacks {_describe(row, extra)}" for row in missing[:_ROWS_SHOWN]]
        raise AssertionError("\n".join(lines))


def _column_types(table: pa.Table) -> set[tuple[str, str]]:
    return {(field.name, _logical_type(field.type)) for field in table.schema}


def _logical_type(kind: pa.DataType) -> str:
    """Name a type without its nullability, offset width or inner field names, which are each reader's choice."""
    if pa.types.is_map(kind):
        return f"map<{_logical_type(kind.key_type)}, {_logical_type(kind.item_type)}>"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return f"list<{_logical_type(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'{field.name}: {_logical_type(field.type)}' for field in kind)}>"
    return str(kind).removeprefix("large_").removesuffix("_view")


def _rows(table: pa.Table) -> Counter[_Row]:
    fields = sorted(table.schema, key=lambda field: field.name)
    return Counter(
        tuple((field.name, _text(row[field.name], field.type)) for field in fields) for row in table.to_pylist()
    )


def _text(value: Any, kind: pa.DataType) -> str:
    if value is None:
        return "null"
    if pa.types.is_map(kind):
        return _joined("{}", sorted(f"{key!r}: {_text(item, kind.item_type)}" for key, item in value))
    if pa.types.is_struct(kind):
        return _joined("()", (_text(value[field.name], field.type) for field in kind))
    if isinstance(value, list):
        return _joined("[]", (_text(item, kind.value_type) for item in value))
    return repr(value) if isinstance(value, str) else str(value)


def _joined(brackets: str, items: Iterable[str]) -> str:
    return brackets[0] + ", ".join(items) + brackets[1]


def _describe(row: _Row, others: list[_Row]) -> str:
    """Show a row's id, and the cells that set it apart from the other side's row with that id, if there is one."""
    row_id = dict(row).get("id")
    twin = next((other for other in others if dict(other).get("id") == row_id), ())
    cells = [f"{name}={text[:80]}" for name, text in row if name != "id" and (name, text) not in twin]
    return f"id={row_id} {' '.join(cells)}"
