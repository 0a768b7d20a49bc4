"""A copy of a valid case's table, with ways to damage it and to say what a reader must then do."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.runner.cases import Case
from conformance.runner.jsonio import Json
from conformance.runner.judge.table import PROPERTIES, Instant, StoredTable, read_files

SNAPSHOT = {"query": "snapshot"}
MALFORMED, INCONSISTENT, UNSUPPORTED, INVALID_INPUT = "malformed", "inconsistent", "unsupported", "invalid_input"


class Specimen:
    """`files` is to be changed; `sound` stays as Java wrote it."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.files = read_files(case.table)
        self.sound = StoredTable(dict(self.files))
        self.checks: dict[str, list[Json]] = defaultdict(list)

    def base(self, partition: str = "oslo", index: int = -1) -> str:
        """The path of a committed base file, by age."""
        return [file.path for file in self.sound.base_files if file.partition == partition][index]

    def log(self, partition: str = "oslo", index: int = 0) -> str:
        """The path of a log, by age."""
        return [file.path for file in self.sound.logs if file.partition == partition][index]

    def find(self, pattern: str) -> str:
        """The first path in which a regular expression occurs."""
        return min(path for path in self.files if re.search(pattern, path))

    def halve(self, path: str) -> None:
        """Cuts a file short."""
        self.files[path] = self.files[path][: len(self.files[path]) // 2]

    def overwrite(self, path: str, offset: int, content: bytes) -> None:
        """Changes bytes in place, so that the size stays. A negative offset counts from the end."""
        data = self.files[path]
        start = offset % len(data)
        self.files[path] = data[:start] + content + data[start + len(content) :]

    def set_property(self, key: str, value: str | None) -> None:
        """Sets a table property, or with None removes it."""
        lines = [line for line in self.files[PROPERTIES].decode().splitlines() if not line.startswith(key + "=")]
        self.files[PROPERTIES] = "\n".join([*lines, *([] if value is None else [f"{key}={value}"]), ""]).encode()

    @contextmanager
    def editing(self, commit: Instant) -> Iterator[Json]:
        """Yields the JSON of a version 6 commit, and stores it again."""
        metadata = json.loads(self.files[commit.path])
        yield metadata
        self.files[commit.path] = json.dumps(metadata, indent=2).encode()

    def restate(self, log: str, **fields: object) -> None:
        """Changes the write stat of a version 6 log, so that the commit agrees with the damaged file."""
        commit = next(c for c in self.sound.commits if any(stat["path"] == log for _, stat in self.sound.stats(c)))
        with self.editing(commit) as metadata:
            for stat in metadata["partitionToWriteStats"][log.rpartition("/")[0]]:
                if stat["path"] == log:
                    stat.update(fields)

    def answer(self, op: str = "read", request: Json = SNAPSHOT) -> Json:
        """Java's answer for the sound table."""
        return next(c.ok for c in self.case.checks() if (c.op, c.request) == (op, request) and c.ok is not None)

    def reads(self, answer: Json | None = None) -> None:
        """A snapshot must give these rows, by default those of the sound table."""
        self.checks["read"].append({"request": SNAPSHOT, "ok": answer or self.answer()})

    def reads_without(self, key: int) -> None:
        """A snapshot must give the sound table's rows, but for one `id`."""
        sound = self.answer()
        self.reads(sound | {"rows": [row for row in sound["rows"] if row["id"] != key]})

    def still_answers(self, op: str) -> None:
        """The timeline or the file slices must be those of the sound table."""
        self.checks[op].append({"request": {}, "ok": self.answer(op, {})})

    def fails(self, *kinds: str, naming: str = "", mentions: str = "", request: Json = SNAPSHOT) -> None:
        """A read must fail with one of these kinds."""
        names = {"file": naming.rpartition("/")[2], "mentions": mentions}
        error = {"kinds": list(kinds)} | {key: value for key, value in names.items() if value}
        self.checks["read"].append({"request": request, "error": error})

    def reads_or_fails(self, *kinds: str, naming: str = "", mentions: str = "") -> None:
        """A snapshot must give the sound table's rows, or fail with one of these kinds."""
        self.fails(*kinds, naming=naming, mentions=mentions)
        self.checks["read"][-1]["ok"] = self.answer()
