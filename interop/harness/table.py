"""A table's place and settings, which both implementations are told in their own words."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kind:
    """A table version, and `cow` or `mor`."""

    version: int
    type: str

    def __str__(self) -> str:
        return f"v{self.version}-{self.type}"


@dataclass(frozen=True)
class Layout:
    """The key columns and the partition levels, each level a column or `day(column)`."""

    key: tuple[str, ...] = ("id",)
    partition_by: tuple[str, ...] = ("region",)
    hive_style: bool = False
    url_encode: bool = False


@dataclass(frozen=True)
class Table:
    """A table that is ordered by the event time in its column `ts`. It need not exist yet."""

    path: Path
    kind: Kind
    layout: Layout = Layout()

    def data_files(self) -> list[Path]:
        """Return the base files and logs on disk, whatever the timeline says of them."""
        bookkeeping = (".hoodie", ".hoodie_partition_metadata")
        return sorted(
            file
            for file in self.path.rglob("*")
            if file.is_file()
            and file.suffix != ".crc"
            and not any(part in bookkeeping for part in file.relative_to(self.path).parts)
        )

    def archive_levels(self) -> list[int]:
        """Return the level of each file in the current manifest of a version 8 or 9 archive."""
        history = self.path / ".hoodie/timeline/history"
        manifest = json.loads((history / f"manifest_{(history / '_version_').read_text()}").read_text())
        return sorted(int(Path(file["fileName"]).stem.rpartition("_")[2]) for file in manifest["files"])

    def partition_folders(self) -> set[str]:
        """Return the folders that Java would take for partitions."""
        marks = self.path.rglob(".hoodie_partition_metadata")
        return {mark.parent.relative_to(self.path).as_posix() for mark in marks}

    def properties(self) -> dict[str, str]:
        """Return `hoodie.properties`, with values still escaped."""
        lines = (self.path / ".hoodie/hoodie.properties").read_text("latin-1").splitlines()
        pairs = (line.partition("=") for line in lines if not line.startswith("#"))
        return {key: value for key, _, value in pairs}
