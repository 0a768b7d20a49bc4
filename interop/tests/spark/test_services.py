"""Spark reads a table rightly after each of our services, writes on it, and runs its own services on top of ours."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.java import COMPACT_NOW
from interop.harness.marks import on
from interop.harness.program import KEEP_LOGS, option_arguments
from interop.harness.samples import REGIONS, plain_rows
from interop.harness.table import Kind, Layout, Table
from interop.harness.turns import Turns

JAVAS_TABLES = Path(__file__).parents[3] / "conformance/cases/valid"
KEEP_FEW = {"hoodie.keep.min.commits": "2", "hoodie.keep.max.commits": "3", "hoodie.cleaner.commits.retained": "1"}
KEEP_FEW_ARGUMENTS = option_arguments(KEEP_FEW | KEEP_LOGS)


def base_files(turns):
    groups = turns.hudi.files(turns.table)
    return [turns.table.path / group["partition"] / group["base_file"]["name"] for group in groups]


def assert_clustered_by_note(turns):
    files = base_files(turns)
    assert sorted(file.parent.name for file in files) == sorted(REGIONS)
    for file in files:
        notes = pq.ParquetFile(file).read(["note"])["note"].to_pylist()
        assert notes == sorted(notes), file
    assert turns.pending() == {}


def archive(turns):
    """We archive, and Java finds in the archive each commit that left the timeline."""
    active = turns.completed()
    turns.service("archive", *KEEP_FEW_ARGUMENTS)
    gone = set(active) - set(turns.completed())
    assert gone
    assert gone <= set(turns.java.archived_commits(turns.table))


def java_cleans_and_archives(turns, rows, options=None):
    """Java upserts, and then has files to clean and commits to archive. It compacts first, if there are logs."""
    files, active, archived = turns.table.data_files(), turns.completed(), turns.java.archived_commits(turns.table)
    compact = COMPACT_NOW if turns.table.kind.type == "mor" else {}
    turns.javas("upserted, cleaned and archived", rows, options=KEEP_FEW | compact | (options or {}))
    gone = set(active) - set(turns.completed())
    assert gone
    assert turns.java.archived_commits(turns.table) == sorted({*archived, *gone})
    assert set(files) - set(turns.table.data_files())


def supersede_files(turns, ts):
    """Three commits, of which the second leaves old files for a cleaner that retains one."""
    turns.write(plain_rows([0, 1], ts))
    if turns.table.kind.type == "mor":
        turns.hudi.run("compact", turns.table.path)
    else:
        turns.write(plain_rows([0], ts + 1))
    turns.write(plain_rows([2], ts + 2))


@pytest.mark.parametrize("target", [on(9, "mor", "1.1.1", "1.2.0"), on(8, "cow", "1.1.1"), on(6, "mor", "0.15.0")])
def test_compact_cluster_clean_and_archive(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "served", target), KEEP_LOGS)
    table, rows = turns.table, turns.rows
    turns.write(rows(range(12), ts=10), "bulk-insert")
    loaded = turns.write(rows(range(12, 24), ts=10), "bulk-insert")
    changed = turns.write(pa.concat_tables([rows([0, 1, 13], ts=20), rows([2], ts=20, deleted=True)]))

    if target.type == "mor":
        turns.service("compact")
        assert not turns.has_logs()
        turns.write(rows([3, 14], ts=30))

    turns.service("cluster", "--all", "--sort-by", "note")
    assert_clustered_by_note(turns)
    # Rows that were only moved keep their commit times.
    last = turns.write(rows([4], ts=40))
    assert_same_rows(java.incremental(table, changed, last), turns.model.incremental(2, -1), "Java's incremental query")
    assert_same_rows(java.as_of(table, loaded), turns.model.snapshot(1), "Java's view before the services")

    # Spark SQL finds the file group by the row's `_hoodie_file_name`.
    java.update(table, "note = 'by SQL'", "id = 5")
    updated = rows([5], ts=10)
    turns.model.write(updated.set_column(updated.column_names.index("note"), "note", pa.array(["by SQL"])))
    retained = turns.write(rows([6], ts=50))
    turns.write(rows([7], ts=60))

    turns.service("clean", "--keep-commits", "2")
    assert [file.name for file in table.data_files() if loaded.instant in file.name] == []
    assert_same_rows(java.as_of(table, retained), turns.model.snapshot(-2), "Java's view of a retained commit")
    archive(turns)

    turns.write(rows([0, 1], ts=70))
    if target.type == "mor":
        hudi.run("compact", table.path)
    turns.write(rows([0, 8], ts=80))
    java_cleans_and_archives(turns, rows([0, 9, 24], ts=90))

    for ts in (100, 110):
        turns.write(rows([1, 24], ts))
    hudi.run("clean", table.path, "--keep-commits", "1")
    archive(turns)


@pytest.mark.parametrize("target", [on(9, "mor", "1.1.1"), on(6, "cow", "0.15.0")])
def test_services_that_run_by_themselves(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "unattended", target))
    first = turns.write(plain_rows(range(12), ts=0))
    for ts in range(1, 36):
        turns.write(plain_rows([0, ts % 12], ts))
    assert turns.completed("clean")
    assert turns.completed("commit"), "on merge-on-read, these are compactions"
    turns.check("after many writes with no options")
    assert java.archived_commits(turns.table)[0] == first.instant

    supersede_files(turns, ts=40)
    java_cleans_and_archives(turns, plain_rows([0, 12], ts=50))


@pytest.mark.parametrize("target", [on(9, "cow", "1.1.1")])
def test_each_side_merges_the_others_archive_files(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "layered", target))
    table, commits = turns.table, []

    def add_archive_files(count):
        for _ in range(count):
            commits.extend(turns.write(plain_rows([0, len(commits) + n], ts=len(commits) + n)) for n in range(2))
            hudi.run("clean", table.path, "--keep-commits", "1")
            hudi.run("archive", table.path, *KEEP_FEW_ARGUMENTS)

    add_archive_files(13)
    assert table.archive_levels() == [0, 0, 1]
    turns.check("with a merged archive")
    assert java.archived_commits(table) + turns.completed() == [commit.instant for commit in commits]

    supersede_files(turns, ts=100)
    java_cleans_and_archives(turns, plain_rows([0], ts=110), {"hoodie.timeline.compaction.batch.size": "2"})
    assert table.archive_levels() == [0, 2]

    archived = java.archived_commits(table)
    add_archive_files(9)
    assert table.archive_levels() == [1, 2]
    assert java.archived_commits(table)[: len(archived)] == archived
    # The completion times of the rows' commits are now in files that both sides have rewritten.
    pulled = hudi.read(table, "--since", commits[4].since)
    assert_same_rows(pulled, turns.model.incremental(4, -1), "our incremental query")


@pytest.mark.parametrize("target", [on(9, "mor", "1.1.1"), on(9, "cow", "1.2.0"), on(6, "mor", "0.15.0")])
def test_savepoint_restore_and_rollback(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "restored", target), KEEP_LOGS)
    table = turns.table
    turns.write(plain_rows(range(12), ts=10))
    saved = turns.write(plain_rows([0, 1], ts=20))
    turns.service("savepoint", saved.instant, "--comment", "before the mistakes")

    # Java's cleaner would delete the saved files, and its archiver take the saved commit, but for our savepoint.
    turns.write(pa.concat_tables([plain_rows([0, 2, 12], ts=30), plain_rows([1], ts=30, deleted=True)]))
    hudi.run("cluster", table.path, "--all", "--sort-by", "note")
    turns.write(plain_rows([3], ts=40))
    turns.javas("upserted and cleaned", plain_rows([0, 4], ts=50), options=KEEP_FEW)
    turns.model.undo(3)
    turns.service("restore", saved.instant)
    assert turns.completed()[-1] == saved.instant

    turns.javas("wrote after our restore", plain_rows([1, 13], ts=25))
    mistake = hudi.write(table, plain_rows([0, 1, 14], ts=99), options=KEEP_LOGS)
    turns.service("rollback", mistake.instant)
    assert mistake.instant not in turns.completed()

    java.restore(table, saved.instant)
    turns.model.undo(1)
    turns.check("after Java restored to our savepoint")

    # Once the archive passes their times, whatever the undone writes left in force would count as committed.
    hudi.run("savepoint", table.path, saved.instant, "--delete")
    for ts in (60, 61, 62):
        turns.write(plain_rows([5], ts))
    hudi.run("clean", table.path, "--keep-commits", "1")
    archive(turns)
    assert turns.completed()[0] > mistake.instant
    turns.javas("had the last word", plain_rows([0, 5, 14], ts=70))


@pytest.mark.parametrize("target", [on(9, "cow", "1.2.0"), on(8, "mor", "1.1.1"), on(6, "cow", "0.15.0")])
def test_each_side_runs_the_others_clustering(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "clustered", target))
    table = turns.table
    for ids in (range(12), range(12, 24)):
        turns.write(plain_rows(ids, ts=10), "bulk-insert")
    turns.write(pa.concat_tables([plain_rows([0, 13], ts=20), plain_rows([2], ts=20, deleted=True)]))

    planned = java.plan_clustering(table, sort_by="note")
    turns.service("cluster", "--run-only")
    assert turns.completed("replacecommit") == [planned]
    assert_clustered_by_note(turns)

    turns.write(plain_rows(range(100, 106), ts=30), "bulk-insert")
    turns.write(plain_rows([1, 100], ts=40))
    turns.service("cluster", "--plan-only", "--all", "--sort-by", "note")
    [ours] = turns.pending()
    java.run_clustering(table, ours)
    assert_clustered_by_note(turns)
    turns.ours("wrote after Java ran our plan", plain_rows([1, 2, 101], ts=50))


@pytest.mark.parametrize("target", [on(9, "mor", "1.1.1"), on(6, "mor", "0.15.0")])
def test_java_finishes_the_services_that_we_died_in(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "killed", target))
    table, cut_at = turns.table, 64 * 1024
    # Only the files of the west outgrow the limit.
    large = plain_rows([14], ts=10)
    noise = np.random.default_rng(1).bytes(2 * cut_at).hex()
    turns.write(plain_rows(range(12), ts=10))
    turns.write(large.set_column(large.column_names.index("note"), "note", pa.array([noise])))

    def die_in(*command):
        hudi.die_in_a_file(cut_at, command[0], table.path, *command[1:])
        [instant] = turns.pending()
        [partial] = [file for file in table.data_files() if instant in file.name and file.stat().st_size == cut_at]
        turns.check(f"after we died in {command[0]}")
        return instant, partial

    turns.write(plain_rows([0, 1, 2], ts=20))
    instant, partial = die_in("compact")
    turns.javas("upserted and redid our compaction", plain_rows([0, 2], ts=30), options=COMPACT_NOW)
    assert instant in turns.completed("commit")
    assert not partial.exists()

    instant, partial = die_in("cluster", "--all", "--sort-by", "note")
    java.run_clustering(table, instant)
    assert turns.completed("replacecommit") == [instant]
    assert not partial.exists()
    turns.ours("wrote after Java redid our clustering", plain_rows([0, 2, 15], ts=40))


def upgrade(turns, version):
    turns.table = replace(turns.table, kind=replace(turns.table.kind, version=version))
    turns.service("upgrade", "--to", str(version))


@pytest.mark.parametrize("target", [on(9, "mor", "1.1.1"), on(8, "cow", "1.1.1")])
def test_upgrade_from_6(hudi, java, target, tmp_path):
    turns = Turns(hudi, java, Table(tmp_path / "upgraded", replace(target, version=6)), KEEP_LOGS)
    path = turns.table.path
    first = turns.write(plain_rows(range(12), ts=10))
    supersede_files(turns, ts=20)
    hudi.run("clean", path, "--keep-commits", "1")
    hudi.run("archive", path, *KEEP_FEW_ARGUMENTS)
    assert first.instant not in turns.completed()
    turns.write(plain_rows([2, 14], ts=5), "overwrite")
    earlier = turns.write(plain_rows([0, 2], ts=30))
    turns.write(pa.concat_tables([plain_rows([0, 3], ts=40), plain_rows([1], ts=40, deleted=True)]))

    upgrade(turns, target.version)
    assert java.archived_commits(turns.table)[0] == first.instant
    assert_same_rows(java.as_of(turns.table, earlier), turns.model.snapshot(-2), "Java's view before the upgrade")

    turns.write(plain_rows([0, 4], ts=50))
    # Row 3 is late, and loses only if the table still merges by event time.
    java_cleans_and_archives(turns, pa.concat_tables([plain_rows([0, 1], ts=60), plain_rows([3], ts=35)]))


@pytest.mark.releases("1.1.1")
def test_upgrade_from_5_in_two_steps(hudi, java, tmp_path):
    """Java wrote this table, and left a compaction unfinished."""
    path = shutil.copytree(JAVAS_TABLES / "v5-mor-downgraded/table", tmp_path / "v6_mor_downgraded")
    turns = Turns(hudi, java, Table(path, Kind(5, "mor"), Layout(partition_by=("city",), hive_style=True)))
    schema = pa.schema([("id", pa.int32()), ("name", pa.string()), ("ts", pa.int64()), ("city", pa.string())])

    def rows(*values):
        return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in values], schema)

    turns.model.write(rows((1, "ash", 10, "oslo"), (2, "beech", 20, "oslo"), (4, "dogwood", 20, "lima")))
    upgrade(turns, 8)
    turns.javas("wrote on version 8", rows((1, "alder", 30, "oslo"), (4, "late", 15, "lima")))
    turns.write(rows((2, "box", 40, "oslo")))
    upgrade(turns, 9)
    turns.javas("wrote on version 9", rows((2, "late", 35, "oslo"), (5, "elm", 50, "lima")))
