"""The instruments that the other tests rely on can tell right from wrong."""

import math
import sys

import numpy as np
import pyarrow as pa
import pytest

from interop.harness.compare import assert_same_rows
from interop.harness.measure import MIB, measure
from interop.harness.samples import EVERY_VALUE, typed_rows


def test_the_order_of_rows_and_columns_does_not_count():
    rows = typed_rows(EVERY_VALUE, ts=1)
    assert_same_rows(typed_rows(reversed(EVERY_VALUE), ts=1).select(rows.column_names[::-1]), rows)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([1, 1], [1]),
        ([0.0], [-0.0]),
        ([math.nan, 1.0], [None, 1.0]),
        (["null", ""], [None, ""]),
        ([[], [1]], [None, [1]]),
        ([[1, 2]], [[2, 1]]),
        ([{"x": None}, {"x": 1}], [None, {"x": 1}]),
        (pa.array([1], pa.int32()), pa.array([1], pa.int64())),
        (pa.array([0], pa.timestamp("us")), pa.array([0], pa.timestamp("us", "UTC"))),
    ],
)
def test_small_differences_count(actual, expected):
    with pytest.raises(AssertionError):
        assert_same_rows(pa.table({"a": actual}), pa.table({"a": expected}))


def test_peak_memory_is_the_commands_own():
    ballast = np.ones(400 * MIB, np.uint8)
    usage = measure([sys.executable, "-c", f"b'x' * {100 * MIB}"])
    assert 100 * MIB < usage.peak_bytes < 150 * MIB < ballast.nbytes


def test_a_failed_command_is_reported_in_its_own_words():
    with pytest.raises(RuntimeError, match="exited 1: no such table"):
        measure([sys.executable, "-c", "raise SystemExit('no such table')"], consume=list)
