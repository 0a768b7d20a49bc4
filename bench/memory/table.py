"""A merge-on-read table of texts in one partition, on which every command runs under the memory limit."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from interop.harness.measure import MIB, Usage, measure
from interop.harness.program import Program, creation_options
from interop.harness.table import Table

from .texts import SORT_COLUMN, Texts


@dataclass(frozen=True)
class Group:
    """The newest slice of a file group."""

    base: Path
    base_bytes: int
    log_bytes: int


@dataclass(frozen=True)
class LimitedTable:
    """Each command returns what it took. No service runs unless it is asked for."""

    hudi: Program
    table: Table
    texts: Texts
    limit: int

    def write(self, rows: pa.RecordBatchReader, *options: str) -> Usage:
        """Commit `rows`, creating the table if need be."""
        settings = [] if self.table.path.exists() else creation_options(self.table)
        return self._run("write", "-", *settings, *options, "-o", "hoodie.table.services.enabled=false", feed=rows)

    def compact(self) -> Usage:
        """Raise unless there were logs before, and are none after."""
        if not self._has_logs():
            raise RuntimeError("there are no logs to compact")
        usage = self._run("compact")
        if self._has_logs():
            raise RuntimeError("the compaction left logs")
        return usage

    def cluster(self) -> Usage:
        """Raise unless the rows were out of order before, and are sorted after."""
        if self._is_sorted():
            raise RuntimeError("the rows are already sorted")
        usage = self._run("cluster", "--sort-by", SORT_COLUMN)
        if self._has_logs() or not self._is_sorted():
            raise RuntimeError("the clustering left rows out of order")
        return usage

    def read(self, version: int) -> tuple[Usage, bool]:
        """Also say whether the table holds exactly this version of every row."""
        verdicts: list[bool] = []
        usage = self._run(
            "read", "--format", "arrow", consume=lambda rows: verdicts.append(self.texts.matches(rows, version))
        )
        return usage, verdicts[0]

    def groups(self) -> list[Group]:
        """Return the file groups."""
        return [
            Group(
                self.table.path / group["base_file"]["name"],
                group["base_file"]["size"],
                sum(log["size"] for log in group["log_files"]),
            )
            for group in self.hudi.files(self.table)
        ]

    def copy(self, path: Path) -> "LimitedTable":
        """Return a copy for a service to run on. Services change no data file, so the two share them."""
        shared = {str(file) for file in self.table.data_files()}

        def link_or_copy(source: str, target: str) -> None:
            (os.link if source in shared else shutil.copyfile)(source, target)

        shutil.copytree(self.table.path, path, copy_function=link_or_copy)
        return replace(self, table=replace(self.table, path=path))

    def _has_logs(self) -> bool:
        return any(group.log_bytes for group in self.groups())

    def _is_sorted(self) -> bool:
        """Whether each base file is sorted, and no two overlap."""
        files = [pq.read_table(group.base, columns=[SORT_COLUMN])[SORT_COLUMN].to_numpy() for group in self.groups()]
        return bool(np.all(np.diff(np.concatenate(sorted(files, key=lambda ranks: ranks[0]))) >= 0))

    def _run(
        self,
        command: str,
        *options: str,
        feed: pa.RecordBatchReader | None = None,
        consume: Callable[[pa.RecordBatchReader], object] | None = None,
    ) -> Usage:
        # The system's folder for temporary files may be in memory.
        resources = ["--memory-limit", f"{self.limit // MIB}MiB", "--spill-dir", str(self.table.path.parent)]
        return measure([self.hudi.path, command, self.table.path, *options, *resources], feed=feed, consume=consume)
