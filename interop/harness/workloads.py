"""Writers that race each other or are killed, checked against the model."""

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
    pending = [instant for instant in site.timeline() if instant["state"] != "completed"]
    assert not pending, f"these instants are pending: {pending}"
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
    generator = random.Random(seed)
    batches: dict[int, pa.Table] = {}
    killed: set[int] = set()
    committed: set[int] = set()

    def upsert(seconds: float | None) -> float:
        """Write a batch that is known by a key of its own, check the table, and return how long the write ran."""
        own_key, start = 100 + len(batches), time.monotonic()
        batches[own_key] = plain_rows([*generator.sample(_SHARED_KEYS, 6), own_key], ts=own_key)
        if seconds is None:
            site.write(batches[own_key], *creation(table_type))
        was_killed = seconds is not None and _write_until(site, batches[own_key], seconds)
        (killed if was_killed else committed).add(own_key)
        elapsed, found = time.monotonic() - start, site.read()
        # A server may finish the last request of a killed writer later, so any of them may show now. Then it must stay.
        committed.update(killed.intersection(found["id"].to_pylist()))
        assert_same_rows(found, upserted(batches[key] for key in sorted(committed)), f"the table after {own_key}")
        return elapsed

    while len(killed) < kills:
        usual_seconds = upsert(None)
        for _ in range(min(kills - len(killed), generator.randint(1, 5))):
            upsert(generator.uniform(0, usual_seconds))
    upsert(None)
    assert_sound(site)
    return Counter(
        f"killed {'after' if key in committed else 'before'} commit" if key in killed else "finished" for key in batches
    )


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
