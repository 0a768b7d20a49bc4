"""Plain tables of every version, and settings that change what is on storage."""

from conformance.recipes.golden import client, settings
from conformance.recipes.golden.registry import (
    COW6,
    COW8,
    COW9,
    COW9_BY_1_2,
    MOR6,
    MOR6_BY_1_1,
    MOR8,
    MOR9,
    recipe,
)
from conformance.recipes.golden.table import Table


def three_commits(t: Table, options: settings.Options | None = None) -> None:
    """Inserts four rows in two partitions, updates one in each, and deletes one."""
    t.define("id int, name string, ts long, city string", partition="city", options=options)
    t.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "oslo"), (4, "date", 10, "lima"))
    t.upsert((2, "beech", 20, "oslo"), (4, "dogwood", 20, "lima"))
    t.delete((3, None, 30, "oslo"))


@recipe(COW6, MOR6, COW8, MOR8, COW9, MOR9)
def basic(t: Table) -> None:
    """An insert, an update and a delete, in two partitions."""
    three_commits(t)


@recipe(COW6, MOR6)
def downgraded(t: Table) -> None:
    """Version 5, made by Java's downgrade. With logs, that leaves a compaction unfinished."""
    three_commits(t, settings.HIVE_STYLE)
    client.downgrade_to_version_5(t)


@recipe(MOR6_BY_1_1)
def upgraded(t: Table) -> None:
    """Upgraded from version 6 to 9 by a write, with logs from before and after."""
    three_commits(t)
    t.keep("not-yet", "Version 6 as release 1.1.1 writes it.")
    t.options |= {"hoodie.write.auto.upgrade": "true", "hoodie.write.table.version": "9"}
    t.upsert((1, "alder", 40, "oslo"), (4, "late", 5, "lima"))
    t.history = 2


@recipe(MOR6, COW9)
def no_commits(t: Table) -> None:
    """Created in SQL and never written: the schema comes from the table's properties."""
    t.define()
    t.sql(
        "create table {t} (id int, name string, ts long) using hudi location '{path}' "
        f"tblproperties (type = '{t.target.kind}', primaryKey = 'id', preCombineField = 'ts')"
    )
    if t.target.version >= 8:
        # Java cannot open the table without this folder, and git keeps no empty one.
        (t.path / ".hoodie/timeline/.keep").touch()


@recipe(COW9_BY_1_2, MOR8)
def emptied(t: Table) -> None:
    """Every row is deleted, which leaves a base file with no rows."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.delete((1, None, 20), (2, None, 20))
    if t.target.kind == "mor":
        client.compact(t)


@recipe(COW8, MOR9)
def repeated_keys(t: Table) -> None:
    """Inserts put one key twice in a base file and again in another file group."""
    t.define(options={"hoodie.parquet.small.file.limit": "0", "hoodie.combine.before.insert": "false"})
    t.write("bulk_insert", (1, "first", 10), (1, "second", 11), (2, "birch", 10))
    t.write("insert", (1, "third", 12))
    t.upsert((2, "beech", 20))


@recipe(COW6, MOR9)
def metadata_table(t: Table) -> None:
    """Has a metadata table, whose files under `.hoodie` are no part of the data."""
    three_commits(t, {"hoodie.metadata.enable": "true", "hoodie.metadata.index.column.stats.enable": "false"})


@recipe(COW9_BY_1_2)
def codecs(t: Table) -> None:
    """One base file for each of the codecs gzip, snappy and zstd, and one with none."""
    t.define(options={"hoodie.parquet.small.file.limit": "0"})
    for number, codec in enumerate(("gzip", "snappy", "zstd", "uncompressed")):
        t.upsert((number, codec, 10), options={"hoodie.parquet.compression.codec": codec})


@recipe(COW6, COW9, MOR8)
def change_files(t: Table) -> None:
    """Change data capture is on, so `.cdc` files lie beside the data."""
    three_commits(t, {"hoodie.table.cdc.enabled": "true"})
    if t.target.kind == "mor":
        client.compact(t)
