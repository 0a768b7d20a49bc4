"""Runs steps on one peer, each on a table of its own, and checks the rows that they leave."""

import itertools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .orders import Orders
from .peers.peer import Peer, Timing
from .steps import Step, TableType

_SMALL_REPEATS = 5


@dataclass(frozen=True)
class Result:
    """One peer's outcome at one step."""

    peer: str
    step: str
    seconds: float
    peak_bytes: int | None
    rows_right: bool


class Runner:
    """Keeps the tables that steps leave in `scratch`, so that later steps can start from copies of them."""

    def __init__(self, peer: Peer, orders: Orders, small_orders: Orders, scratch: Path) -> None:
        self._peer = peer
        self._orders = orders
        self._small_orders = small_orders
        self._new_paths = (scratch / str(number) / "orders" for number in itertools.count())
        self._tables: dict[tuple[Orders, TableType, str], Path] = {}
        self._verdicts: dict[Path, bool] = {}

    def run(self, step: Step) -> Result:
        """Time a step and check it. The small step is too short to time once, so it gives a median."""
        runs = sorted(
            (self.time(step) for _ in range(_SMALL_REPEATS if step.small else 1)), key=lambda run: run[0].seconds
        )
        timing, table = runs[len(runs) // 2]
        if table not in self._verdicts:
            self._verdicts[table] = self._peer.fingerprint(table) == self._orders_for(step).expected(step.batch)
        return Result(self._peer.name, step.name, timing.seconds, timing.peak_bytes, self._verdicts[table])

    def time(self, step: Step) -> tuple[Timing, Path]:
        """Time a step once, and return the table that it left or read."""
        orders = self._orders_for(step)
        if step.action == "load":
            return self._load(orders, step.table_type, by_upsert=step.by_upsert)
        if step.action == "upsert":
            return self._upsert(orders, step.table_type, step.batch)
        table = self._table(orders, step.table_type, step.batch)
        os.sync()
        return self._peer.scan(table), table

    def _orders_for(self, step: Step) -> Orders:
        return self._small_orders if step.small else self._orders

    def _load(self, orders: Orders, table_type: TableType, *, by_upsert: bool = False) -> tuple[Timing, Path]:
        table = next(self._new_paths)
        table.parent.mkdir(parents=True)
        os.sync()
        timing = self._peer.load(table, orders.file("base"), table_type, by_upsert=by_upsert)
        if not by_upsert:
            self._tables[orders, table_type, "base"] = table
        return timing, table

    def _upsert(self, orders: Orders, table_type: TableType, batch: str) -> tuple[Timing, Path]:
        table = self._copy(self._table(orders, table_type, "base"))
        os.sync()
        timing = self._peer.upsert(table, orders.file(batch), table_type)
        self._tables[orders, table_type, batch] = table
        return timing, table

    def _table(self, orders: Orders, table_type: TableType, batch: str) -> Path:
        """Return a table to which `batch` was last written, making it if no step has."""
        if (orders, table_type, batch) in self._tables:
            return self._tables[orders, table_type, batch]
        if batch != "base":
            return self._upsert(orders, table_type, batch)[1]
        if (orders, "cow", "base") in self._tables:
            table = self._copy(self._tables[orders, "cow", "base"])
            if self._peer.make_merge_on_read(table):
                self._tables[orders, table_type, batch] = table
                return table
        return self._load(orders, table_type)[1]

    def _copy(self, table: Path) -> Path:
        return shutil.copytree(table, next(self._new_paths), copy_function=_link_or_copy)


def _link_or_copy(source: str, target: str) -> None:
    """No peer changes a Parquet file in place, so copies of a table can share them."""
    if source.endswith(".parquet"):
        os.link(source, target)
    else:
        shutil.copy2(source, target)
