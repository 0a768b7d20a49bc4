"""A table's files, sorted into properties, instants and data files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from conformance.runner.jsonio import Json
from conformance.runner.judge.avro import read_container
from conformance.runner.judge.logfile import Block, read_blocks
from conformance.runner.judge.parquet import ParquetFile
from conformance.runner.judge.properties import parse_properties

Files = dict[str, bytes]
"""Contents by relative path."""

PROPERTIES = ".hoodie/hoodie.properties"
COMPLETES_AS = {"compaction": "commit", "logcompaction": "deltacommit", "clustering": "replacecommit"}
WRITES = ("commit", "deltacommit", "replacecommit")
INSTANT_NAME = re.compile(r"(\d+)(?:_(\d+))?(?:\.(?!inflight)([a-z]+))?(?:\.(requested|inflight))?")
BASE_NAME = re.compile(r"(?P<id>[^_.]+)_(?P<token>[^_]+)_(?P<instant>\d+)\.parquet")
LOG_NAME = re.compile(r"\.(?P<id>[^_.]+)_(?P<instant>\d+)\.log\.(?P<version>\d+)_(?P<token>[^_.]+)")


@dataclass(frozen=True)
class Finding:
    """A broken rule."""

    rule: str
    file: str
    problem: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.file}: {self.problem}"


@dataclass
class Instant:
    """One action, with the paths of its files by state."""

    time: str
    action: str
    """As it completes."""
    completion: str | None = None
    files: dict[str, list[str]] = field(default_factory=dict)

    @property
    def completed(self) -> bool:
        """Whether it has a completed file."""
        return "completed" in self.files

    @property
    def path(self) -> str:
        """The file of its furthest state."""
        return next(self.files[state][0] for state in ("completed", "inflight", "requested") if state in self.files)

    @property
    def is_service(self) -> bool:
        """Whether it was planned as a compaction, a log compaction or a clustering."""
        return any(path.split(".")[-2] in COMPLETES_AS for path in self.files.get("requested", []))


@dataclass(frozen=True)
class DataFile:
    """A base file, or with a version a log file."""

    path: str
    partition: str
    name: str
    file_id: str
    instant: str
    token: str
    version: int | None

    @property
    def group(self) -> tuple[str, str]:
        """Its file group."""
        return self.partition, self.file_id


def read_files(folder: Path) -> Files:
    """Loads a small table, or nothing if the folder does not exist."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def data_file(path: str) -> DataFile | None:
    """Parses a path, if it is one of a base file or a log."""
    partition, _, name = path.rpartition("/")
    parts = BASE_NAME.fullmatch(name) or LOG_NAME.fullmatch(name)
    if not parts or path.startswith(".hoodie/"):
        return None
    version = int(parts["version"]) if name.startswith(".") else None
    return DataFile(path, partition, name, parts["id"], parts["instant"], parts["token"], version)


class StoredTable:
    """What is on storage, whether or not it obeys the rules."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.properties = parse_properties(files.get(PROPERTIES, b""))
        self.version = int(self.properties.get("hoodie.table.version", "0"))
        self.merge_on_read = self.properties.get("hoodie.table.type") == "MERGE_ON_READ"
        self.has_meta_columns = self.properties.get("hoodie.populate.meta.fields", "true") == "true"
        self.instants = self._list_instants()
        self.writes = [instant for instant in self.instants if instant.action in WRITES]
        self.commits = [write for write in self.writes if write.completed]
        self.data_files = sorted(filter(None, map(data_file, files)), key=lambda f: (f.instant, f.version or 0))
        self.base_files = [f for f in self.data_files if f.version is None and self.is_committed(f.instant)]
        """Only the committed ones, oldest first."""
        self.logs = [f for f in self.data_files if f.version is not None]

    def is_committed(self, time: str) -> bool:
        """Whether a write with this time has completed, here or in the archive."""
        return any(commit.time == time for commit in self.commits) or bool(self.writes and time < self.writes[0].time)

    def metadata(self, instant: Instant) -> Json:
        """The content of a completed file."""
        with _decoding(instant.path):
            data = self.files[instant.path]
            return dict(json.loads(data) if self.version < 8 and instant.action in WRITES else read_container(data)[1])

    def stats(self, commit: Instant) -> Iterator[tuple[str, Json]]:
        """Each write stat, with the partition under which it is listed."""
        for partition, stats in (self.metadata(commit).get("partitionToWriteStats") or {}).items():
            yield from ((partition, stat) for stat in stats)

    def parquet(self, file: DataFile) -> ParquetFile:
        """A base file's footer."""
        with _decoding(file.path):
            return ParquetFile(self.files[file.path])

    def rows(self, file: DataFile) -> list[Json]:
        """A base file's string columns."""
        with _decoding(file.path):
            return self.parquet(file).string_rows()

    def keys(self, file: DataFile) -> list[str]:
        """A base file's record keys, in order."""
        return [row.get("_hoodie_record_key") or "" for row in self.rows(file)]

    def blocks(self, file: DataFile) -> list[Block]:
        """A log's blocks."""
        with _decoding(file.path):
            return read_blocks(self.files[file.path])

    def base_before(self, group: tuple[str, str], time: str) -> DataFile | None:
        """The group's newest committed base file from before a time."""
        return next((f for f in reversed(self.base_files) if f.group == group and f.instant < time), None)

    def base_files_at(self, time: str) -> list[DataFile]:
        """The base files that bear a time, committed or not."""
        return [file for file in self.data_files if file.version is None and file.instant == time]

    def _list_instants(self) -> list[Instant]:
        folder = ".hoodie" if self.version < 8 else ".hoodie/" + self.properties.get("hoodie.timeline.path", "timeline")
        instants: dict[tuple[str, str], Instant] = {}
        for path in sorted(self.files):
            parent, _, name = path.rpartition("/")
            if parent == folder and (parts := INSTANT_NAME.fullmatch(name)):
                time, completion, action, state = parts.groups()
                action = COMPLETES_AS.get(action, action or "commit")
                instant = instants.setdefault((time, action), Instant(time, action))
                instant.files.setdefault(state or "completed", []).append(path)
                instant.completion = completion or instant.completion
        return [instants[key] for key in sorted(instants)]


@contextmanager
def _decoding(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.__notes__ = [path]
        raise
