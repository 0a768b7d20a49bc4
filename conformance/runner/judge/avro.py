"""Avro's binary encoding and its container file. Logical types are left as stored."""

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from conformance.runner.judge.compression import SNAPPY, decompress
from conformance.runner.judge.cursor import Cursor

MAGIC = b"Obj\x01"
SYNC_SIZE = 16


class Decoder:
    """Decodes data of one schema."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self._named: dict[str, Any] = {}
        self._collect_names(schema)

    def decode(self, data: bytes) -> Any:
        """Exactly one datum."""
        source = Cursor(data)
        datum = self.read(source, self.schema)
        if not source.at_end:
            raise ValueError("bytes follow an Avro datum")
        return datum

    def read(self, source: Cursor, schema: Any) -> Any:
        """The next value."""
        match schema:
            case "null":
                return None
            case "boolean":
                return source.little(1) == 1
            case "int" | "long":
                return source.zigzag()
            case "float":
                return struct.unpack("<f", source.take(4))[0]
            case "double":
                return struct.unpack("<d", source.take(8))[0]
            case "bytes":
                return source.take(source.zigzag())
            case "string":
                return source.take(source.zigzag()).decode()
            case str():
                return self.read(source, self._named[schema.rpartition(".")[2]])
            case list():
                return self.read(source, schema[source.zigzag()])
            case {"type": "record", "fields": fields}:
                return {field["name"]: self.read(source, field["type"]) for field in fields}
            case {"type": "enum", "symbols": symbols}:
                return symbols[source.zigzag()]
            case {"type": "fixed", "size": size}:
                return source.take(size)
            case {"type": "array", "items": items}:
                return [self.read(source, items) for _ in _items(source)]
            case {"type": "map", "values": values}:
                return {self.read(source, "string"): self.read(source, values) for _ in _items(source)}
        return self.read(source, schema["type"])

    def _collect_names(self, schema: Any) -> None:
        if isinstance(schema, dict):
            if schema.get("type") in ("record", "enum", "fixed"):
                self._named[schema["name"].rpartition(".")[2]] = schema
            schema = list(schema.values())
        for child in schema if isinstance(schema, list) else []:
            self._collect_names(child)


def read_container(data: bytes) -> tuple[str, Any]:
    """The full name of the schema of a file with one record, and that record."""
    source = Cursor(data)
    if source.take(len(MAGIC)) != MAGIC:
        raise ValueError("not an Avro container file")
    metadata = Decoder(None).read(source, {"type": "map", "values": "bytes"})
    sync = source.take(SYNC_SIZE)
    count, block = source.zigzag(), source.take(source.zigzag())
    if count != 1 or source.rest() != sync:
        raise ValueError("not exactly one record")
    match metadata.get("avro.codec", b"null"):
        case b"deflate":
            block = zlib.decompress(block, -zlib.MAX_WBITS)
        case b"snappy":
            block = decompress(SNAPPY, block[:-4], 0)
    schema = json.loads(metadata["avro.schema"])
    name = schema["name"] if "." in schema["name"] else f"{schema.get('namespace', '')}.{schema['name']}"
    return name, Decoder(schema).decode(block)


def _items(source: Cursor) -> Iterator[int]:
    while count := source.zigzag():
        if count < 0:
            source.zigzag()
        yield from range(abs(count))
