"""Spark gives the model's answer to every kind of query, on a table that we wrote with every operation."""

import shutil
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.java import META_COLUMNS
from interop.harness.model import Model
from interop.harness.program import KEEP_LOGS, Commit
from interop.harness.samples import plain_rows
from interop.harness.table import Table

STEPS = {
    "load": ("bulk-insert", plain_rows(range(18), ts=10)),
    "insert": ("insert", plain_rows(range(18, 24), ts=10)),
    "upsert": ("upsert", plain_rows([0, 1, 2, 19, 24, 27], ts=20)),
    "marked-deletes": ("upsert", pa.concat_tables([plain_rows([1, 3, 99], 30, deleted=True), plain_rows([0, 4], 30)])),
    "delete": ("delete", plain_rows([4, 5, 20, 98], ts=0).select(["id", "region"])),
    # Row 0 is late, row 2 ties with the stored one, and row 3 comes back after its delete.
    "late-rows": ("upsert", pa.concat_tables([plain_rows([0], 25), plain_rows([3], 40), plain_rows([2], 20)])),
    "overwrite": ("overwrite", plain_rows([0, 30, 33], ts=5)),
    "delete-partition": ("delete-partition", pa.table({"region": ["south"]})),
    "overwrite-table": ("overwrite-table", plain_rows([1, 2, 40], ts=1)),
    "upsert-again": ("upsert", plain_rows([0, 1, 41], ts=2)),
}
NUMBERS = {step: number for number, step in enumerate(STEPS)}


@dataclass
class History:
    model: Model
    commits: dict[str, Commit]
    copies: dict[str, Table]
    latest: Table


@pytest.fixture(scope="module")
def history(hudi, kind, tmp_path_factory):
    """The table after all steps, and a copy of it after each."""
    folder = tmp_path_factory.mktemp("operations")
    table = Table(folder / "latest", kind)
    history = History(Model(table.layout), {}, {}, table)
    for step, (operation, rows) in STEPS.items():
        if "note" in rows.column_names:
            notes = pa.array([step] * len(rows))
            rows = rows.set_column(rows.column_names.index("note"), "note", notes)
        history.commits[step] = hudi.write(table, rows, operation, KEEP_LOGS)
        history.model.write(rows, operation)
        history.copies[step] = replace(table, path=shutil.copytree(table.path, folder / step))
    return history


@pytest.mark.parametrize("step", STEPS)
def test_snapshot(hudi, java, history, step):
    table, expected = history.copies[step], history.model.snapshot(NUMBERS[step])
    assert_same_rows(java.snapshot(table), expected, "Java's answer")
    assert_same_rows(hudi.read(table), expected, "our answer")


@pytest.mark.parametrize("step", ["load", "marked-deletes", "overwrite"])
def test_time_travel(hudi, java, history, step):
    commit, expected = history.commits[step], history.model.snapshot(NUMBERS[step])
    assert_same_rows(java.as_of(history.latest, commit), expected, "Java's answer")
    assert_same_rows(hudi.read(history.latest, "--as-of", commit.instant), expected, "our answer")


# No range holds the late rows: on merge-on-read, Java shows them although they lost.
@pytest.mark.parametrize(
    ("after", "until", "asked_at"),
    [
        ("load", "upsert", "late-rows"),
        ("insert", "delete", "delete"),
        ("late-rows", "overwrite", "overwrite"),
    ],
)
def test_incremental(hudi, java, history, after, until, asked_at):
    table, first, last = history.copies[asked_at], history.commits[after], history.commits[until]
    expected = history.model.incremental(NUMBERS[after], NUMBERS[until])
    assert_same_rows(java.incremental(table, first, last), expected, "Java's answer")
    assert_same_rows(hudi.read(table, "--since", first.since, "--until", last.since), expected, "our answer")


def test_read_optimized(hudi, java, history):
    table = history.copies["delete-partition"]
    # Which changes reach base files is the writer's choice, so the files themselves are the expectation.
    base_files = [table.path / group["partition"] / group["base_file"]["name"] for group in hudi.files(table)]
    expected = pa.concat_tables(pq.ParquetFile(file).read() for file in base_files).drop_columns(list(META_COLUMNS))
    assert set(expected["region"].to_pylist()) == {"north", "west"}
    assert_same_rows(java.read_optimized(table), expected, "Java's answer")
    assert_same_rows(hudi.read(table, "--read-optimized"), expected, "our answer")
