"""The invariants of a stored table. Each function yields the breaches of the rules that it names."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator

from conformance.runner.judge.bloom import BloomFilter
from conformance.runner.judge.logfile import BlockType, Header
from conformance.runner.judge.properties import parse_properties
from conformance.runner.judge.table import PROPERTIES, Finding, StoredTable, data_file

META_COLUMNS = [
    f"_hoodie_{name}" for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")
]
BLOOM_FILTER, MIN_KEY, MAX_KEY = "org.apache.hudi.bloomfilter", "hoodie_min_record_key", "hoodie_max_record_key"
FILE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d+)?")
PARTITION_METADATA = ".hoodie_partition_metadata"


def properties(table: StoredTable) -> Iterator[Finding]:
    """PROP-8 and PROP-9."""
    stored = table.properties
    for key in ("hoodie.table.name", "hoodie.table.type", "hoodie.table.version"):
        if not stored.get(key):
            yield Finding("PROP-8", PROPERTIES, f"lacks {key}")
    if stored.get("hoodie.timeline.layout.version") != ("1" if table.version < 8 else "2"):
        yield Finding("PROP-8", PROPERTIES, "the layout version does not fit the table version")
    checksum = zlib.crc32(f"{stored.get('hoodie.database.name', '')}.{stored.get('hoodie.table.name')}".encode())
    if stored.get("hoodie.table.checksum") != str(checksum):
        yield Finding("PROP-9", PROPERTIES, f"the checksum should be {checksum}")


def instants(table: StoredTable) -> Iterator[Finding]:
    """TIME-13 and TIME-14."""
    for commit in table.commits:
        if {state: len(paths) for state, paths in commit.files.items()} != {
            "requested": 1,
            "inflight": 1,
            "completed": 1,
        }:
            yield Finding("TIME-13", commit.path, "needs one requested, one inflight and one completed file")
        if (commit.completion is None) != (table.version < 8) or commit.path.rpartition(".")[2] != commit.action:
            yield Finding("TIME-13", commit.path, f"is not named as version {table.version} requires")
        if f"{commit.time}.commit.inflight" in "".join(commit.files.get("inflight", [])):
            yield Finding("TIME-13", commit.path, "the inflight file of a commit has no action in its name")
    uses = Counter(instant.time for instant in table.instants if instant.action != "savepoint")
    for instant in table.instants:
        if uses[instant.time] > 1:
            yield Finding("TIME-14", instant.path, "shares its requested time")
        if instant.completion and instant.completion < instant.time:
            yield Finding("TIME-14", instant.path, "completes before it was requested")


def partitions(table: StoredTable) -> Iterator[Finding]:
    """LAYOUT-2."""
    for partition in sorted({file.partition for file in table.data_files if table.is_committed(file.instant)}):
        path = f"{partition}/{PARTITION_METADATA}".lstrip("/")
        if path + ".parquet" in table.files:
            continue
        stored = parse_properties(table.files.get(path, b""))
        depth = len(partition.split("/")) if partition else 0
        if not stored.get("commitTime", "").isdigit() or stored.get("partitionDepth") != str(depth):
            yield Finding("LAYOUT-2", path, f"must exist, with a commitTime and partitionDepth={depth}")


def file_names(table: StoredTable) -> Iterator[Finding]:
    """LAYOUT-6."""
    for file in table.data_files:
        if not FILE_ID.fullmatch(file.file_id) or not re.fullmatch(r"\d+-\d+-\d+", file.token) or file.version == 0:
            yield Finding("LAYOUT-6", file.path, "has a bad file id, write token or log version")
        if file.version is not None and not table.merge_on_read:
            yield Finding("LAYOUT-6", file.path, "is a log in a copy-on-write table")


def write_stats(table: StoredTable) -> Iterator[Finding]:
    """COMMIT-2, COMMIT-3 and LAYOUT-14."""
    cleaned = any(instant.action == "clean" for instant in table.instants)
    for commit in table.commits:
        stats = list(table.stats(commit))
        for partition, stat in stats:
            file = data_file(stat["path"])
            if not file or file.group != (partition, stat["fileId"]) or stat["partitionPath"] != partition:
                yield Finding("COMMIT-2", commit.path, f"the stat of {stat['path']} does not agree with its path")
                continue
            if file.path not in table.files:
                if not cleaned:
                    yield Finding("COMMIT-2", file.path, "is in a write stat but does not exist")
                continue
            size = len(table.files[file.path])
            if size < stat["fileSizeInBytes"] or (file.version is None and size != stat["fileSizeInBytes"]):
                yield Finding("COMMIT-2", file.path, f"has {size} bytes, not {stat['fileSizeInBytes']}")
            if stat.get("prevCommit") is None:
                yield Finding("COMMIT-3", file.path, "its stat has no prevCommit")
            if file.version is not None:
                continue
            if stat["numWrites"] != table.parquet(file).row_count:
                yield Finding("COMMIT-3", file.path, f"does not have {stat['numWrites']} rows")
            previous = table.base_before(file.group, file.instant)
            is_new = not cleaned and not any(
                log.group == file.group and log.instant < file.instant for log in table.logs
            )
            expected = previous.instant if previous else "null" if is_new else stat.get("prevCommit")
            # A savepoint can keep an older base file than the one that was superseded and cleaned.
            is_cleaned = cleaned and previous and previous.instant < (stat.get("prevCommit") or "") < file.instant
            if stat.get("prevCommit") != expected and not is_cleaned:
                yield Finding("COMMIT-3", file.path, f"prevCommit is {stat.get('prevCommit')}, not {expected}")
        named = {stat["path"] for _, stat in stats}
        for file in table.base_files:
            if file.instant == commit.time and file.path not in named:
                yield Finding("LAYOUT-14", file.path, "is in no write stat of its commit")


def meta_columns(table: StoredTable) -> Iterator[Finding]:
    """BASE-5."""
    for file in table.base_files if table.has_meta_columns else []:
        leading = table.parquet(file).schema.children[: len(META_COLUMNS)]
        if [field.name for field in leading if field.optional and field.is_string] != META_COLUMNS:
            yield Finding("BASE-5", file.path, "does not begin with the meta columns as nullable strings")
            continue
        for row in table.rows(file):
            time, seqno, key, partition, name = (row[column] for column in META_COLUMNS)
            if None in (time, seqno, key, name) or partition != file.partition:
                yield Finding("BASE-5", file.path, f"key {key} has a null meta column or another partition path")
            elif not re.fullmatch(r"\d+_\d+_\d+", seqno) or (time > file.instant and not table.merge_on_read):
                yield Finding("BASE-5", file.path, f"key {key} has a bad commit time or sequence number")


def key_summaries(table: StoredTable) -> Iterator[Finding]:
    """BASE-7 and BASE-8."""
    for file in table.base_files if table.has_meta_columns else []:
        footer, keys = table.parquet(file).metadata, table.keys(file)
        if BLOOM_FILTER in footer:
            bloom = BloomFilter(footer[BLOOM_FILTER], footer.get("hoodie_bloom_filter_type_code", "SIMPLE"))
            yield from (Finding("BASE-7", file.path, f"the filter misses key {k}") for k in keys if k not in bloom)
        if MIN_KEY in footer:
            low, high = (footer[bound].encode("utf-16-be") for bound in (MIN_KEY, MAX_KEY))
            outside = [key for key in keys if not low <= key.encode("utf-16-be") <= high]
            yield from (Finding("BASE-8", file.path, f"key {key} is outside the key range") for key in outside)


def log_blocks(table: StoredTable) -> Iterator[Finding]:
    """LOG-14 and LOG-15."""
    highest_key = Header.BLOCK_IDENTIFIER if table.version < 8 else Header.POSITIONS_BASE
    for log in table.logs:
        superseded = any(base.group == log.group and base.instant > log.instant for base in table.base_files)
        for block in table.blocks(log):
            header = block.header
            holds_rows = block.type in (BlockType.AVRO, BlockType.PARQUET)
            if (
                Header.INSTANT not in header
                or (holds_rows and Header.SCHEMA not in header)
                or max(header) > highest_key
            ):
                yield Finding("LOG-15", log.path, f"a block has the header keys {sorted(header)}")
                continue
            # An upgraded table keeps logs named the old way in its superseded slices.
            upgraded = superseded and int(table.properties.get("hoodie.table.initial.version", "0")) < 8
            if table.version >= 8 and header[Header.INSTANT] != log.instant and not upgraded:
                yield Finding("LOG-15", log.path, "a block's instant is not the one in the file's name")
            keys = block.keys()
            bases = [
                b for b in table.base_files if (b.group, b.instant) == (log.group, header.get(Header.POSITIONS_BASE))
            ]
            if bases and Header.POSITIONS in header and table.has_meta_columns:
                by_position = dict(enumerate(table.keys(bases[0])))
                if [by_position.get(position) for position in block.positions()] != keys:
                    yield Finding("LOG-14", log.path, "the base rows at a block's positions have other keys")


def markers(table: StoredTable) -> Iterator[Finding]:
    """COMMIT-8."""
    if any(instant.action == "rollback" and not instant.completed for instant in table.instants):
        return
    for write in table.writes:
        if write.completed or write.is_service:
            continue
        folder = f".hoodie/.temp/{write.time}/"
        marks = [path.removeprefix(folder) for path in table.files if path.startswith(folder)]
        if "MARKERS.type" in marks:
            if table.files[folder + "MARKERS.type"].strip() != b"TIMELINE_SERVER_BASED":
                yield Finding("COMMIT-8", folder + "MARKERS.type", "must not exist beside direct markers")
            lists = [table.files[folder + mark] for mark in marks if re.fullmatch(r"MARKERS\d+", mark)]
            marks = [line for listed in lists for line in listed.decode().splitlines()]
        for file in table.data_files:
            if file.version is None or table.version >= 8:
                made, kinds = file.instant == write.time, ["CREATE", "MERGE"]
            else:
                made, kinds = any(b.header.get(Header.INSTANT) == write.time for b in table.blocks(file)), ["APPEND"]
            if made and not any(f"{file.path}.marker.{kind}" in marks for kind in kinds):
                yield Finding("COMMIT-8", file.path, f"has no {' or '.join(kinds)} marker")


TABLE_RULES = (
    properties,
    instants,
    partitions,
    file_names,
    write_stats,
    meta_columns,
    key_summaries,
    log_blocks,
    markers,
)
