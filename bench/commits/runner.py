"""Ages one table, keeps it as it was before an early and a late service cycle, and times those side by side."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from interop.harness.program import Program, program_path
from interop.harness.table import Kind, Table

from ..command import log
from .table import AgingTable, Census

EARLY_COMMIT = 50

# A cycle has about this many commits, so the first to begin this long before a commit lies around it.
_LEAD = 10
_LONGEST_CYCLE = 50
_CHECK_EVERY = 100


@dataclass(frozen=True)
class Cost:
    """The commits of one service cycle, and their mean seconds in each replay."""

    first: int
    last: int
    seconds: list[float]


@dataclass(frozen=True)
class Result:
    """The life of one kind of table."""

    table: str
    early: Cost
    late: Cost
    seconds: list[float]
    """Of each commit, the first time that it was made."""
    files: list[Census]
    """After each commit."""
    rows_right: bool


@dataclass(frozen=True)
class _Cycle:
    """The commits after one that archived, up to the next that does."""

    before: AgingTable
    length: int


class _Life:
    """Makes commits, and records each."""

    def __init__(self, table: AgingTable) -> None:
        self.table = table
        self.seconds: list[float] = []
        self.files: list[Census] = []
        self.rows_right = True

    def cycle_around(self, commit: int, keep_in: Path) -> _Cycle:
        while self.table.commits < commit - _LEAD:
            self._commit()
        self._finish_cycle()
        before = self.table.copy(keep_in)
        self._finish_cycle()
        return _Cycle(before, self.table.commits - before.commits)

    def _finish_cycle(self) -> None:
        for _ in range(_LONGEST_CYCLE):
            self._commit()
            if self.files[-1].timeline < self.files[-2].timeline:
                return
        raise RuntimeError(f"none of the {_LONGEST_CYCLE} commits up to number {self.table.commits} archived")

    def _commit(self) -> None:
        self.seconds.append(self.table.commit())
        self.files.append(self.table.census())
        if self.table.commits % _CHECK_EVERY == 0:
            self.rows_right &= self.table.has_right_rows()
            wrong = "" if self.rows_right else ", WRONG ROWS"
            log(f"{self.table.table.kind}: commit {self.table.commits} left {self.files[-1]}{wrong}")


def run(kind: Kind, late_commit: int, rounds: int, scratch: Path) -> Result:
    """Keep the tables in `scratch`."""
    hudi = Program(program_path())
    life = _Life(AgingTable(hudi, Table(scratch / "events", kind)))
    cycles = [life.cycle_around(commit, scratch / f"before-{commit}") for commit in (EARLY_COMMIT, late_commit)]
    hudi.run("check", life.table.table.path, "--deep")

    rows_right = life.rows_right and life.table.has_right_rows()
    early, late = (Cost(cycle.before.commits + 1, cycle.before.commits + cycle.length, []) for cycle in cycles)
    turns = list(zip(cycles, (early, late), strict=True))
    for _ in range(rounds):
        means, replayed_right = _replay([cycle for cycle, _ in turns], scratch)
        rows_right &= replayed_right
        for (_, cost), seconds in zip(turns, means, strict=True):
            cost.seconds.append(seconds)
        turns.reverse()
    return Result(str(kind), early, late, life.seconds, life.files, rows_right)


def _replay(cycles: Sequence[_Cycle], scratch: Path) -> tuple[list[float], bool]:
    """Return the mean seconds of each cycle, and whether all left the right rows.

    They take turns commit by commit, so that whatever else slows the machine slows them alike.
    """
    tables = [cycle.before.copy(scratch / f"replay-{number}") for number, cycle in enumerate(cycles)]
    seconds: list[list[float]] = [[] for _ in cycles]
    os.sync()
    for step in range(max(cycle.length for cycle in cycles)):
        for cycle, table, taken in zip(cycles, tables, seconds, strict=True):
            if step < cycle.length:
                taken.append(table.commit())
    return [mean(taken) for taken in seconds], all(table.has_right_rows() for table in tables)
