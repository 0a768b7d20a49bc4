"""Tables on a real HDFS."""

from dataclasses import replace

import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.program import ProgramError
from interop.harness.samples import plain_rows
from interop.harness.workloads import assert_sound, creation, kill_writers, noise, race, upserted


def test_write_read_compact_and_clean(on_hdfs, on_disk, hdfs):
    batches = [plain_rows(range(ts, ts + 9), ts) for ts in range(1, 4)]
    for batch in batches:
        on_hdfs.write(batch, *creation("mor"))
        on_hdfs.run("compact")
    assert_same_rows(on_hdfs.read("--read-optimized"), upserted(batches), "the compacted files")

    def base_files():
        return hdfs.shell("-ls", "-R", "-C", on_hdfs.url).count(".parquet\n")

    before = base_files()
    on_hdfs.run("clean", "--keep-commits", "1")
    assert base_files() < before
    assert_same_rows(on_hdfs.read(), upserted(batches), "the cleaned table")
    assert_sound(on_hdfs)

    hdfs.shell("-get", on_hdfs.url, on_disk.url)
    assert_same_rows(on_disk.read(), upserted(batches), "the copy that Hadoop's client made")


def test_a_file_of_many_reads_and_writes(on_hdfs):
    rows = noise(12_000)
    on_hdfs.write(rows, *creation("cow"))
    assert on_hdfs.read().sort_by("id").equals(rows)


@pytest.mark.parametrize("table_type", ["cow", "mor"])
def test_two_writers_with_shared_keys(on_hdfs, table_type, count):
    race(on_hdfs, table_type, writers=2, upserts=count(2, full=5))


def test_killed_writers(on_hdfs, count):
    assert kill_writers(on_hdfs, "mor", kills=count(4, full=10), seed=1)["killed before commit"] > 0


def test_an_address_without_a_server_means_the_default_one(on_hdfs, hdfs):
    site = replace(on_hdfs, url=on_hdfs.url.replace(hdfs.url, "hdfs://"))
    site.with_environment(HADOOP_CONF_DIR=str(hdfs.settings)).write(plain_rows([1], ts=1), *creation("cow"))
    assert_same_rows(on_hdfs.read(), plain_rows([1], ts=1), "the table")


def test_a_user_without_rights_is_told_so(on_hdfs):
    on_hdfs.write(plain_rows(range(6), ts=1), *creation("cow"))
    with pytest.raises(ProgramError, match="Permission denied: user=guest") as failure:
        on_hdfs.with_environment(HADOOP_USER_NAME="guest").write(plain_rows(range(6), ts=2))
    assert len(failure.value.stderr.splitlines()) == 1
    assert_same_rows(on_hdfs.read(), plain_rows(range(6), ts=1), "the table")


def test_a_missing_table_is_named(on_hdfs):
    with pytest.raises(ProgramError, match="absent: not a Hudi table"):
        replace(on_hdfs, url=f"{on_hdfs.url}/absent").read()
