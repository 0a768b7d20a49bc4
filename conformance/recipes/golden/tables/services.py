"""Compaction, replace commits, cleaning, archiving, savepoints and restores."""

from conformance.recipes.golden import client, settings
from conformance.recipes.golden.registry import (
    COW6,
    COW8,
    COW9,
    COW9_BY_1_2,
    MOR6,
    MOR8,
    MOR9,
    MOR9_BY_1_2,
    recipe,
)
from conformance.recipes.golden.settings import WRITE
from conformance.recipes.golden.table import Table

BY_CITY = "id int, name string, ts long, city string"


@recipe(MOR6, MOR8, MOR9)
def compaction(t: Table) -> None:
    """A compaction that completed after a later write, and one more log after it."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10), (3, "cedar", 10))
    t.upsert((1, "before the plan", 20))
    instant = client.plan_compaction(t)
    t.upsert((2, "after the plan", 30))
    if t.target != MOR8:
        t.keep("planned", "A compaction is planned, with logs on both sides of the plan.")
    client.run_compaction(t, instant)
    t.upsert((3, "after the run", 40))


@recipe(MOR6, MOR9_BY_1_2)
def compaction_unfinished(t: Table) -> None:
    """A compaction wrote its base file and never committed."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.upsert((1, "before the plan", 20))
    instant = client.plan_compaction(t)
    t.upsert((2, "after the plan", 30))
    client.run_compaction(t, instant, commit=False)


@recipe(COW6, MOR8, COW9_BY_1_2)
def clustering(t: Table) -> None:
    """Clustering replaced two file groups, whose files remain, and a write followed."""
    t.define(options={"hoodie.parquet.small.file.limit": "0", "hoodie.clustering.inline.max.commits": "1"})
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.upsert((3, "cedar", 10))
    t.upsert((1, "alder", 20))
    with client.services(t) as services:
        instant = services.scheduleClustering(t.java.hudi.common.util.Option.empty()).get()
        if t.target != MOR8:
            t.keep("planned", "Clustering is planned and has replaced nothing yet.")
        services.cluster(instant, True)
    t.upsert((3, "cherry", 30))


@recipe(COW6, COW8, MOR9)
def overwrite(t: Table) -> None:
    """One partition is overwritten and another is deleted. The replaced files remain."""
    t.define(BY_CITY, partition="city")
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "lima"), (3, "cedar", 10, "pune"))
    t.write("insert_overwrite", (4, "date", 20, "oslo"))
    t.write("delete_partition", options={WRITE + "partitions.to.delete": "lima"})
    t.upsert((4, "dogwood", 30, "oslo"))


@recipe(MOR9_BY_1_2)
def overwrite_table(t: Table) -> None:
    """The whole table is overwritten with rows for one partition."""
    t.define(BY_CITY, partition="city")
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "lima"))
    t.upsert((2, "beech", 20, "lima"))
    t.write("insert_overwrite_table", (3, "cedar", 5, "oslo"))


@recipe(COW6, COW9)
def cleaned(t: Table) -> None:
    """The cleaner has removed the oldest base files."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.upsert((1, "alder", 20))
    t.upsert((1, "aspen", 30))
    t.upsert((2, "beech", 40), options=settings.CLEAN)
    t.history = 2


@recipe(COW6, MOR6, MOR8, MOR9_BY_1_2)
def archived(t: Table) -> None:
    """Live files were written by commits that have left the active timeline."""
    t.define(BY_CITY, partition="city")
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "lima"))
    t.upsert((1, "alder", 20, "oslo"))
    if t.target.kind == "mor":
        client.compact(t)
    t.upsert((2, "beech", 30, "oslo"))
    t.upsert((3, "cherry", 40, "lima"))
    t.upsert((3, "cypress", 50, "lima"), options=settings.ARCHIVE)
    t.history = 2


@recipe(COW6, MOR6, MOR9)
def restore(t: Table) -> None:
    """Restored to a savepoint, which undid two commits, and then written again."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.upsert((1, "saved", 20))
    saved = t.last_commit()
    with client.services(t) as services:
        services.savepoint(saved, "golden", "before the mistakes")
    t.upsert((1, "undone", 30))
    t.delete((2, None, 40))
    if t.target == MOR9:
        t.keep("savepoint", "A savepoint shares its time with a commit.")
    with client.services(t) as services:
        services.restoreToSavepoint(saved)
    t.upsert((2, "after the restore", 25))


@recipe(COW9)
def restore_to_oldest(t: Table) -> None:
    """Archiving stopped at a savepoint, and a restore left that commit alone on the active timeline."""
    t.define(BY_CITY, partition="city")
    t.upsert((1, "archived", 10, "oslo"))
    t.upsert((2, "saved", 20, "lima"))
    saved = t.last_commit()
    with client.services(t) as services:
        services.savepoint(saved, "golden", "before the mistakes")
    for ts in (30, 40):
        t.upsert((2, "undone", ts, "lima"), options=settings.ARCHIVE)
    with client.services(t) as services:
        services.restoreToSavepoint(saved)
    t.history = 1
