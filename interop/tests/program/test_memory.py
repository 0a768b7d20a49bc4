"""Memory follows the limit, not the size of the table, the batch or the logs."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.harness.measure import MIB, measure
from interop.harness.program import KEEP_LOGS, ProgramError, creation_options, option_arguments
from interop.harness.table import Kind, Layout, Table

LIMIT = ["--memory-limit", "512MiB"]
MOST_RESIDENT = 768 * MIB

ROWS, FILES = 20_000_000, 40
NARROW = pa.schema([("id", pa.int64()), ("ts", pa.int64()), ("shard", pa.int32())])


def write_within_limit(hudi, table, schema, batches, *options):
    settings = [] if table.path.exists() else creation_options(table)
    command = [hudi.path, "write", table.path, "-", *settings, *options, *LIMIT]
    assert measure(command, feed=pa.RecordBatchReader.from_batches(schema, batches)).peak_bytes < MOST_RESIDENT


def read_within_limit(hudi, table, inspect):
    def consume(batches):
        for batch in batches:
            inspect(batch)

    command = [hudi.path, "read", table.path, "--format", "arrow", *LIMIT]
    assert measure(command, consume=consume).peak_bytes < MOST_RESIDENT


def narrow_rows(ids, ts):
    return pa.record_batch([ids, np.full(len(ids), ts), (ids % FILES).astype(np.int32)], schema=NARROW)


@pytest.fixture(scope="module", params=["cow-in-one-partition", "mor-in-one-write"])
def large_table(request, hudi, tmp_path_factory):
    """Twenty million rows in 40 files, whose key ranges all overlap."""
    path = tmp_path_factory.mktemp("memory") / "large"
    shards = (narrow_rows(np.arange(shard, ROWS, FILES), ts=1) for shard in range(FILES))
    if request.param == "cow-in-one-partition":
        table = Table(path, Kind(9, "cow"), Layout(partition_by=()))
        for shard in shards:
            write_within_limit(hudi, table, NARROW, [shard], "--op", "bulk-insert")
    else:
        table = Table(path, Kind(9, "mor"), Layout(partition_by=("shard",)))
        write_within_limit(hudi, table, NARROW, shards, "--op", "bulk-insert")
    assert len(hudi.files(table)) >= FILES
    yield table
    shutil.rmtree(path)


def test_upserting_one_row_changes_one_file_group(hudi, large_table):
    changed_id = 12_345_678
    before = hudi.files(large_table)
    write_within_limit(hudi, large_table, NARROW, [narrow_rows(np.array([changed_id]), ts=2)])
    after = hudi.files(large_table)
    assert len(after) == len(before)
    assert len([group for group in after if group not in before]) == 1

    stored_ts = np.zeros(ROWS, np.int64)
    read_within_limit(
        hudi, large_table, lambda rows: np.add.at(stored_ts, rows["id"].to_numpy(), rows["ts"].to_numpy())
    )
    assert np.flatnonzero(stored_ts != 1).tolist() == [changed_id]
    assert stored_ts[changed_id] == 2


def copy_with_zeroed_data(table, path):
    """Copy a table, but with nothing except zeros in its data files. Permissions would not stop root."""
    data_files = {str(file) for file in table.data_files()}

    def copy(source, target):
        if source in data_files:
            with Path(target).open("wb") as zeros:
                zeros.truncate(Path(source).stat().st_size)
        else:
            shutil.copy2(source, target)

    return replace(table, path=shutil.copytree(table.path, path, copy_function=copy))


def test_upserting_no_rows_reads_no_data_file(hudi, large_table, tmp_path):
    table = copy_with_zeroed_data(large_table, tmp_path / "large")
    nothing = tmp_path / "nothing.parquet"
    pq.write_table(NARROW.empty_table(), nothing)

    report = json.loads(hudi.run("write", table.path, nothing, "--json", *LIMIT))
    assert (report["inserted"], report["updated"], report["deleted"]) == (0, 0, 0)
    with pytest.raises(ProgramError):
        hudi.write(table, pa.table(narrow_rows(np.array([7]), ts=3)))


LOG_BYTES, BLOB_BYTES, LOG_COUNT = 2 << 30, 8192, 8
WIDE_ROWS = LOG_BYTES // BLOB_BYTES
WIDE = pa.schema([("id", pa.int64()), ("ts", pa.int64()), ("blob", pa.binary())])


@pytest.fixture(scope="module")
def blob_of():
    """Gives each id its own bytes, which do not compress."""
    noise = np.random.default_rng(1).bytes(64 * MIB)

    def blob_of(row_id):
        start = row_id * 1_000_003 % (len(noise) - BLOB_BYTES)
        return noise[start : start + BLOB_BYTES]

    return blob_of


def wide_batches(ids, ts, blob_of):
    for start in range(0, len(ids), 1024):
        chunk = ids[start : start + 1024]
        yield pa.record_batch([list(chunk), [ts] * len(chunk), [blob_of(n) for n in chunk]], schema=WIDE)


@pytest.mark.parametrize("version", [6, 9], ids=["merged-by-key", "merged-by-position"])
def test_reading_two_gibibytes_of_logs(hudi, blob_of, version, tmp_path):
    table = Table(tmp_path / "logs", Kind(version, "mor"), Layout(partition_by=()))
    write_within_limit(hudi, table, WIDE, wide_batches(range(WIDE_ROWS), 1, lambda _: b""))
    # No row is updated twice, so none can be dropped early, and every log spans the whole base file.
    for log in range(LOG_COUNT):
        batches = wide_batches(range(log, WIDE_ROWS, LOG_COUNT), 2, blob_of)
        write_within_limit(hudi, table, WIDE, batches, *option_arguments(KEEP_LOGS))
    [group] = hudi.files(table)
    assert sum(log["size"] for log in group["log_files"]) >= LOG_BYTES

    updated_ids = []

    def inspect(rows):
        for start in range(0, len(rows), 1024):
            updated_ids.extend(
                row["id"] if row["blob"] == blob_of(row["id"]) else -1 for row in rows.slice(start, 1024).to_pylist()
            )

    read_within_limit(hudi, table, inspect)
    assert np.array_equal(np.sort(updated_ids), np.arange(WIDE_ROWS))
