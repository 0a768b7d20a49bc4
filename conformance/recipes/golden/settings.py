"""Java Hudi's write options, by what they are used for."""

from conformance.recipes.golden.registry import Target
from interop.oracle import QUICK_WRITE

Options = dict[str, str]

WRITE = "hoodie.datasource.write."
MODEL = "org.apache.hudi.common.model."
KEYGEN = "org.apache.hudi.keygen."

SMALL_AND_QUIET: Options = QUICK_WRITE | {
    "hoodie.metadata.enable": "false",
    "hoodie.index.bloom.num_entries": "20",
    "hoodie.index.bloom.fpp": "0.001",
    "hoodie.clean.automatic": "false",
    "hoodie.archive.automatic": "false",
    "hoodie.compact.inline": "false",
    "hoodie.datasource.compaction.async.enable": "true",
    "hoodie.compact.inline.max.delta.commits": "1",
    "hoodie.write.auto.upgrade": "false",
}
HIVE_STYLE: Options = {WRITE + "hive_style_partitioning": "true"}
PARQUET_LOGS: Options = {"hoodie.logfile.data.block.format": "parquet"}
BUCKETS: Options = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"}
CLEAN: Options = {
    "hoodie.clean.automatic": "true",
    "hoodie.cleaner.commits.retained": "2",
    "hoodie.clean.commits.retained": "2",
}
ARCHIVE: Options = {
    "hoodie.archive.automatic": "true",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.clean.commits.retained": "1",
    "hoodie.commits.archival.batch": "1",
}
OPTIMISTIC: Options = {
    "hoodie.write.concurrency.mode": "OPTIMISTIC_CONCURRENCY_CONTROL",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.InProcessLockProvider",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
}
NON_BLOCKING: Options = (
    OPTIMISTIC
    | BUCKETS
    | {"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL", "hoodie.table.type": "MERGE_ON_READ"}
)


def payload(name: str) -> Options:
    """Merges with one of Java's payload classes, named from its `model` package."""
    return {WRITE + "payload.class": MODEL + name, "hoodie.compaction.payload.class": MODEL + name}


def event_time(target: Target) -> Options:
    """The higher ordering value wins."""
    if target.version == 6:
        return payload("DefaultHoodieRecordPayload")
    return {"hoodie.write.record.merge.mode": "EVENT_TIME_ORDERING"}


def commit_time(target: Target) -> Options:
    """The later write wins."""
    if target.version == 6:
        return payload("OverwriteWithLatestAvroPayload")
    return {"hoodie.write.record.merge.mode": "COMMIT_TIME_ORDERING"}
