"""Decodes typed values into forms that are equal exactly when the suite says that the values are."""

import re
import struct
from collections.abc import Callable, Hashable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from conformance.runner.jsonio import Json

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?"
FLOAT = r"NaN|-?(Infinity|inf)|-?\d+(\.\d+)?([eE][-+]?\d+)?"


class EncodingError(ValueError):
    """A value is not encoded as its type requires."""


def _as_float(text: str) -> str:
    return repr(struct.unpack("f", struct.pack("f", float(text)))[0])


TEXT_TYPES: dict[str, tuple[str, Callable[[str], Hashable]]] = {
    "string": (r"(?s).*", str),
    "long": (r"-?\d+", int),
    "float": (FLOAT, _as_float),
    "double": (FLOAT, lambda text: repr(float(text))),
    "decimal": (r"-?\d+(\.\d+)?([eE][-+]?\d+)?", Decimal),
    "binary": (r"([0-9a-fA-F]{2})*", bytes.fromhex),
    "date": (r"\d{4}-\d\d-\d\d", date.fromisoformat),
    "timestamp": (TIME + "Z", datetime.fromisoformat),
    "local_timestamp": (TIME, datetime.fromisoformat),
}


def canonical_type(kind: Any) -> Any:
    """The type, with struct fields in a dictionary so that their order does not count."""
    match kind:
        case {"struct": list(fields)}:
            by_name = {field["name"]: canonical_type(field["type"]) for field in fields}
            if len(by_name) != len(fields):
                raise EncodingError("two fields have one name")
            return {"struct": by_name}
        case {"list": element}:
            return {"list": canonical_type(element)}
        case {"map": element}:
            return {"map": canonical_type(element)}
        case str():
            return kind.replace(" ", "")
    raise EncodingError(f"{kind!r} is not a type")


def canonical_row(schema: list[Json], row: Json) -> Hashable:
    """The row as a hashable value."""
    return _canonical({"struct": schema}, row)


def _canonical(kind: Any, value: Any) -> Hashable:
    match kind, value:
        case _, None:
            return None
        case {"struct": fields}, dict() if set(value) == {field["name"] for field in fields}:
            return frozenset((field["name"], _canonical(field["type"], value[field["name"]])) for field in fields)
        case {"list": element}, list():
            return tuple(_canonical(element, item) for item in value)
        case {"map": element}, dict():
            return frozenset((key, _canonical(element, item)) for key, item in value.items())
        case "boolean", bool():
            return value
        case "int", int() if not isinstance(value, bool):
            return value
        case str(), str() if (name := kind.partition("(")[0]) in TEXT_TYPES:
            pattern, parse = TEXT_TYPES[name]
            if re.fullmatch(pattern, value):
                return parse(value)
    raise EncodingError(f"{value!r} does not encode a value of type {kind}")
