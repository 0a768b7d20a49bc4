"""Faults in instants, their metadata and the archive."""

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.specimen import INCONSISTENT, MALFORMED, Specimen
from conformance.runner.judge.avro import SYNC_SIZE


def pending_after(t: Specimen, suffix: str) -> str:
    """The path for a file of an instant that is later than all others."""
    folder = t.sound.commits[-1].path.rpartition("/")[0]
    return f"{folder}/{int(t.sound.commits[-1].time[:4]) + 1}0101000000000.{suffix}"


@fault("TIME-1", "v6-cow-basic", "v9-mor-basic")
def only_completed_files(t: Specimen) -> None:
    """The commits have lost their requested and inflight files."""
    t.files = {path: data for path, data in t.files.items() if not path.endswith((".requested", ".inflight"))}
    t.still_answers("timeline")
    t.reads()


@fault("TIME-2", "v6-cow-failed-write-left", "v9-mor-failed-write-left")
def strays_in_timeline(t: Specimen) -> None:
    """A pending write's completed file is there under a temporary name, behind a dot, and in a subfolder."""
    last, pending = t.sound.commits[-1], t.sound.writes[-1]
    folder = last.path.rpartition("/")[0]
    name = f"{pending.time}_{pending.time}" if last.completion else pending.time
    name += f".{pending.action}"
    for stray in (f"{name}.0b1f6c1e-52d7-4a0c-9d55-3f6a8f1f7e21", f".{name}", f"old/{name}", "README"):
        t.files[f"{folder}/{stray}"] = t.files[last.path]
    t.still_answers("timeline")
    t.reads()


@fault("TIME-4", "v6-cow-basic")
def time_of_14_digits(t: Specimen) -> None:
    """The newest commit has a time without milliseconds: the greatest as text, and the least as a number."""
    old = t.sound.commits[-1].time
    new = f"{int(old[:4]) + 1}0101000000"
    t.files = {
        path.replace(old, new): data.replace(old.encode(), new.encode()) if path.startswith(".hoodie/") else data
        for path, data in t.files.items()
    }
    instants = t.answer("timeline", {})["instants"]
    t.checks["timeline"].append(
        {"request": {}, "ok": {"instants": [*instants[:-1], instants[-1] | {"requested": new}]}}
    )
    t.reads()


@fault("TIME-5", "v6-mor-basic", "v8-cow-basic", "v9-mor-basic")
def completed_file_removed(t: Specimen) -> None:
    """The newest commit has lost its completed file, which makes it a pending write."""
    del t.files[t.sound.commits[-1].path]
    t.reads(t.answer(request={"query": "snapshot", "as_of": t.sound.commits[-2].time}))


@fault("TIME-8", "v6-cow-overwrite")
def sparse_commit_metadata(t: Specimen) -> None:
    """Commit metadata has unknown fields, and lacks those that were null."""
    for commit in t.sound.commits:
        with t.editing(commit) as metadata:
            metadata["unheardOf"] = {"nested": [1, None]}
            for stats in metadata["partitionToWriteStats"].values():
                stats[:] = [{k: v for k, v in stat.items() if v is not None} | {"unheardOf": 1} for stat in stats]
    t.reads()


@fault("TIME-9 QUERY-9", "v6-mor-basic", "v9-cow-basic")
def commit_emptied(t: Specimen) -> None:
    """The newest completed file is empty."""
    path = t.sound.commits[-1].path
    t.files[path] = b""
    t.reads_or_fails(MALFORMED, naming=path)


@fault("TIME-9 QUERY-9", "v6-cow-basic", "v9-mor-basic")
def commit_halved(t: Specimen) -> None:
    """The newest completed file stops halfway."""
    path = t.sound.commits[-1].path
    t.halve(path)
    t.reads_or_fails(MALFORMED, naming=path)


@fault("TIME-9", "v6-cow-overwrite", "v9-mor-overwrite")
def replace_commit_emptied(t: Specimen) -> None:
    """The completed file of an overwrite is empty, so nothing says which groups it retired."""
    path = t.find(r"\.replacecommit$")
    t.files[path] = b""
    t.reads_or_fails(MALFORMED, naming=path)


@fault("TIME-9", "v8-cow-overwrite")
def replace_commit_without_record(t: Specimen) -> None:
    """The completed file of an overwrite is a whole Avro container with no record."""
    path = t.find(r"\.replacecommit$")
    sync = t.files[path][-SYNC_SIZE:]
    t.files[path] = t.files[path].partition(sync)[0] + sync
    t.reads_or_fails(MALFORMED, naming=path)


@fault("TIME-10", "v9-cow-basic")
def empty_clean_plan(t: Specimen) -> None:
    """A requested clean has an empty plan."""
    t.files[pending_after(t, "clean.requested")] = b""
    t.reads()


@fault("TIME-10", "v6-mor-failed-write")
def rollback_plan_halved(t: Specimen) -> None:
    """A requested rollback has half a plan."""
    path = pending_after(t, "rollback.requested")
    t.files[path] = t.files[t.find(r"\.rollback\.requested$")]
    t.halve(path)
    t.reads()


@fault("TIME-10", "v9-mor-failed-write-left")
def inflight_files_halved(t: Specimen) -> None:
    """Every inflight file stops halfway."""
    for write in t.sound.writes:
        t.halve(write.files["inflight"][0])
    t.reads()


@fault("TIME-10 QUERY-9", "v6-mor-compaction-planned", "v9-mor-compaction-planned")
def compaction_plan_emptied(t: Specimen) -> None:
    """A pending compaction's plan is empty."""
    path = t.find(r"\.compaction\.requested$")
    t.files[path] = b""
    t.reads_or_fails(MALFORMED, naming=path)


@fault("TIME-11", "v9-mor-late-log-archived")
def archive_version_removed(t: Specimen) -> None:
    """`_version_` is missing, so the highest manifest counts."""
    del t.files[t.find("_version_")]
    t.reads()


@fault("TIME-11", "v9-mor-late-log-archived")
def strays_in_archive(t: Specimen) -> None:
    """An archiver died after writing part of a Parquet file and a manifest that `_version_` does not name."""
    listed = t.find(r"history/.*\.parquet")
    t.files[listed.replace("_0.parquet", "_1.parquet")] = t.files[listed][:100]
    t.files[listed.rpartition("/")[0] + "/manifest_99"] = b'{"files": ['
    t.reads()


@fault("QUERY-9", "v9-mor-late-log-archived")
def archive_manifest_halved(t: Specimen) -> None:
    """The manifest stops halfway, and a log's slice depends on the archive."""
    path = t.find("manifest_" + t.files[t.find("_version_")].decode())
    t.halve(path)
    t.reads_or_fails(MALFORMED, INCONSISTENT, naming=path)


@fault("QUERY-9", "v9-mor-late-log-archived")
def archive_file_emptied(t: Specimen) -> None:
    """The archive file that has a late log's completion time is empty."""
    path = t.find(r"history/.*\.parquet")
    t.files[path] = b""
    t.reads_or_fails(MALFORMED, INCONSISTENT, naming=path)


@fault("QUERY-9", "v6-cow-archived")
def archive_halved(t: Specimen) -> None:
    """The archive stops halfway."""
    path = t.find(r"\.commits_\.archive")
    t.halve(path)
    t.reads_or_fails(MALFORMED, INCONSISTENT, naming=path)
