"""Judges results against the targets, and presents them as Markdown and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

from interop.harness.measure import MIB

from .command import cores, markdown_table, verdict
from .peers.spark import RELEASE
from .runner import Result
from .steps import MEMORY_LIMIT_MIB, MOST_RESIDENT_MIB, Step

_HEADINGS = (
    "step",
    "hudi, s",
    "peak, MiB",
    "limited, s",
    "peak, MiB",
    "Spark, s",
    "Spark / hudi",
    "delta-rs, s",
    "delta-rs / hudi",
    "targets",
)


@dataclass(frozen=True)
class Target:
    """A target that this run could judge."""

    step: str
    goal: str
    met: bool


class Report:
    """The results of one run."""

    def __init__(self, rows: int, steps: Sequence[Step], results: Sequence[Result]) -> None:
        self._rows = rows
        self._steps = steps
        self._results = {(result.peer, result.step): result for result in results}

    def markdown(self) -> str:
        """Return a table with one line per step, and a legend."""
        table = markdown_table(_HEADINGS, map(self._cells, self._steps))
        targets = [target for step in self._steps for target in self._targets(step)]
        legend = (
            f"{self._rows:,} orders on {cores()}. hudi is timed as a whole process,"
            f' and "limited" is hudi with `--memory-limit {MEMORY_LIMIT_MIB}MiB`. Spark Hudi {RELEASE} and'
            f" delta-rs {version('deltalake')} are timed warm. Merge-on-read upserts are compared with delta-rs's"
            " only kind."
        )
        tally = (
            f"{sum(target.met for target in targets)} of the {len(targets)} targets that this run can judge are met."
        )
        return "\n\n".join([table, legend, tally])

    def data(self) -> dict[str, object]:
        """Return the same facts, ready for JSON."""
        return {
            "rows": self._rows,
            "versions": {"spark": RELEASE, "delta": version("deltalake")},
            "results": [asdict(result) for result in self._results.values()],
            "targets": [asdict(target) for step in self._steps for target in self._targets(step)],
        }

    def _compared(self, step: Step) -> tuple[Result | None, Result | None, Result | None, Result | None]:
        """Return our result, our limited one, Spark's and that of delta-rs."""
        find = self._results.get
        delta = find(("delta", step.beats_delta_at or step.name))
        return find(("hudi", step.name)), find(("hudi-limited", step.name)), find(("spark", step.name)), delta

    def _targets(self, step: Step) -> Iterator[Target]:
        ours, limited, spark, delta = self._compared(step)
        if ours and spark and step.times_spark:
            fast = spark.seconds >= step.times_spark * ours.seconds
            yield Target(step.name, f"{step.times_spark}x Spark", fast and ours.rows_right and spark.rows_right)
        if ours and delta and step.beats_delta_at:
            fast = ours.seconds < delta.seconds
            yield Target(step.name, "beat delta-rs", fast and ours.rows_right and delta.rows_right)
        if limited and limited.peak_bytes:
            small = limited.peak_bytes < MOST_RESIDENT_MIB * MIB
            yield Target(step.name, f"under {MOST_RESIDENT_MIB} MiB", small and limited.rows_right)

    def _cells(self, step: Step) -> list[str]:
        ours, limited, spark, delta = self._compared(step)
        verdicts = (f"{target.goal}: {verdict(target.met)}" for target in self._targets(step))
        return [
            step.name,
            *(cell for result in (ours, limited) for cell in (_seconds(result), _peak(result))),
            *(cell for result in (spark, delta) for cell in (_seconds(result), _ratio(result, ours))),
            "; ".join(verdicts),
        ]


def _seconds(result: Result | None) -> str:
    if result is None:
        return ""
    return f"{result.seconds:.{3 if result.seconds < 1 else 2}f}" + ("" if result.rows_right else " **wrong rows**")


def _peak(result: Result | None) -> str:
    return f"{result.peak_bytes / MIB:.0f}" if result and result.peak_bytes else ""


def _ratio(peer: Result | None, ours: Result | None) -> str:
    return f"{peer.seconds / ours.seconds:.1f}" if peer and ours else ""
