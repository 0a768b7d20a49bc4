"""The steps that are timed, and what each is expected to achieve."""

from dataclasses import dataclass
from typing import Literal

TableType = Literal["cow", "mor"]

MEMORY_LIMIT_MIB = 512
MOST_RESIDENT_MIB = 768
SMALL_ROWS = 1000


@dataclass(frozen=True)
class Step:
    """One timed action. All but a load start from a freshly loaded table."""

    name: str
    action: Literal["load", "upsert", "scan"]
    table_type: TableType = "cow"
    batch: str = "base"
    """The file last written to the table when the step ends."""
    small: bool = False
    """Whether the table has `SMALL_ROWS` rows, whatever the size of the run."""
    by_upsert: bool = False
    """Whether a load uses the default operation in place of a bulk insert."""
    times_spark: int | None = None
    """How many times as fast as Spark Hudi we aim to be."""
    beats_delta_at: str | None = None
    """The step of delta-rs that we aim to beat. It has no merge-on-read."""

    @property
    def also_limited(self) -> bool:
        """Whether we run the step a second time, under the memory limit."""
        return self.action != "scan" and not self.small


STEPS = (
    Step("load", "load", times_spark=4),
    Step("load-by-upsert", "load", by_upsert=True),
    Step("cow-recent", "upsert", "cow", "recent", times_spark=10),
    Step("cow-spread", "upsert", "cow", "spread", times_spark=10, beats_delta_at="cow-spread"),
    Step("cow-wide", "upsert", "cow", "wide", times_spark=10),
    Step("mor-recent", "upsert", "mor", "recent", times_spark=10),
    Step("mor-spread", "upsert", "mor", "spread", times_spark=10, beats_delta_at="cow-spread"),
    Step("mor-wide", "upsert", "mor", "wide", times_spark=10),
    Step("cow-scan", "scan", "cow", times_spark=4),
    Step("mor-scan", "scan", "mor", "spread", times_spark=4),
    Step("small-upsert", "upsert", "cow", "spread", small=True, times_spark=10),
)
