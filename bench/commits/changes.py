"""An endless series of small upserts that keeps a table the same size, and the rows that each leaves."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

ROWS = 2000
PARTITIONS = 4
UPDATES = 100
TURNOVER = 50
"""How many keys each commit adds, and how many of the oldest it deletes."""

DELETE_MARK = "deleted"

# New keys reach only half of the partitions at a time. A small file that takes new keys takes the updates too,
# so a merge-on-read table would otherwise have no logs to compact.
_KEYS_IN_A_ROW = TURNOVER // (PARTITIONS // 2)

_Numbers = npt.NDArray[np.int64]


def batch(commit: int) -> pa.Table:
    """Return the input of a commit. The first, number 1, loads the table."""
    written = _written_ids(commit)
    ids = np.concatenate([written, np.setdiff1d(_live_ids(max(commit - 1, 1)), _live_ids(commit))])
    return _rows(ids, np.full(len(ids), commit)).append_column(DELETE_MARK, [np.arange(len(ids)) >= len(written)])


def expected(commit: int) -> pa.Table:
    """Return the table after a commit, ordered by `id`."""
    live = _live_ids(commit)
    last_written = np.zeros(live[-1] + 1, np.int64)
    for number in range(1, commit + 1):
        last_written[_written_ids(number)] = number
    return _rows(live, last_written[live])


def _live_ids(commit: int) -> _Numbers:
    return np.arange(ROWS) + (commit - 1) * TURNOVER


def _written_ids(commit: int) -> _Numbers:
    live = _live_ids(commit)
    if commit == 1:
        return live
    updated = np.random.default_rng(commit).choice(live[:-TURNOVER], UPDATES, replace=False)
    return np.concatenate([updated, live[-TURNOVER:]])


def _rows(ids: _Numbers, commits: _Numbers) -> pa.Table:
    return pa.table(
        {
            "id": ids,
            "ts": commits,
            "region": [f"region-{number}" for number in ids // _KEYS_IN_A_ROW % PARTITIONS],
            "note": [f"row {key:08} as of commit {commit:06}" for key, commit in zip(ids, commits, strict=True)],
        }
    )
