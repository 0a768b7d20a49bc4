"""Makes the `orders` workload: a base table and three batches of changes, as Parquet.

The key is `order_id`, the partition `day` (250,000 rows a day) and the ordering field `updated_at`.
Each batch has 1% of the base's rows, and applies to the base on its own:

    recent  what a busy shop sends: 70% status updates in the last three days, 25% new orders
            and 5% deletes (`_hoodie_is_deleted`), in random order
    spread  status updates spread evenly over every day
    wide    as spread, but every column that may change does

One update in fifty is older than the stored row, and must lose.
"""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import fingerprint
from .fingerprint import Fingerprint

_SEED = 1
_ROWS_PER_DAY = 250_000
_DAY_US = 86_400_000_000
_FIRST_DAY_US = 1_735_689_600_000_000  # 2025-01-01 UTC
_STATUSES = pa.array(["created", "paid", "packed", "shipped", "delivered", "returned"])
_CURRENCIES = pa.array(["USD", "EUR", "CNY", "JPY", "GBP"])
_TIMESTAMP = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Orders:
    """The workload's files, named `base`, `recent`, `spread` and `wide`."""

    folder: Path

    def file(self, name: str) -> Path:
        """Return the base or a batch."""
        return self.folder / f"{name}.parquet"

    def expected(self, name: str) -> Fingerprint:
        """Return the fingerprint of the base, or of the base with one batch applied."""
        rows, total = json.loads((self.folder / "expected.json").read_text())[name]
        return rows, total


def cached(cache: Path, rows: int) -> Orders:
    """Return the workload with `rows` in its base, making it unless this generator already has."""
    recipe = hashlib.sha256(b"".join(Path(file).read_bytes() for file in (__file__, fingerprint.__file__)))
    orders = Orders(cache / f"orders-{rows}-{recipe.hexdigest()[:8]}")
    if not (orders.folder / "expected.json").exists():
        for stale in cache.glob(f"orders-{rows}-*"):
            shutil.rmtree(stale)
        orders.folder.mkdir(parents=True)
        _write(orders, rows)
    return orders


def _write(orders: Orders, rows: int) -> None:
    shop = _Shop()
    days = np.split(np.arange(rows), range(_ROWS_PER_DAY, rows, _ROWS_PER_DAY))
    base = pa.concat_tables(shop.new_orders(ids) for ids in days)
    pq.write_table(base, orders.file("base"), row_group_size=_ROWS_PER_DAY)
    expected = {"base": fingerprint.of_query(f"FROM '{orders.file('base')}'")}
    for name, batch in shop.batches(base).items():
        pq.write_table(batch, orders.file(name))
        expected[name] = fingerprint.of_query(_upsert_query(orders.file("base"), orders.file(name)))
    (orders.folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def _upsert_query(base: Path, changes: Path) -> str:
    return f"""
        FROM '{base}' b WHERE NOT EXISTS
            (FROM '{changes}' c WHERE c.order_id = b.order_id AND c.updated_at >= b.updated_at)
        UNION ALL
        FROM '{changes}' c WHERE NOT _hoodie_is_deleted AND NOT EXISTS
            (FROM '{base}' b WHERE c.order_id = b.order_id AND c.updated_at < b.updated_at)"""


class _Shop:
    """Invents orders and changes to them, the same ones every time."""

    def __init__(self) -> None:
        self._rng = rng = np.random.default_rng(_SEED)
        letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
        self._vocabulary = pa.array(["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(5000)])

    def new_orders(self, ids: npt.NDArray[np.int64]) -> pa.Table:
        rng, rows = self._rng, len(ids)
        created = _FIRST_DAY_US + ids * (_DAY_US // _ROWS_PER_DAY)
        cents = np.zeros((rows, 2), np.int64)
        cents[:, 0] = rng.integers(100, 500_000, rows)
        note = self._phrases(rows, words=6)
        columns = {
            "order_id": ids,
            "customer_id": rng.integers(0, 2_000_000, rows),
            "status": _STATUSES.take(rng.integers(0, 3, rows)),
            "amount": pa.Array.from_buffers(pa.decimal128(12, 2), rows, [None, pa.py_buffer(cents)]),
            "quantity": rng.integers(1, 10, rows).astype(np.int32),
            "currency": _CURRENCIES.take(rng.integers(0, len(_CURRENCIES), rows)),
            "sku": pc.binary_join_element_wise("SKU-", pa.array(rng.integers(0, 50_000, rows)).cast(pa.string()), ""),
            "address": self._phrases(rows, words=4),
            "note": pc.if_else(rng.random(rows) < 0.4, note, None),
            "created_at": pa.array(created, _TIMESTAMP),
            "updated_at": pa.array(created + 1_000_000, _TIMESTAMP),
            "day": pa.array((created // _DAY_US).astype(np.int32), pa.date32()).cast(pa.string()),
            "_hoodie_is_deleted": np.zeros(rows, bool),
        }
        return pa.table(columns)

    def batches(self, base: pa.Table) -> dict[str, pa.Table]:
        rng, total, size = self._rng, len(base), len(base) // 100
        touched = total - 1 - rng.choice(min(total, 3 * _ROWS_PER_DAY), size * 75 // 100, replace=False)
        changed = self._updated(base.take(touched))
        deleted = pa.array(np.arange(len(changed)) < size * 5 // 100)
        fresh = self.new_orders(np.arange(total, total + size - len(changed)))
        recent = pa.concat_tables([_with_columns(changed, _hoodie_is_deleted=deleted), fresh])
        anywhere = rng.choice(total, size, replace=False)
        return {
            "recent": recent.take(rng.permutation(len(recent))),
            "spread": self._updated(base.take(anywhere)),
            "wide": self._updated(self.new_orders(anywhere)),
        }

    def _updated(self, orders: pa.Table) -> pa.Table:
        shift = np.where(self._rng.random(len(orders)) < 0.02, -500_000, 3_600_000_000)
        times = pa.array(orders["updated_at"].cast(pa.int64()).to_numpy() + shift, _TIMESTAMP)
        return _with_columns(orders, status=_STATUSES.take(self._rng.integers(3, 6, len(orders))), updated_at=times)

    def _phrases(self, rows: int, words: int) -> pa.Array:
        picks = [self._vocabulary.take(self._rng.integers(0, len(self._vocabulary), rows)) for _ in range(words)]
        return pc.binary_join_element_wise(*picks, " ")


def _with_columns(table: pa.Table, **columns: pa.Array) -> pa.Table:
    for name, values in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, values)
    return table
