"""The judge accepts the services that Java ran, and names the rule when one does too little or too much."""

import pytest

from conformance.runner.cases import CASES
from conformance.runner.judge import judge_write
from conformance.runner.judge.table import Files, StoredTable, read_files

KEEP_FEW = {"keep_min": 2, "keep_max": 2}


def table(name: str) -> Files:
    return read_files(CASES / "valid" / name / "table")


def commits(files: Files) -> list[str]:
    return [commit.time for commit in StoredTable(files).commits]


def without(files: Files, text: str) -> Files:
    return {path: data for path, data in files.items() if text not in path}


def without_last_commit(files: Files) -> Files:
    return without(files, commits(files)[-1])


def without_instants(files: Files, times: list[str]) -> Files:
    return {p: d for p, d in files.items() if not (p.startswith(".hoodie/") and any(time in p for time in times))}


def broken(before: Files, after: Files, do: str, **members: object) -> set[str]:
    request = {"schema": [], "operations": [{"do": do} | members]}
    return {finding.rule for finding in judge_write(before, after, request, {"ok": {}})}


def test_javas_compaction() -> None:
    planned = table("v9-mor-compaction-planned")
    just_planned = without_last_commit(planned)
    assert broken(without(just_planned, ".compaction."), just_planned, "plan_compaction") == set()
    assert broken(planned, without_last_commit(table("v9-mor-compaction")), "run_compaction") == set()


@pytest.mark.parametrize("version", [6, 9])
def test_javas_clustering(version: int) -> None:
    planned, done = (table(f"v{version}-cow-clustering{stage}") for stage in ("-planned", ""))
    unplanned = without(planned, StoredTable(planned).writes[-1].time)
    assert broken(unplanned, planned, "plan_clustering") == set()
    assert broken(unplanned, planned, "plan_clustering", sort_by=["name"]) == {"CLUSTER-1"}
    assert broken(planned, without_last_commit(done), "run_clustering") == set()


def test_javas_clean() -> None:
    after = table("v9-cow-cleaned")
    stored = StoredTable(after)
    before = without(after, ".clean") | {stat["path"]: b"" for _, stat in stored.stats(stored.commits[0])}
    assert broken(before, after, "clean", keep_commits=2) == set()
    assert broken(before, after, "clean", keep_commits=4) == {"CLEAN-1"}
    assert broken(before, after, "clean", keep_commits=1) == {"CLEAN-2", "CLEAN-3"}
    assert broken(before, without(after, stored.base_files[0].path), "clean", keep_commits=2) == {"CLEAN-3"}


def test_javas_savepoint_and_restore() -> None:
    saved = table("v9-mor-restore-savepoint")
    time = commits(saved)[1]
    just_saved = without_last_commit(without_last_commit(saved))
    assert broken(without(just_saved, ".savepoint"), just_saved, "savepoint", instant=time) == set()
    assert broken(saved, without(saved, ".savepoint"), "delete_savepoint", instant=time) == set()
    restored = without_last_commit(table("v9-mor-restore"))
    assert broken(saved, restored, "restore", instant=time) == set()
    logs = {log.path: saved[log.path] for log in StoredTable(saved).logs}
    assert broken(saved, restored | logs, "restore", instant=time) == {"UNDO-5"}


def test_javas_upgrade() -> None:
    before, after = table("v6-mor-upgraded-not-yet"), without_last_commit(table("v9-mor-upgraded"))
    assert broken(before, after, "upgrade", to=9) == set()
    assert broken(before, before | after, "upgrade", to=9) == {"UPGRADE-2"}


@pytest.mark.parametrize(
    ("name", "do", "members", "rule"),
    [
        ("v9-mor-basic", "plan_compaction", {}, "COMPACT-1"),
        ("v6-mor-compaction-planned", "run_compaction", {}, "COMPACT-2"),
        ("v9-cow-basic", "plan_clustering", {}, "CLUSTER-1"),
        ("v6-cow-clustering-planned", "run_clustering", {}, "CLUSTER-2"),
        ("v8-mor-compaction", "clean", {"keep_versions": 1}, "CLEAN-2"),
        ("v9-cow-basic", "archive", KEEP_FEW, "ARCHIVE-1"),
        ("v9-cow-basic", "savepoint", {}, "UNDO-1"),
        ("v9-mor-restore-savepoint", "delete_savepoint", {}, "UNDO-1"),
        ("v9-cow-basic", "undo", {}, "UNDO-3"),
        ("v9-cow-basic", "restore", {}, "UNDO-5"),
        ("v8-cow-basic", "upgrade", {"to": 9}, "UPGRADE-1"),
    ],
)
def test_a_service_that_did_nothing(name: str, do: str, members: dict[str, int], rule: str) -> None:
    files = table(name)
    assert rule in broken(files, files, do, instant=commits(files)[1], **members)


@pytest.mark.parametrize(
    ("name", "count", "rules"),
    [
        ("v9-cow-basic", 1, {"ARCHIVE-3"}),
        ("v6-cow-basic", 1, {"ARCHIVE-4"}),
        ("v6-cow-basic", 2, {"ARCHIVE-1", "ARCHIVE-4"}),
        ("v8-cow-overwrite", 2, {"ARCHIVE-2", "ARCHIVE-3"}),
        ("v9-mor-restore-savepoint", 2, {"ARCHIVE-2", "ARCHIVE-3"}),
    ],
)
def test_an_archiver_that_only_deletes_the_oldest_commits(name: str, count: int, rules: set[str]) -> None:
    files = table(name)
    assert broken(files, without_instants(files, commits(files)[:count]), "archive", **KEEP_FEW) == rules


def test_a_service_that_disturbs_a_live_write_or_keeps_the_lock() -> None:
    files = table("v9-cow-slow-write-pending")
    assert broken(files, without(files, ".heartbeat"), "archive", **KEEP_FEW) == {"LOCK-1"}
    assert broken(files, files | {".hoodie/lock": b""}, "archive", **KEEP_FEW) == {"LOCK-2"}
