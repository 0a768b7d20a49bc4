"""Drives the `hudi` program through its command line."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .table import Table

_TIMEOUT_SECONDS = 300

KEEP_LOGS = {"hoodie.compact.inline": "false"}
"""For tests that are about logs, or that count commits."""


def program_path() -> Path:
    """Return the program that HUDI_BIN names, by default the release build."""
    path = Path(os.environ.get("HUDI_BIN") or Path(__file__).parents[2] / "target/release/hudi").resolve()
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}; run `cargo build --release`, or name the program in HUDI_BIN")
    return path


@dataclass(frozen=True)
class Commit:
    """A write's requested time, and the time from which an incremental read leaves it out."""

    instant: str
    since: str


class ProgramError(Exception):
    """The program exited with a status other than 0."""

    def __init__(self, command: list[str], status: int, stderr: str) -> None:
        super().__init__(f"`{' '.join(command)}` exited {status}: {stderr}")
        self.status = status
        self.stderr = stderr


@dataclass(frozen=True)
class Program:
    """The `hudi` program."""

    path: Path

    def run(self, *args: str | Path) -> bytes:
        """Run it to success and return its stdout."""
        command = [str(self.path), *map(str, args)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
        if done.returncode:
            raise ProgramError(command, done.returncode, done.stderr.decode())
        return done.stdout

    def write(
        self, table: Table, rows: pa.Table, operation: str = "upsert", options: dict[str, str] | None = None
    ) -> Commit:
        """Commit `rows`. The table's settings are passed only to a new table, which must remember them."""
        with _write_arguments(table, rows, operation) as arguments:
            report = json.loads(self.run(*arguments, *option_arguments(options or {}), "--json"))
        assert report["committed"], report
        return Commit(report["instant"], report["since"])

    def kill_while_writing(self, table: Table, rows: pa.Table) -> str:
        """Start an upsert, kill it once it has a marker and a data file on disk, and return its instant."""
        with self.halfway(table, rows) as (process, instant):
            process.kill()
        assert process.returncode == -signal.SIGKILL, "the write ended before it could be killed"
        return instant

    @contextmanager
    def halfway(self, table: Table, rows: pa.Table) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
        """Start an upsert, and yield its process and its instant once it has a marker and a data file on disk."""
        with _write_arguments(table, rows, "upsert") as arguments:
            process = subprocess.Popen([str(self.path), *arguments, "--threads", "1"], stdout=subprocess.DEVNULL)
            try:
                deadline = time.monotonic() + _TIMEOUT_SECONDS
                while (instant := _instant_being_written(table)) is None:
                    assert process.poll() is None, "the write ended before it showed both a marker and a data file"
                    assert time.monotonic() < deadline, "the write showed no marker with a data file"
                    time.sleep(0.001)
                yield process, instant
            finally:
                process.kill()
                process.wait()

    def die_in_a_file(self, size: int, *args: str | Path) -> None:
        """Run it until a file that it writes reaches `size` bytes, at which the kernel ends it with no warning."""

        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        command = [str(self.path), *map(str, args)]
        done = subprocess.run(command, preexec_fn=limit, capture_output=True, timeout=_TIMEOUT_SECONDS)
        assert done.returncode == -signal.SIGXFSZ, f"it exited {done.returncode}: {done.stderr.decode()}"

    def read(self, table: Table, *options: str) -> pa.Table:
        """Return the rows that `hudi read` gives with `options`."""
        return pa.ipc.open_stream(self.run("read", table.path, "--format", "arrow", *options)).read_all()

    def timeline(self, table: Table) -> list[dict[str, Any]]:
        """Return the table's instants."""
        return list(json.loads(self.run("timeline", table.path, "--json")))

    def files(self, table: Table) -> list[dict[str, Any]]:
        """Return the newest slice of each file group."""
        return list(json.loads(self.run("files", table.path, "--json")))


def option_arguments(options: dict[str, str]) -> list[str]:
    """Return the arguments that set options by their Java names."""
    return [word for name, value in options.items() for word in ("-o", f"{name}={value}")]


def creation_options(table: Table) -> list[str]:
    """Return the options of `hudi write` that create `table`."""
    kind, layout = table.kind, table.layout
    options = ["--key", ",".join(layout.key), "--order-by", "ts"]
    options += ["--type", kind.type, "--table-version", str(kind.version)]
    if layout.partition_by:
        options += ["--partition-by", ",".join(layout.partition_by)]
    if layout.hive_style:
        options += ["-o", "hoodie.datasource.write.hive_style_partitioning=true"]
    if layout.url_encode:
        options += ["-o", "hoodie.datasource.write.partitionpath.urlencode=true"]
    return options


@contextmanager
def _write_arguments(table: Table, rows: pa.Table, operation: str) -> Iterator[list[str]]:
    with tempfile.NamedTemporaryFile(suffix=".parquet") as batch:
        pq.write_table(rows, batch.name)
        settings = [] if table.path.exists() else creation_options(table)
        yield ["write", str(table.path), batch.name, "--op", operation, *settings]


def _instant_being_written(table: Table) -> str | None:
    markers = table.path / ".hoodie/.temp"
    try:
        instants = {marker.relative_to(markers).parts[0] for marker in markers.rglob("*.marker.*")}
        return next((instant for file in table.data_files() for instant in instants if instant in file.name), None)
    except FileNotFoundError:
        return None
