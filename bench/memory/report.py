"""Judges peak memory against the limit, and presents it as Markdown."""

from collections.abc import Sequence

from interop.harness.measure import MIB

from ..command import cores, markdown_table, verdict
from .cases import Result

_MOST_RATIO = 1.5
_HEADINGS = ("step", "rows", "table, MiB", "time, s", "peak, MiB", "peak / limit", f"at most {_MOST_RATIO}")


def markdown(limit: int, results: Sequence[tuple[str, Result]]) -> str:
    """Return a table with one line for each step of each case, and a legend."""
    table = markdown_table(_HEADINGS, (_cells(limit, case, result) for case, result in results))
    legend = (
        f"With `--memory-limit {limit // MIB}MiB` on {cores()}. The peak is the resident memory of the whole process."
        " The table's size is that of its newest file slices after the step."
    )
    return f"{table}\n\n{legend}"


def _cells(limit: int, case: str, result: Result) -> list[str]:
    ratio = result.peak_bytes / limit
    return [
        f"{case}: {result.step}",
        f"{result.rows:,}",
        f"{result.table_bytes / MIB:,.0f}",
        f"{result.seconds:.1f}",
        f"{result.peak_bytes / MIB:,.0f}",
        f"{ratio:.2f}",
        verdict(ratio <= _MOST_RATIO) if result.rows_right else "**wrong rows**",
    ]
