"""Judges the cost of commits and the number of files, and presents them as Markdown."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from ..command import cores, markdown_table, verdict
from . import changes
from .runner import EARLY_COMMIT, Cost, Result

_MOST_RATIO = 1.2
_INTERVALS = 4


def markdown(commits: int, rounds: int, results: Sequence[Result]) -> str:
    """Return a table of costs and one of files, each with its legend."""
    bounds = [commits * number // _INTERVALS for number in range(_INTERVALS + 1)]
    intervals = [slice(start, stop) for start, stop in pairwise(bounds)]
    cost_headings = (
        "table",
        *(f"around commit {commit:,}, ms" for commit in (EARLY_COMMIT, commits)),
        "ratio",
        "range of ratios",
        f"at most {_MOST_RATIO}",
    )
    cost_legend = (
        f"The mean commit of a service cycle, as the median of {rounds} replays, with the cycle's commits in brackets."
        f" {changes.ROWS:,} rows in {changes.PARTITIONS} partitions, on {cores()}."
    )
    file_headings = ("table", *(f"commits {part.start + 1:,} to {part.stop:,}" for part in intervals), "no growth")
    file_legend = "The most files at any time: those outside the archive + those in it. The target is for the former."
    costs = markdown_table(cost_headings, map(_cost_cells, results))
    files = markdown_table(file_headings, (_file_cells(result, intervals) for result in results))
    return "\n\n".join([costs, cost_legend, files, file_legend])


def _cost_cells(result: Result) -> list[str]:
    ratios = [late / early for early, late in zip(result.early.seconds, result.late.seconds, strict=True)]
    return [
        result.table,
        _milliseconds(result.early),
        _milliseconds(result.late),
        f"{median(ratios):.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        verdict(median(ratios) <= _MOST_RATIO) if result.rows_right else "**wrong rows**",
    ]


def _milliseconds(cost: Cost) -> str:
    return f"{median(cost.seconds) * 1000:.1f} ({cost.first:,} to {cost.last:,})"


def _file_cells(result: Result, intervals: Sequence[slice]) -> list[str]:
    active = [max(files.data + files.timeline for files in result.files[part]) for part in intervals]
    archived = [max(files.archive for files in result.files[part]) for part in intervals]
    counts = (f"{outside} + {inside}" for outside, inside in zip(active, archived, strict=True))
    half = len(intervals) // 2
    return [result.table, *counts, verdict(max(active[half:]) <= max(active[:half]))]
