"""Writes that fail, and writes that complete out of order."""

from conformance.recipes.golden import client, settings
from conformance.recipes.golden.registry import (
    COW6,
    COW8,
    COW9,
    MOR6,
    MOR8,
    MOR9,
    recipe,
)
from conformance.recipes.golden.table import Table


def row(key: int, name: str, ts: int, city: str = "oslo") -> dict[str, object]:
    """A row for Java's write client."""
    return {"id": key, "name": name, "ts": ts, "city": city}


@recipe(COW6, MOR6, COW8, MOR9)
def failed_write(t: Table) -> None:
    """A write never committed, and the next write rolled it back."""
    t.define(client.DEFAULT_COLUMNS, partition="city")
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"))
    t.upsert((2, "beech", 20, "oslo"))
    client.begin_upsert(t, row(1, "never committed", 90), row(3, "never committed", 90, "lima")).abandon()
    t.keep("left", "A write never committed. Its files and markers are still there.")
    t.upsert((2, "box", 30, "oslo"))


@recipe(MOR6)
def rollback_archived(t: Table) -> None:
    """A rolled-back block is older than the active timeline, so only its rollback block cancels it."""
    t.define(client.DEFAULT_COLUMNS, partition="city")
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"))
    client.begin_upsert(t, row(1, "never committed", 90)).abandon()
    for ts in (20, 30, 40):
        t.upsert((2, f"at {ts}", ts, "oslo"), options=settings.ARCHIVE)
    t.history = 2


@recipe(MOR6, COW9)
def slow_write(t: Table) -> None:
    """A write starts first and completes after a later write to another partition."""
    t.define(client.DEFAULT_COLUMNS, partition="city", options=settings.OPTIMISTIC)
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "lima"))
    slow = client.begin_upsert(t, row(1, "slow", 20))
    t.upsert((2, "quick", 20, "lima"))
    t.keep("pending", "A write is still pending although a later one has completed.")
    slow.commit()


@recipe(MOR8, MOR9)
def write_across_compaction(t: Table) -> None:
    """A log completes after a compaction that began later, so it belongs to the newer slice."""
    t.define(client.DEFAULT_COLUMNS, partition="city", options=settings.NON_BLOCKING)
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "oslo"))
    slow = client.begin_upsert(t, row(1, "slow", 20))
    t.upsert((3, "quick", 20, "oslo"))
    client.compact(t)
    slow.commit()
    t.history = 1


@recipe(MOR9)
def logs_out_of_order(t: Table) -> None:
    """Two logs of one slice tie on the ordering value, and complete in the reverse of their order."""
    t.define(client.DEFAULT_COLUMNS, partition="city", options=settings.NON_BLOCKING)
    t.upsert((1, "ash", 10, "oslo"), (3, "cedar", 10, "oslo"))
    slow = client.begin_upsert(t, row(1, "started first", 20), row(3, "slow", 20))
    t.upsert((1, "started second", 20, "oslo"))
    slow.commit()


@recipe(MOR9)
def late_log_archived(t: Table) -> None:
    """Only the archive knows that a log completed after the compaction that its name sorts before."""
    write_across_compaction(t)
    for ts in (30, 40, 50):
        t.upsert((2, f"at {ts}", ts, "lima"), options=settings.ARCHIVE)
    t.history = 2


@recipe(MOR9)
def shared_file_id(t: Table) -> None:
    """Non-blocking writers give the same file id to a bucket of each partition. No group has a base file."""
    t.define(client.DEFAULT_COLUMNS, partition="city", options=settings.NON_BLOCKING)
    t.upsert((1, "ash", 10, "oslo"), (1, "birch", 10, "lima"))
    t.upsert((1, "alder", 20, "oslo"))
