"""What the benchmark asks of an implementation."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..fingerprint import Fingerprint
from ..steps import Step, TableType


@dataclass(frozen=True)
class Timing:
    """What one action took. Peak memory is known only for a whole process."""

    seconds: float
    peak_bytes: int | None = None


def timed(action: Callable[[], object]) -> Timing:
    """Time an action inside this process."""
    start = time.perf_counter()
    action()
    return Timing(time.perf_counter() - start)


class Peer(ABC):
    """Keeps orders in a table keyed by `order_id`, partitioned by `day` and ordered by `updated_at`."""

    name: str
    needs_warm_up = True

    @abstractmethod
    def takes(self, step: Step) -> bool:
        """Say whether the step applies to this peer."""

    @abstractmethod
    def load(self, table: Path, file: Path, table_type: TableType, *, by_upsert: bool = False) -> Timing:
        """Make a table of the rows in `file`."""

    @abstractmethod
    def upsert(self, table: Path, file: Path, table_type: TableType) -> Timing:
        """Apply the changes in `file`."""

    @abstractmethod
    def scan(self, table: Path) -> Timing:
        """Decode every row and user column, and keep none."""

    @abstractmethod
    def fingerprint(self, table: Path) -> Fingerprint:
        """Digest the table's rows."""

    def make_merge_on_read(self, table: Path) -> bool:
        """Turn a freshly loaded table into a merge-on-read one, if that can be done without loading it again."""
        return False

    def close(self) -> None:  # noqa: B027 (most peers hold nothing)
        """Give back what the peer holds."""
