"""The requests on which the arbiter is not followed, each with the reason."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from conformance.runner.jsonio import Json


@dataclass(frozen=True)
class Ruling:
    """The release that wrote the table answers these requests instead."""

    cases: str
    """A glob."""
    op: str
    reason: str


RULINGS = (
    Ruling("v[56]-*", "file_slices", "1.1.1 slices such a table by modification times, which a copy does not keep."),
    Ruling("v6-mor-order-by-date", "read", "1.1.1 fails on a delete whose ordering value is a date."),
    Ruling("v6-mor-debezium-postgres", "read", "1.1.1 leaves the placeholder of an unavailable value in the row."),
)

LONGS_READ_AS_STRINGS = {"v6-cow-timestamp-partitions": "seen", "v9-mor-timestamp-partitions": "seen"}
"""Spark gives the partition column of the timestamp generator as a string. The digits are those of the stored long."""

OPEN_COMMIT_TIMES = ("v6-mor-partial-update-payload", "v8-mor-partial-update-payload")
"""The payload class gives a late row's commit time to the row that beat it, which MERGE-13 does not ask of a reader."""


def ruling_for(case: str, request: Json) -> Ruling | None:
    """The ruling that covers a request, if any does."""
    return next((r for r in RULINGS if fnmatchcase(case, r.cases) and r.op == request["op"]), None)
