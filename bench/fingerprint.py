"""A digest of a set of orders that does not depend on their order."""

import duckdb
import pyarrow as pa

Fingerprint = tuple[int, str]
"""The number of rows, and the sum of their hashes."""

_DIGEST = """
SELECT count(*), sum(md5_number_lower(concat_ws('|', order_id, customer_id, status, amount,
    quantity, currency, sku, address, note, epoch_us(created_at), epoch_us(updated_at), day)))::VARCHAR
FROM orders"""


def of_query(query: str) -> Fingerprint:
    """Digest the result of a DuckDB query."""
    with duckdb.connect() as database:
        return _digest(database, f"WITH orders AS ({query}) {_DIGEST}")


def of_batches(batches: pa.RecordBatchReader) -> Fingerprint:
    """Digest a stream."""
    with duckdb.connect() as database:
        database.register("orders", batches)
        return _digest(database, _DIGEST)


def _digest(database: duckdb.DuckDBPyConnection, query: str) -> Fingerprint:
    database.execute("SET enable_progress_bar = false")
    [(rows, total)] = database.execute(query).fetchall()
    return rows, total
