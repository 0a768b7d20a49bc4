"""delta-rs, timed inside this warm Python process."""

from collections import deque
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from .. import fingerprint
from ..fingerprint import Fingerprint
from ..steps import Step, TableType
from .peer import Peer, Timing, timed


class Delta(Peer):
    """Merges on key and partition, and scans through its DataFusion engine."""

    name = "delta"

    def takes(self, step: Step) -> bool:
        return step.table_type == "cow" and not step.by_upsert

    def load(self, table: Path, file: Path, table_type: TableType, *, by_upsert: bool = False) -> Timing:
        return timed(lambda: write_deltalake(table, pq.read_table(file), partition_by=["day"]))

    def upsert(self, table: Path, file: Path, table_type: TableType) -> Timing:
        return timed(lambda: _merge(table, pq.read_table(file)))

    def scan(self, table: Path) -> Timing:
        return timed(lambda: deque(_rows(table), maxlen=0))

    def fingerprint(self, table: Path) -> Fingerprint:
        return fingerprint.of_batches(_rows(table))


def _merge(table: Path, changes: pa.Table) -> None:
    # Unstreamed, the merge uses the statistics of the changes to skip files.
    merge = DeltaTable(table).merge(
        changes, "t.order_id = s.order_id AND t.day = s.day", source_alias="s", target_alias="t", streamed_exec=False
    )
    merge.when_matched_delete("s._hoodie_is_deleted AND s.updated_at >= t.updated_at")
    merge.when_matched_update_all("s.updated_at >= t.updated_at")
    merge.when_not_matched_insert_all("NOT s._hoodie_is_deleted")
    merge.execute()


def _rows(table: Path) -> pa.RecordBatchReader:
    query = QueryBuilder().register("orders", DeltaTable(table))
    return pa.RecordBatchReader.from_stream(query.execute("SELECT * FROM orders"))
