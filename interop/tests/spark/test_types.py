"""Spark reads every column type from our base files and logs, and after columns are added or widened."""

from decimal import Decimal

import pyarrow as pa
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.model import Model
from interop.harness.program import KEEP_LOGS, ProgramError
from interop.harness.samples import EVERY_VALUE, plain_rows, typed_rows, types_unknown_to_java
from interop.harness.table import Kind, Table


def test_every_type(hudi, java, kind, tmp_path):
    table = Table(tmp_path / "types", kind)
    model = Model(table.layout)
    without = types_unknown_to_java(kind.version)

    loaded = typed_rows(range(2 * len(EVERY_VALUE)), ts=1, without=without)
    hudi.write(table, loaded)
    model.write(loaded)
    assert_same_rows(java.snapshot(table), loaded, "Java's snapshot of base files")
    assert_same_rows(hudi.read(table), loaded, "our snapshot of base files")

    updated = typed_rows(EVERY_VALUE, ts=2, without=without)
    hudi.write(table, updated)
    model.write(updated)
    assert_same_rows(java.snapshot(table), model.snapshot(), "Java's snapshot after updates")
    assert_same_rows(hudi.read(table), model.snapshot(), "our snapshot after updates")

    # On merge-on-read this shows that the updates above were read from logs.
    in_base_files = loaded if kind.type == "mor" else model.snapshot()
    assert_same_rows(java.read_optimized(table), in_base_files, "Java's read-optimized query")
    assert_same_rows(hudi.read(table, "--read-optimized"), in_base_files, "our read-optimized query")


def rows_with(ids, ts, **columns):
    rows = plain_rows(ids, ts)
    for name, (column_type, value) in columns.items():
        rows = rows.append_column(name, pa.array([value] * len(rows), column_type))
    return rows


def test_added_and_widened_columns(hudi, java, kind, tmp_path):
    table = Table(tmp_path / "evolved", kind)
    model = Model(table.layout)
    narrow = {"visits": (pa.int32(), -(2**31)), "score": (pa.float32(), 2.5)}
    wide = {"visits": (pa.int64(), 2**40), "score": (pa.float64(), 0.1)}
    batches = [
        rows_with(range(12), 1, **narrow),
        rows_with([0, 1], 2, **narrow),
        # From here on the south and the west keep their files, and only the north has the new schema.
        rows_with([3, 12], 3, zone=(pa.string(), "z9"), **narrow),
        rows_with([6], 4, zone=(pa.string(), "z1"), **wide),
        rows_with([9], 5, **wide),
    ]
    commits = []
    for batch in batches:
        commits.append(hudi.write(table, batch, options=KEEP_LOGS))
        model.write(batch)

    assert_same_rows(java.snapshot(table), model.snapshot(), "Java's snapshot")
    assert_same_rows(hudi.read(table), model.snapshot(), "our snapshot")
    assert_same_rows(java.as_of(table, commits[1]), model.snapshot(1), "Java's view before the changes")
    assert_same_rows(hudi.read(table, "--as-of", commits[1].instant), model.snapshot(1), "our view before the changes")


def test_a_decimal_grows_only_where_java_can_read_it(hudi, java, kind, tmp_path):
    table = Table(tmp_path / "decimals", kind)
    model = Model(table.layout)
    narrow, wide = (pa.decimal128(6, 2), Decimal("-0.07")), (pa.decimal128(22, 4), Decimal("123456789012.3456"))
    for batch in (rows_with(range(6), 1, amount=narrow), rows_with([0, 1], 2, amount=narrow)):
        hudi.write(table, batch)
        model.write(batch)

    grown = rows_with([3], 3, amount=wide)
    if kind == Kind(6, "mor"):
        with pytest.raises(ProgramError, match="amount"):
            hudi.write(table, grown)
    else:
        hudi.write(table, grown)
        model.write(grown)
    assert_same_rows(java.snapshot(table), model.snapshot(), "Java's snapshot")
    assert_same_rows(hudi.read(table), model.snapshot(), "our snapshot")


def test_column_names_that_avro_does_not_allow(hudi, java, newest_version, tmp_path):
    table = Table(tmp_path / "names", Kind(newest_version, "mor"))
    stored_as = {"unit price": "unit_price", "2nd": "_2nd", "größe": "größe", "नाम": "न_म"}
    for ts in (1, 2):
        hudi.write(table, rows_with(range(3), ts, **{name: (pa.int64(), ts) for name in stored_as}))
    expected = rows_with(range(3), 2, **{name: (pa.int64(), 2) for name in stored_as.values()})
    assert_same_rows(java.snapshot(table), expected, "Java's snapshot")
