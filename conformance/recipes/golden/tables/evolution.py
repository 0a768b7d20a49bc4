"""Schemas that change between commits."""

from conformance.recipes.golden.registry import COW6, COW8, COW9_BY_1_2, MOR6, MOR8, MOR9, MOR9_BY_1_2, recipe
from conformance.recipes.golden.settings import WRITE
from conformance.recipes.golden.table import Table

ALLOW_DROP = WRITE + "schema.allow.auto.evolution.column.drop"


@recipe(COW6, MOR6, MOR9, COW9_BY_1_2)
def added_columns(t: Table) -> None:
    """A column and a nested field are added, while one partition keeps its old file."""
    t.define("id int, ts long, box struct<w:int>, city string", partition="city")
    t.upsert((1, 10, {"w": 1}, "oslo"), (2, 10, {"w": 2}, "oslo"), (3, 10, {"w": 3}, "lima"), (4, 10, None, "oslo"))
    t.upsert((1, 20, {"w": 10}, "oslo"))
    t.columns = "id int, ts long, zone string, box struct<w:int,h:int>, city string"
    t.upsert((2, 30, "z9", {"w": 20, "h": 21}, "oslo"))


@recipe(MOR6, COW8, MOR9)
def widened_columns(t: Table) -> None:
    """Int becomes long and double, long becomes double, and float becomes double."""
    t.define("id int, ts long, a int, b int, c long, d float, city string", partition="city")
    t.upsert(*[(n, 10, -n, n, 2**40, 0.1, "lima" if n == 4 else "oslo") for n in range(1, 5)])
    t.upsert((1, 20, 2**31 - 1, 7, 8, 1.1, "oslo"))
    t.columns = "id int, ts long, a long, b double, c double, d double, city string"
    t.upsert((2, 30, 2**40, 0.5, 0.25, 0.1, "oslo"))


@recipe(COW8, MOR9)
def numbers_to_strings(t: Table) -> None:
    """An int, a long and a double column become strings."""
    t.define("id int, ts long, a int, b long, c double, city string", partition="city")
    t.upsert(*[(n, 10, -n, 2**40, 1.5, "lima" if n == 4 else "oslo") for n in range(1, 5)])
    t.upsert((1, 20, 7, 8, 100.0, "oslo"))
    t.columns = "id int, ts long, a string, b string, c string, city string"
    t.upsert((2, 30, "x", "y", "z", "oslo"))


@recipe(COW6, MOR9)
def list_layouts(t: Table) -> None:
    """One base file has two-level lists and another three-level lists with a null element."""
    t.define("id int, ts long, tags array<string>, items array<struct<n:int>>, city string", partition="city")
    t.upsert((1, 10, ["a", "b"], [{"n": 1}, {"n": None}], "oslo"), (2, 10, [], [], "oslo"), (3, 10, None, None, "oslo"))
    hadoop = t.java.context.hadoopConfiguration()
    hadoop.set("parquet.avro.write-old-list-structure", "false")
    try:
        t.upsert((4, 10, ["c", None], [None, {"n": 4}], "lima"), (5, 10, [], None, "lima"))
    finally:
        hadoop.unset("parquet.avro.write-old-list-structure")


@recipe(MOR9_BY_1_2)
def dropped_column(t: Table) -> None:
    """A write leaves a column out and the table's schema loses it, although old files hold it."""
    t.define("id int, name string, note string, ts long")
    t.upsert((1, "ash", "a", 10), (2, "birch", "b", 10))
    t.columns = "id int, name string, ts long"
    t.upsert((1, "alder", 20), options={ALLOW_DROP: "true"})


@recipe(COW6, MOR8, MOR9)
def schema_on_read(t: Table) -> None:
    """Columns match by id: one is renamed, one widened, and one dropped and added again."""
    t.define(
        "id int, name string, qty int, note string, ts long, city string",
        partition="city",
        options={"hoodie.schema.on.read.enable": "true"},
    )
    t.upsert(*[(n, "base", n, "old note", 10, "lima" if n == 4 else "oslo") for n in range(1, 5)])
    t.upsert((1, "logged", 10, "old note", 20, "oslo"))
    t.sql(
        f"set {ALLOW_DROP} = true",
        "alter table {t} rename column name to title",
        "alter table {t} alter column qty type long",
        "alter table {t} drop column note",
        "alter table {t} add columns (note string)",
        f"reset {ALLOW_DROP}",
    )
    t.columns = "id int, title string, qty long, ts long, city string, note string"
    t.upsert((2, "renamed", 2**40, 30, "oslo", "new note"))


@recipe(MOR9_BY_1_2)
def schema_on_read_nested(t: Table) -> None:
    """Columns match by id: a nested field is renamed, a decimal grows and an int becomes a string."""
    t.define(
        "id int, box struct<w:int,h:int>, price decimal(6,2), code int, ts long",
        options={"hoodie.schema.on.read.enable": "true"},
    )
    t.upsert(*[(n, {"w": n, "h": -n}, "1234.56", n, 10) for n in range(1, 4)])
    t.upsert((1, {"w": 10, "h": 11}, "-0.07", 12, 20))
    t.sql(
        "alter table {t} rename column box.w to width",
        "alter table {t} alter column price type decimal(22,4)",
        "alter table {t} alter column code type string",
    )
    t.columns = "id int, box struct<width:int,h:int>, price decimal(22,4), code string, ts long"
    t.upsert((2, {"width": 20, "h": 21}, "123456789012.3456", "x", 30))
