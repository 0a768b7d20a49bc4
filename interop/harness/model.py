"""What a table should hold, worked out one row at a time with no files."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from .table import Layout

Row = dict[str, Any]
_Values = tuple[Any, ...]


@dataclass(frozen=True)
class _Stored:
    row: Row
    commit: int


class Model:
    """A table ordered by `ts`, with keys unique in each partition. Commits are numbered from 0."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._states: list[dict[tuple[_Values, _Values], _Stored]] = []
        self._schemas: list[pa.Schema] = []

    def write(self, rows: pa.Table, operation: str = "upsert") -> None:
        """Make one commit. `insert` and `bulk-insert` are modelled for new keys only."""
        state = dict(self._states[-1]) if self._states and operation != "overwrite-table" else {}
        batch = rows.to_pylist()
        if operation in ("overwrite", "delete-partition"):
            replaced = {self._partition(row) for row in batch}
            state = {place: stored for place, stored in state.items() if place[0] not in replaced}
        for row in [] if operation == "delete-partition" else batch:
            place = (self._partition(row), tuple(row[column] for column in self._layout.key))
            if place in state:
                assert operation not in ("insert", "bulk-insert"), f"{place} is not new"
                if "ts" in row and row["ts"] < state[place].row["ts"]:
                    continue
            if operation == "delete" or row.get("_hoodie_is_deleted"):
                state.pop(place, None)
            else:
                state[place] = _Stored(row, len(self._states))
        schemas = self._schemas[-1:] + ([] if operation.startswith("delete") else [rows.schema])
        self._schemas.append(pa.unify_schemas(schemas, promote_options="permissive"))
        self._states.append(state)

    def undo(self, commits: int) -> None:
        """Forget the newest commits."""
        del self._states[-commits:], self._schemas[-commits:]

    def snapshot(self, commit: int = -1) -> pa.Table:
        """Return the rows as `commit` left them, in the schema of that time."""
        return self.incremental(-1, commit)

    def incremental(self, after: int, until: int) -> pa.Table:
        """Return the rows of the snapshot at `until` that were last written after `after`."""
        rows = [stored.row for stored in self._states[until].values() if stored.commit > after]
        return pa.Table.from_pylist(rows, self._schemas[until])

    def _partition(self, row: Row) -> _Values:
        return tuple(
            row[level[4:-1]].strftime("%Y-%m-%d") if level.startswith("day(") else row[level] or None
            for level in self._layout.partition_by
        )
