"""What the rules of the table services share: slices, plans and archives, worked out from a table's files."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from conformance.runner.jsonio import Json
from conformance.runner.judge.avro import read_container
from conformance.runner.judge.logfile import read_blocks
from conformance.runner.judge.parquet import ParquetFile
from conformance.runner.judge.table import DataFile, Instant, StoredTable

Group = tuple[str, str]
"""A partition path and a file id."""

HISTORY = ".hoodie/timeline/history/"


@dataclass
class Slice:
    """One version of a file group."""

    group: Group
    start: str
    base: DataFile | None = None
    logs: list[DataFile] = field(default_factory=list)

    @property
    def paths(self) -> set[str]:
        """Of all its files."""
        return {file.path for file in [self.base, *self.logs] if file}


def slices(table: StoredTable) -> dict[Group, list[Slice]]:
    """The slices of every group, retired or not, oldest first."""
    found: dict[Group, list[Slice]] = defaultdict(list)
    for base in table.base_files:
        found[base.group].append(Slice(base.group, base.instant, base))
    for instant in pending_services(table, "commit"):
        for group in planned(table, instant):
            found[group].append(Slice(group, instant.time))
    completions = {commit.time: commit.completion for commit in table.commits}
    for log in table.logs:
        if table.version >= 8 and not table.is_committed(log.instant):
            continue
        position = completions.get(log.instant) or log.instant
        if not (earlier := [part for part in found[log.group] if part.start <= position]):
            earlier = [Slice(log.group, log.instant)]
            found[log.group].insert(0, earlier[0])
        earlier[-1].logs.append(log)
    return dict(found)


def retired(table: StoredTable) -> dict[Group, str]:
    """The time at which each retired group was retired."""
    return {group: commit.time for commit in table.commits for group in retired_by(table, commit)}


def retired_by(table: StoredTable, commit: Instant) -> set[Group]:
    """The groups that one commit retires."""
    listed = table.metadata(commit).get("partitionToReplaceFileIds") or {}
    return {(partition, file_id) for partition, ids in listed.items() for file_id in ids}


def newest_slices(table: StoredTable, as_of: str = "9") -> dict[Group, Slice]:
    """The newest slice of each group that is live at a time, by default now."""
    gone = {group for group, time in retired(table).items() if time <= as_of}
    begun = (part for parts in slices(table).values() for part in parts if part.start <= as_of)
    return {part.group: part for part in begun if part.group not in gone}


def plan_of(table: StoredTable, instant: Instant) -> Json:
    """The content of a requested file, which may be empty."""
    content = table.files[instant.files["requested"][0]]
    return dict(read_container(content)[1]) if content else {}


def planned(table: StoredTable, instant: Instant) -> dict[Group, Json]:
    """The slices in the plan of a compaction or a clustering."""
    plan = plan_of(table, instant)
    inputs = (plan.get("clusteringPlan") or {}).get("inputGroups") or []
    parts = plan.get("operations") or [part for group in inputs for part in group["slices"]]
    return {(part["partitionPath"], part["fileId"]): part for part in parts}


def planned_paths(part: Json) -> set[str]:
    """The files of a slice in a plan."""
    return {path_in(part["partitionPath"], path) for path in [part["dataFilePath"], *part["deltaFilePaths"]] if path}


def path_in(partition: str, stored: str) -> str:
    """The path within the table of a file that a plan gives by name or by absolute path."""
    return f"{partition}/{stored.rpartition('/')[2]}".lstrip("/")


def pending_services(table: StoredTable, *actions: str) -> list[Instant]:
    """The pending compactions (`commit`) or clusterings (`replacecommit`)."""
    pending = (write for write in table.writes if not write.completed and write.action in actions)
    return [write for write in pending if (write.is_service or write.action != "commit") and planned(table, write)]


def manifest(table: StoredTable) -> list[Json]:
    """The entries of the current manifest of a version 8 or 9 archive."""
    version = table.files.get(HISTORY + "_version_")
    return list(json.loads(table.files[f"{HISTORY}manifest_{int(version)}"])["files"]) if version else []


def archive_rows(content: bytes) -> list[Json]:
    """The rows of one file of a version 8 or 9 archive."""
    file = ParquetFile(content)
    return [row | {"metadata": data} for row, data in zip(file.string_rows(), file.column("metadata"), strict=True)]


def archived(table: StoredTable) -> dict[tuple[str, str], Json]:
    """The archive's record of each completed instant, by time and action."""
    if table.version >= 8:
        rows = (row for entry in manifest(table) for row in archive_rows(table.files[HISTORY + entry["fileName"]]))
        return {(row["instantTime"], row["action"]): row for row in rows}
    prefix = f".hoodie/{table.properties.get('hoodie.archivelog.folder', 'archived')}/.commits_.archive."
    blocks = (block for path, data in table.files.items() if path.startswith(prefix) for block in read_blocks(data))
    entries = (entry for block in blocks for entry in block.rows() if entry["actionState"] == "COMPLETED")
    return {(entry["commitTime"], entry["actionType"]): entry for entry in entries}
