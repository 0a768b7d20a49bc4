"""Savepoints, restores, undoing a commit, and upgrades, all on tables that Java wrote."""

from conformance.recipes.writer import scenario
from conformance.recipes.writer.scenarios.services import ARCHIVED, BASIC, UNPARTITIONED, rewrite_lima
from conformance.recipes.writer.script import Script
from conformance.runner.judge.table import PROPERTIES

FIRST = [(1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "oslo"), (4, "date", 10, "lima")]
"""The rows of the valid cases named `basic` after their first commit."""


@scenario("UNDO-1 UNDO-5 CLEAN-1 ARCHIVE-2", "v6-cow-basic", "v9-cow-basic")
def restore_after_services(s: Script) -> None:
    """A savepoint outlasts cleaning and archiving, and the table is restored to it."""
    first = s.table.commits[0].time
    s.write("savepoint", instant=first)
    rewrite_lima(s, 10, 20)
    s.write("clean", keep_commits=1)
    s.write("archive", keep_min=2, keep_max=3)
    s.write("restore", instant=first)
    s.reads(*FIRST)


@scenario("UNDO-1 UNDO-5", "v6-mor-basic", "v8-mor-basic")
def restore_past_compaction(s: Script) -> None:
    """A restore undoes a logged delete and a compaction, and keeps the earlier log of the same slice."""
    second = s.table.commits[1].time
    s.write("savepoint", instant=second)
    s.write("compact")
    s.write("restore", instant=second)
    s.reads(*BASIC, (3, "cedar", 10, "oslo"))


@scenario("UNDO-1 UNDO-5", "v9-mor-restore-savepoint")
def restore_to_javas_savepoint(s: Script) -> None:
    """The table is restored to Java's savepoint, which is then deleted."""
    saved = s.table.commits[1].time
    s.columns = UNPARTITIONED
    s.write("restore", instant=saved)
    s.write("delete_savepoint", instant=saved)
    s.reads((1, "saved", 20), (2, "birch", 10))


@scenario("UNDO-2", "v6-cow-cleaned")
def savepoint_too_late(s: Script) -> None:
    """The first commit's file has been cleaned."""
    s.columns = UNPARTITIONED
    s.write("savepoint", instant=s.table.commits[0].time)
    s.refused("invalid_input")


@scenario("UNDO-3", "v6-mor-basic", "v8-cow-basic", "v9-mor-basic")
def undo(s: Script) -> None:
    """The newest commit, a delete, is undone."""
    s.write("undo", instant=s.table.commits[-1].time)
    s.reads(*BASIC, (3, "cedar", 10, "oslo"))


@scenario("UNDO-2 UNDO-4", "v9-cow-basic")
def undo_refused(s: Script) -> None:
    """A commit that another follows is not undone, nor is one with a savepoint. A savepoint needs a commit."""
    _, middle, last = (commit.time for commit in s.table.commits)
    s.write("undo", instant=middle)
    s.refused("invalid_input")
    s.write("savepoint", instant=f"{int(last[:4]) + 1}0101000000000")
    s.refused("invalid_input")
    s.write("savepoint", instant=last)
    s.write("undo", instant=last)
    s.refused("invalid_input")
    s.reads(*BASIC)


def upgrade_basic(s: Script, version: int) -> None:
    """After the upgrade, one row wins by its ordering value and one loses."""
    s.files[PROPERTIES] += b"com.example.owner=a\\:b\n"
    s.write("upgrade", to=version)
    s.upsert((1, "alder", 40, "oslo"), (4, "late", 15, "lima"))
    s.reads((1, "alder", 40, "oslo"), *BASIC[1:])


@scenario("UPGRADE-1 UPGRADE-2 UPGRADE-3", "v5-mor-downgraded", "v6-mor-basic")
def upgrade_to_9(s: Script) -> None:
    """A table with logs is upgraded and written. That of version 5 also has an unfinished compaction."""
    upgrade_basic(s, 9)


@scenario("UPGRADE-1 UPGRADE-2", "v8-cow-basic")
def upgrade_from_8(s: Script) -> None:
    """Only the properties change."""
    upgrade_basic(s, 9)


@scenario("UPGRADE-1 UPGRADE-2 UPGRADE-4", "v6-cow-archived")
def upgrade_to_8(s: Script) -> None:
    """A table with an archive is upgraded."""
    s.write("upgrade", to=8)
    s.reads(*ARCHIVED)
