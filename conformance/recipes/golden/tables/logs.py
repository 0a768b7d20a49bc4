"""The kinds of log block, and the order in which they apply."""

from conformance.recipes.golden import settings
from conformance.recipes.golden.registry import MOR6, MOR8, MOR9, MOR9_BY_1_2, recipe
from conformance.recipes.golden.table import Table


@recipe(MOR6, MOR8)
def parquet_blocks(t: Table) -> None:
    """Parquet data blocks, then an Avro block and a delete block in the same slice."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10), (3, "cedar", 10))
    t.upsert((1, "alder", 20), (2, "beech", 20), options=settings.PARQUET_LOGS)
    t.upsert((2, "box", 30))
    t.delete((3, None, 40))


@recipe(MOR8, MOR9)
def positions(t: Table) -> None:
    """Blocks that name base-file rows by position, followed by a block that does not."""
    t.define(options={"hoodie.write.record.positions": "true"})
    t.upsert(*[(n, "base", 10) for n in range(12)])
    t.upsert((11, "one", 20), (2, "two", 20), (10, "late", 5), (7, "three", 20))
    t.delete((0, None, 30), (7, None, 30))
    t.keep("only", "Data and delete blocks that all name base-file rows by position.")
    t.upsert((2, "by key", 40), (5, "by key", 40), options={"hoodie.write.record.positions": "false"})


@recipe(MOR6, MOR9_BY_1_2)
def many_blocks(t: Table) -> None:
    """One commit writes several blocks to a log file, and another rolls over to more files."""
    tiny_blocks = {"hoodie.logfile.data.block.max.size": "1"}
    t.define()
    t.upsert(*[(n, "base", 10) for n in range(5)])
    t.upsert(*[(n, "blocks", 20) for n in range(4)], options=tiny_blocks)
    t.upsert(*[(n, "files", 30) for n in range(1, 4)], options=tiny_blocks | {"hoodie.logfile.max.size": "1"})


@recipe(MOR6)
def eleven_logs(t: Table) -> None:
    """Log versions pass 9, so ordering them as text gives a stale row."""
    t.define()
    for number in range(12):
        t.upsert((1, f"write {number}", 10))


@recipe(MOR6, MOR9)
def log_compaction(t: Table) -> None:
    """A compacted block stands for earlier blocks, and a later block follows it."""
    t.define()
    t.upsert((1, "ash", 10), (2, "birch", 10), (3, "cedar", 10))
    t.upsert((1, "alder", 20), (2, "beech", 20))
    t.delete((3, None, 30))
    inline = {
        "hoodie.log.compaction.enable": "true",
        "hoodie.log.compaction.inline": "true",
        "hoodie.log.compaction.blocks.threshold": "2",
    }
    t.upsert((1, "aspen", 30), options=inline)
    t.upsert((2, "box", 40))


def merge_single_columns(t: Table, options: settings.Options | None = None) -> None:
    """Updates one column in each of two MERGE INTO statements."""
    t.define("id int, name string, price int, note string, ts long", options=options)
    t.upsert((1, "ash", 10, "a", 10), (2, "birch", 20, "b", 10), (3, "cedar", 30, "c", 10))
    merge = (
        "merge into {{t}} t using (select * from values {rows} as v(id, {column}, ts)) s on t.id = s.id "
        "when matched then update set t.{column} = s.{column}, t.ts = s.ts"
    )
    t.sql(
        merge.format(column="price", rows="(1, 11, 20L), (2, 21, 20L), (3, 31, 5L)"),
        merge.format(column="note", rows="(1, cast(null as string), 30L), (2, 'late', 15L)"),
    )


@recipe(MOR8, MOR9)
def partial_blocks(t: Table) -> None:
    """MERGE INTO writes blocks that hold only some columns. Some rows are late and one sets a null."""
    merge_single_columns(t)


@recipe(MOR9_BY_1_2)
def partial_parquet_blocks(t: Table) -> None:
    """MERGE INTO writes Parquet blocks that hold only some columns."""
    merge_single_columns(t, settings.PARQUET_LOGS)


@recipe(MOR9)
def row_groups(t: Table) -> None:
    """A base file of several row groups, with positions that count across them."""
    t.define("id int, ts int", options={"hoodie.parquet.block.size": "1"})
    t.write("insert", *[(n, 1) for n in range(210)])
    t.upsert((0, 2), (99, 2), (100, 2), (209, 2))
    t.history = 1
