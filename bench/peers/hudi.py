"""This project's program, timed as a whole process from a cold start."""

from pathlib import Path

from interop.harness.measure import measure
from interop.harness.program import program_path

from .. import fingerprint
from ..fingerprint import Fingerprint
from ..steps import MEMORY_LIMIT_MIB, Step, TableType
from .peer import Peer, Timing


class Hudi(Peer):
    """The program with its default settings."""

    name = "hudi"
    needs_warm_up = False
    _write_options: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._program = program_path()

    def takes(self, step: Step) -> bool:
        return True

    def load(self, table: Path, file: Path, table_type: TableType, *, by_upsert: bool = False) -> Timing:
        settings = ["--key", "order_id", "--partition-by", "day", "--order-by", "updated_at", "--type", table_type]
        operation = [] if by_upsert else ["--op", "bulk-insert"]
        return self._time("write", table, file, *settings, *operation, *self._write_options)

    def upsert(self, table: Path, file: Path, table_type: TableType) -> Timing:
        return self._time("write", table, file, *self._write_options)

    def scan(self, table: Path) -> Timing:
        return self._time("read", table, "--format", "arrow")

    def fingerprint(self, table: Path) -> Fingerprint:
        found: list[Fingerprint] = []
        command: list[str | Path] = [self._program, "read", table, "--format", "arrow"]
        measure(command, consume=lambda batches: found.append(fingerprint.of_batches(batches)))
        return found[0]

    def _time(self, *args: str | Path) -> Timing:
        usage = measure([self._program, *args])
        return Timing(usage.seconds, usage.peak_bytes)


class LimitedHudi(Hudi):
    """The program under a memory limit."""

    name = "hudi-limited"
    _write_options = ("--memory-limit", f"{MEMORY_LIMIT_MIB}MiB")

    def takes(self, step: Step) -> bool:
        return step.also_limited
