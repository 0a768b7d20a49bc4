"""The syntax of `java.util.Properties`."""

import re

ENTRY = re.compile(r"((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)")
CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def parse_properties(data: bytes) -> dict[str, str]:
    """Every entry."""
    entries = {}
    logical = ""
    for line in re.split(r"\r\n|\r|\n", data.decode("latin-1") + "\n"):
        line = line.lstrip(" \t\f")
        if not logical and (not line or line[0] in "#!"):
            continue
        logical += line
        if (len(line) - len(line.rstrip("\\"))) % 2:
            logical = logical[:-1]
        elif entry := ENTRY.match(logical):
            entries[_unescape(entry[1])] = _unescape(entry[2])
            logical = ""
    return entries


def _unescape(text: str) -> str:
    def replace(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else CONTROLS.get(escape[2], escape[2])

    units = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", replace, text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16")
