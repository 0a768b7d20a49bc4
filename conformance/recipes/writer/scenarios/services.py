"""Compaction, clustering, cleaning and archiving."""

import io
from datetime import datetime, timedelta

import fastavro

from conformance.recipes.writer import scenario
from conformance.recipes.writer.scenarios.java_tables import INT_TS
from conformance.recipes.writer.script import Columns, Script
from conformance.runner import jsonio
from conformance.runner.judge.avro import SYNC_SIZE
from conformance.runner.rules import SPEC

UNPARTITIONED: Columns = {"id": "int", "name": "string", "ts": "long"}
BASIC = [(1, "ash", 10, "oslo"), (2, "beech", 20, "oslo"), (4, "dogwood", 20, "lima")]
"""The rows of the valid cases named `basic`."""
ARCHIVED = [(1, "alder", 20, "oslo"), (2, "beech", 30, "oslo"), (3, "cypress", 50, "lima")]
"""The rows of the valid cases named `archived`."""


def rewrite_lima(s: Script, *times: int) -> None:
    """One commit for each ordering value, to a row of its own."""
    for ts in times:
        s.upsert((9, "yew", ts, "lima"))


@scenario("COMPACT-1 COMPACT-2 LOCK-2", "v6-mor", "v8-mor", "v9-mor")
def compaction_in_stages(s: Script) -> None:
    """A write comes between the plan and the run. It stays out of the base file, and out of a second plan."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "oslo"))
    s.upsert((1, "alder", 20, "oslo"))
    s.delete((3, "oslo"))
    s.write("plan_compaction")
    s.upsert((2, "beech", 30, "oslo"))
    s.write("plan_compaction")
    s.write("run_compaction")
    s.reads((1, "alder", 20, "oslo"), (2, "beech", 30, "oslo"))
    s.reads((1, "alder", 20, "oslo"), (2, "birch", 10, "oslo"), query="read_optimized")


@scenario("COMPACT-2 COMPACT-3", "v6-mor-compaction-unfinished", "v9-mor-compaction-unfinished")
def compaction_redone(s: Script) -> None:
    """Java's compaction died halfway through its base file."""
    (partial,) = (file.path for file in s.table.data_files if file.version is None and file not in s.table.base_files)
    s.files[partial] = s.files[partial][: len(s.files[partial]) // 2]
    s.columns = UNPARTITIONED
    s.write("run_compaction")
    s.reads((1, "before the plan", 20), (2, "after the plan", 30))
    s.reads((1, "before the plan", 20), (2, "birch", 10), query="read_optimized")


@scenario("CLUSTER-1 CLUSTER-2 CLUSTER-3 LOCK-2", "v6-cow", "v8-cow", "v9-mor")
def clustering(s: Script) -> None:
    """The groups of two partitions are sorted by name, and a write follows."""
    s.create()
    load = "bulk_insert" if s.kind == "cow" else "insert"
    s.write(load, (1, "yew", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "oak", 10, "lima"))
    s.write(load, (4, "pine", 10, "oslo"), (5, "ash", 10, "oslo"), (6, "elm", 10, "lima"))
    s.upsert((2, "willow", 20, "oslo"))
    s.write("plan_clustering", sort_by=["name"])
    s.write("run_clustering")
    s.upsert((3, "olive", 30, "lima"))
    oslo = [(1, "yew", 10, "oslo"), (2, "willow", 20, "oslo"), (4, "pine", 10, "oslo"), (5, "ash", 10, "oslo")]
    s.reads(*oslo, (3, "olive", 30, "lima"), (6, "elm", 10, "lima"))


@scenario("CLUSTER-2 STORE-1", "v6-cow-clustering-planned", "v9-cow-clustering-planned")
def clustering_in_a_copy(s: Script) -> None:
    """Java's plan is run in a copy of its table, so its absolute paths lead nowhere."""
    s.columns = UNPARTITIONED
    s.write("run_clustering")
    s.reads((1, "alder", 20), (2, "birch", 10), (3, "cedar", 10))


@scenario("CLEAN-1 CLEAN-2 CLEAN-3 LOCK-2", "v6-cow", "v9-cow")
def clean_by_commits(s: Script) -> None:
    """One group has five versions, and another has only the oldest."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (9, "yew", 10, "lima"))
    rewrite_lima(s, 20, 30, 40, 50)
    s.write("clean", keep_commits=2)
    s.reads((1, "ash", 10, "oslo"), (9, "yew", 50, "lima"))


@scenario("CLEAN-1 CLEAN-2 CLEAN-3", "v6-mor-compaction", "v8-mor-compaction")
def clean_by_versions(s: Script) -> None:
    """The slice before Java's compaction goes, with its log."""
    s.columns = UNPARTITIONED
    s.write("clean", keep_versions=1)
    s.reads((1, "before the plan", 20), (2, "after the plan", 30), (3, "after the run", 40))


@scenario("CLEAN-1", "v6-mor-compaction-planned", "v9-mor-compaction-planned")
def clean_under_compaction(s: Script) -> None:
    """The slice that a pending compaction reads is no longer the newest, and has to stay."""
    s.columns = UNPARTITIONED
    s.write("clean", keep_versions=1)
    s.write("run_compaction")
    s.reads((1, "before the plan", 20), (2, "after the plan", 30), (3, "cedar", 10))


def next_clean(s: Script) -> str:
    """The path, without its state, of a clean that is requested a second after the newest commit."""
    last = s.table.commits[-1]
    time = datetime.strptime((last.completion or last.time)[:14], "%Y%m%d%H%M%S") + timedelta(seconds=1)
    return f"{last.path.rpartition('/')[0]}/{time:%Y%m%d%H%M%S}000.clean"


@scenario("CLEAN-4 STORE-1", "v6-cow-basic", "v9-cow-basic")
def clean_resumed(s: Script) -> None:
    """A clean died after deleting one of its two files. The table is a copy, so the plan's paths lead nowhere."""
    first, last = s.table.commits[0].time, s.table.commits[-1].time
    old = s.table.base_files_at(first)
    plan = {
        "earliestInstantToRetain": {"timestamp": last, "action": "commit", "state": "COMPLETED"},
        "lastCompletedCommitTimestamp": last,
        "policy": "KEEP_LATEST_COMMITS",
        "version": 2,
        "filePathsToBeDeletedPerPartition": {
            file.partition: [{"filePath": f"file:/original/{file.path}", "isBootstrapBaseFile": False}] for file in old
        },
    }
    content = io.BytesIO()
    fastavro.writer(content, jsonio.load(SPEC / "avro/HoodieCleanerPlan.avsc"), [plan], sync_marker=b"=" * SYNC_SIZE)
    s.files |= {f"{next_clean(s)}.{state}": content.getvalue() for state in ("requested", "inflight")}
    del s.files[old[0].path]
    s.write("clean", keep_commits=1)
    s.reads(*BASIC)


@scenario("CLEAN-5", "v6-cow-basic", "v9-cow-basic")
def clean_after_empty_plan(s: Script) -> None:
    """A cleaner died after creating its plan's file, and before filling it."""
    plan = next_clean(s) + ".requested"
    s.files[plan] = b""
    s.write("clean", keep_commits=1)
    s.may_fail("malformed", naming=plan)
    s.reads(*BASIC)


@scenario("ARCHIVE-1 ARCHIVE-3 LOCK-2", "v8-cow", "v9-cow")
def archive(s: Script) -> None:
    """Two runs, so that the second manifest has to list the first one's file."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    for times in ((10, 20, 30), (40, 50)):
        rewrite_lima(s, *times)
        s.write("archive", keep_min=2, keep_max=3)
    s.reads((1, "ash", 10, "oslo"), (9, "yew", 50, "lima"))


@scenario("ARCHIVE-1 ARCHIVE-4", "v6-cow-archived")
def archive_after_java(s: Script) -> None:
    """Java's archive is added to."""
    rewrite_lima(s, 10, 20)
    s.write("archive", keep_min=2, keep_max=3)
    s.reads(*ARCHIVED, (9, "yew", 20, "lima"))


@scenario("ARCHIVE-2 CLEAN-2", "v6-cow", "v9-cow")
def archive_before_clean(s: Script) -> None:
    """An overwrite stays active while the files that it retired remain, and they stay retired once it goes."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    s.write("overwrite", (2, "birch", 10, "oslo"))
    rewrite_lima(s, 10, 20, 30)
    s.write("archive", keep_min=2, keep_max=3)
    s.write("clean", keep_commits=1)
    s.write("archive", keep_min=2, keep_max=3)
    s.reads((2, "birch", 10, "oslo"), (9, "yew", 30, "lima"))


@scenario("LOCK-1 ARCHIVE-2", "v9-cow-slow-write-pending")
def beside_a_live_write(s: Script) -> None:
    """Java's pending write has a fresh heartbeat. Writes to another partition and archiving leave it alone."""
    s.columns = INT_TS
    rewrite_lima(s, 10, 20)
    s.write("archive", keep_min=2, keep_max=3)
    s.reads((1, "ash", 10, "oslo"), (2, "quick", 20, "lima"), (9, "yew", 20, "lima"))
