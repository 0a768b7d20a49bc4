"""Record keys and partition folders are spelled as Java spells them."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.java import META_COLUMNS
from interop.harness.model import Model
from interop.harness.samples import plain_rows
from interop.harness.table import Kind, Layout, Table

# Each layout, with the record key and the partition path of the row with id 4.
LAYOUTS = {
    "unpartitioned": (Layout(partition_by=()), "4", ""),
    "hive-style": (Layout(hive_style=True), "4", "region=south"),
    "two-levels": (Layout(("id", "shop"), ("region", "shop")), "id:4,shop:s0", "south/s0"),
    "two-levels-hive-style": (Layout(("shop", "id"), ("region", "shop"), True), "shop:s0,id:4", "region=south/shop=s0"),
    "day": (Layout(partition_by=("day(made)",)), "4", "2031-03-05"),
    "column-and-day": (Layout(partition_by=("region", "day(made)")), "4", "south/2031-03-05"),
}


def rows(ids, ts):
    made = [datetime(2031, 3, 4, 23, 59, 57, 999999, UTC) + timedelta(seconds=n) for n in ids]
    shops = pa.array([f"s{n % 2}" for n in ids])
    return plain_rows(ids, ts).append_column("shop", shops).append_column("made", pa.array(made))


def written_by_us(hudi, table):
    model = Model(table.layout)
    for batch in (rows(range(8), ts=1), rows([0, 4], ts=2)):
        hudi.write(table, batch)
        model.write(batch)
    return model


def assert_both_read(hudi, java, table, expected):
    assert_same_rows(hudi.read(table), expected, "our snapshot")
    # On copy-on-write 0.15 takes a partition column from the folder's name, so it reads any time as midnight.
    cut_to_days = ["made"] if table.kind == Kind(6, "cow") and "day(made)" in table.layout.partition_by else []
    answer = java.snapshot(table, meta=True)
    user_columns = answer.drop_columns([*META_COLUMNS, *cut_to_days])
    assert_same_rows(user_columns, expected.drop_columns(cut_to_days), "Java's snapshot")
    return answer


@pytest.mark.parametrize("name", LAYOUTS)
def test_java_reads_our_layout(hudi, java, kind, name, tmp_path):
    layout, key, partition = LAYOUTS[name]
    table = Table(tmp_path / "layout", kind, layout)
    model = written_by_us(hudi, table)

    answer = assert_both_read(hudi, java, table, model.snapshot())
    [row] = [row for row in answer.to_pylist() if row["id"] == 4]
    assert (row["_hoodie_record_key"], row["_hoodie_partition_path"]) == (key, partition)
    assert (partition or ".") in table.partition_folders()


@pytest.mark.parametrize(
    ("layout", "table_type"),
    [
        pytest.param(LAYOUTS["unpartitioned"][0], "mor", id="unpartitioned"),
        pytest.param(LAYOUTS["two-levels-hive-style"][0], "cow", id="two-levels-hive-style"),
        pytest.param(Layout(partition_by=("region", "shop")), "cow", id="one-key-two-levels"),
        pytest.param(LAYOUTS["day"][0], "cow", id="day"),
    ],
)
def test_java_finds_our_rows_by_the_settings_in_the_table(hudi, java, newest_version, layout, table_type, tmp_path):
    table = Table(tmp_path / "layout", Kind(newest_version, table_type), layout)
    model = written_by_us(hudi, table)
    folders = table.partition_folders()

    java.write(table, rows([1, 4, 9], ts=3))
    model.write(rows([1, 4, 9], ts=3))
    assert table.partition_folders() == folders
    assert_both_read(hudi, java, table, model.snapshot())


AWKWARD_VALUES = ["a/b", "x y", "50%", "p%2Fq", "m=n", "R&D", "9:30", "US$", "Zoë", "", None]


@pytest.mark.parametrize("url_encode", [False, True], ids=["raw", "encoded"])
@pytest.mark.parametrize("hive_style", [False, True], ids=["bare", "hive-style"])
def test_awkward_partition_values_get_javas_folders(hudi, java, newest_version, hive_style, url_encode, tmp_path):
    # Java cannot write a folder whose name has a bare colon: it takes the name for a URI.
    values = [value for value in AWKWARD_VALUES if url_encode or value != "9:30"]

    def awkward_rows(ts):
        rows = plain_rows(range(len(values)), ts)
        return rows.set_column(rows.column_names.index("region"), "region", pa.array(values))

    layout = Layout(hive_style=hive_style, url_encode=url_encode)
    ours, theirs = (Table(tmp_path / name, Kind(newest_version, "cow"), layout) for name in ("ours", "theirs"))
    java.write(theirs, awkward_rows(ts=2))
    folders = theirs.partition_folders()
    assert len(folders) == len(values) - 1, "only null and the empty string share a folder"

    for ts in (1, 2):
        hudi.write(ours, awkward_rows(ts))
        assert ours.partition_folders() == folders
        assert_same_rows(hudi.read(ours), awkward_rows(ts), "our snapshot")
    # Java takes the value from the folder's name, which loses some, so its own table sets the standard.
    assert_same_rows(java.snapshot(ours), java.snapshot(theirs), "Java's snapshot of our table")

    hudi.write(theirs, awkward_rows(ts=3))
    assert theirs.partition_folders() == folders
    assert_same_rows(hudi.read(theirs), awkward_rows(ts=3), "our snapshot of Java's table")
    hudi.write(theirs, awkward_rows(ts=4), "delete")
    assert hudi.read(theirs).num_rows == 0
