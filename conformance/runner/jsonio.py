"""Reads and writes the suite's JSON files."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

LINE_WIDTH = 160


def load(path: Path) -> Any:
    """Parses one file."""
    return json.loads(path.read_text(encoding="utf-8"))


def store(path: Path, value: Any) -> None:
    """Writes a file in which whatever fits on a line, such as a row, takes one line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_render(value, "") + "\n", encoding="utf-8")


def _render(value: Any, indent: str) -> str:
    flat = json.dumps(value, ensure_ascii=False)
    if len(flat) <= LINE_WIDTH or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(value, list):
        items = [inner + _render(item, inner) for item in value]
        return "[\n" + ",\n".join(items) + f"\n{indent}]"
    items = [f"{inner}{json.dumps(key, ensure_ascii=False)}: {_render(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"
