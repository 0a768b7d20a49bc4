"""A table with default settings that takes the series of commits, one process each."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.parquet as pq

from interop.harness.measure import measure
from interop.harness.program import Program, creation_options
from interop.harness.table import Table

from . import changes

_ARCHIVES = (".hoodie/archived", ".hoodie/timeline/history")


@dataclass(frozen=True)
class Census:
    """How many files a table has."""

    data: int
    timeline: int
    """Everything under `.hoodie` but the archive."""
    archive: int


@dataclass
class AgingTable:
    """A table that has taken the first `commits` of the series."""

    hudi: Program
    table: Table
    commits: int = 0

    def commit(self) -> float:
        """Make the next commit, and return its seconds, with those of the services that it ran."""
        settings = [] if self.commits else creation_options(self.table)
        self.commits += 1
        batch = self.table.path.with_suffix(".parquet")
        pq.write_table(changes.batch(self.commits), batch)
        write: list[str | Path] = [self.hudi.path, "write", self.table.path, batch]
        return measure([*write, "--delete-if", changes.DELETE_MARK, *settings]).seconds

    def copy(self, path: Path) -> "AgingTable":
        """Return a copy, in place of whatever is at `path`."""
        shutil.rmtree(path, ignore_errors=True)
        return replace(self, table=replace(self.table, path=shutil.copytree(self.table.path, path)))

    def has_right_rows(self) -> bool:
        """Compare every value with the model's."""
        found = self.hudi.read(self.table).sort_by("id")
        return bool(found.to_pydict() == changes.expected(self.commits).to_pydict())

    def census(self) -> Census:
        """Count the files on disk, hidden ones too."""
        root = self.table.path
        metadata, archive = _count(root / ".hoodie"), sum(_count(root / folder) for folder in _ARCHIVES)
        return Census(_count(root) - metadata, metadata - archive, archive)


def _count(folder: Path) -> int:
    return sum(len(files) for _, _, files in os.walk(folder))
