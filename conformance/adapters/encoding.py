"""Turns Python values into the value encoding of the suite, and selects a reply's columns."""

import math
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from conformance.runner.jsonio import Json

META_COLUMNS = (
    "_hoodie_commit_time",
    "_hoodie_commit_seqno",
    "_hoodie_record_key",
    "_hoodie_partition_path",
    "_hoodie_file_name",
    "_hoodie_operation",
)


def select(answer: Json, columns: list[str] | None) -> Json:
    """Keeps the named columns, or with None every column but the meta columns."""
    schema = [
        field
        for field in answer["schema"]
        if (field["name"] not in META_COLUMNS if columns is None else field["name"] in columns)
    ]
    rows = [{field["name"]: row[field["name"]] for field in schema} for row in answer["rows"]]
    return {"schema": schema, "rows": rows}


def encode_rows(schema: list[Json], rows: Iterable[dict[str, Any]]) -> list[Json]:
    """Encodes rows given as dictionaries. A timestamp with no zone attached is local time."""
    return [_encode({"struct": schema}, row) for row in rows]


def _encode(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    match kind:
        case {"struct": fields}:
            return {field["name"]: _encode(field["type"], value[field["name"]]) for field in fields}
        case {"list": element}:
            return [_encode(element, item) for item in value]
        case {"map": element}:
            return {key: _encode(element, item) for key, item in dict(value).items()}
        case "boolean" | "int" | "string":
            return value
        case "long":
            return str(value)
        case "float" | "double":
            return _encode_float(value)
        case "binary":
            return bytes(value).hex()
        case "date":
            return value.isoformat()
        case "timestamp":
            return value.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
        case "local_timestamp":
            return value.isoformat(timespec="microseconds")
        case _:
            return format(value, "f")


def _encode_float(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return repr(value)
