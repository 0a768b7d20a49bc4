"""Writers that race each other or are killed, checked against the model."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa

from .compare import assert_same_rows
from .model import Model
from .samples import plain_rows
from .site import Site, input_file
from .table import Layout

IS_FULL_RUN = bool(os.environ.get("HUDI_TEST_FULL"))
_SHARED_KEYS = range(12)


def creation(table_type: str) -> list[str]:
    """Return the options that make a table for `plain_rows`."""
    return ["--key", "id", "--order-by", "ts", "--partition-by", "region", "--type", table_type]


def upserted(batches: Iterable[pa.Table]) -> pa.Table:
    """Return what a table holds after `batches`."""
    model = Model(Layout())
    for batch in batches:
        model.write(batch)
    return model.snapshot()


def noise(rows: int) -> pa.Table:
    """Return rows of 1 KiB each that do not compress, all in one partition."""
    generator = random.Random(rows)
    payloads = [generator.randbytes(1024) for _ in range(rows)]
    return pa.table({"id": range(rows), "ts": [1] * rows, "region": ["north"] * rows, "payload": payloads})


def assert_sound(site: Site) -> None:
    """Check that no write is pending, and that the table breaks no rule."""
    assert [instant for instant in site.timeline() if instant["state"] != "completed"] == []
    site.run("check", "--deep")


def race(site: Site, table_type: str, writers: int, upserts: int) -> None:
    """Have writers create a table and upsert into it all at once. Every write must succeed, and none be lost.

    A batch updates keys that all share, brings a new key that the others bring too, and one that is its own.
    """
    patient = replace(site, seconds=600)

    def work(writer: int) -> list[pa.Table]:
        numbers = [(step, step * writers + writer) for step in range(upserts)]
        batches = [plain_rows([*_SHARED_KEYS, 100 + step, 1000 + number], ts=number + 1) for step, number in numbers]
        for batch in batches:
            patient.write(batch, *creation(table_type))
        return batches

    with ThreadPoolExecutor(writers) as pool:
        acknowledged = [batch for batches in pool.map(work, range(writers)) for batch in batches]
    assert_same_rows(site.read(), upserted(acknowledged), "the table after the race")
    assert_sound(site)


def kill_writers(site: Site, table_type: str, kills: int, seed: int) -> Counter[str]:
    """Kill upserts at random moments, and count how they ended.

    After each, the table holds all of that upsert or none of it. Several die in a row, so some die while recovering.
    """
    generator, outcomes, step = random.Random(seed), Counter[str](), 0
    kept: list[pa.Table] = []

    def next_batch() -> pa.Table:
        nonlocal step
        step += 1
        return plain_rows([*generator.sample(_SHARED_KEYS, 6), 100 + step], ts=step)

    def write_undisturbed() -> float:
        kept.append(next_batch())
        start = time.monotonic()
        site.write(kept[-1], *creation(table_type))
        return time.monotonic() - start

    while (left := kills - outcomes["killed before commit"] - outcomes["killed after commit"]) > 0:
        seconds = write_undisturbed()
        for _ in range(min(left, generator.randint(1, 5))):
            batch = next_batch()
            was_killed = _write_until(site, batch, generator.uniform(0, seconds))
            found = site.read()
            has_committed = not was_killed or 100 + step in found["id"].to_pylist()
            kept += [batch] * has_committed
            assert_same_rows(found, upserted(kept), f"the table after upsert {step}")
            outcomes[f"killed {'after' if has_committed else 'before'} commit" if was_killed else "finished"] += 1
    write_undisturbed()
    assert_same_rows(site.read(), upserted(kept), "the table at the end")
    assert_sound(site)
    return outcomes


def _write_until(site: Site, rows: pa.Table, seconds: float) -> bool:
    """Return whether the write had to be killed. If not, it must have succeeded."""
    with input_file(rows) as batch, site.start("write", batch) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
        _, errors = process.communicate()
    assert process.returncode in (0, -signal.SIGKILL), errors.decode()
    return process.returncode != 0
