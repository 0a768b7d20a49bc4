"""Names the features that a valid table has, from its files and from Java's answers."""

from collections.abc import Iterator
from pathlib import Path

from conformance.runner.jsonio import Json

BY_MODULE = {
    "column_types": "column types",
    "evolution": "schema evolution",
    "keys": "keys and partition paths",
    "ordering": "ordering values",
    "payloads": "payloads and delete markers",
}
BY_FILE = {
    ".hoodie/archived/*": "archived timeline",
    ".hoodie/timeline/history/*": "archived timeline",
    ".hoodie/metadata/*": "metadata table",
    ".hoodie/.schema/*": "schema-on-read",
    ".hoodie/**/*.compaction.requested": "compaction",
    "*/.*.cdc": "change files",
}
BY_ACTION = {
    "replacecommit": "replace commits",
    "clustering": "replace commits",
    "clean": "cleaning",
    "rollback": "rollbacks and restores",
    "restore": "rollbacks and restores",
}
BY_HEADER = {"partial": "partial blocks", "compacted_instants": "log compaction", "positions_base": "positions"}


def features_of(table: Path, kept: Json, answers: list[Json]) -> list[str]:
    """Sorted, and each once."""
    found = {"merge-on-read" if kept["kind"] == "mor" else "copy-on-write"}
    found |= {feature for module, feature in BY_MODULE.items() if f".{module}." in kept["recipe"]}
    found |= {feature for pattern, feature in BY_FILE.items() if any(table.glob(pattern))}
    for answer in answers:
        found.update(_in_answer(answer))
    return sorted(found)


def _in_answer(answer: Json) -> Iterator[str]:
    for instant in answer.get("instants", []):
        if instant["action"] in BY_ACTION:
            yield BY_ACTION[instant["action"]]
        if instant["state"] != "completed":
            yield "pending instants"
    for block in answer.get("blocks", []):
        yield f"{block['type']} blocks"
        yield from (feature for key, feature in BY_HEADER.items() if key in block.get("header", {}))
