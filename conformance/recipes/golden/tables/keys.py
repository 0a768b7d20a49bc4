"""Key generators, partition paths, indexes, and tables that store fewer columns."""

from conformance.recipes.golden import settings
from conformance.recipes.golden.registry import COW6, COW8, COW9, COW9_BY_1_2, MOR6, MOR8, MOR9, MOR9_BY_1_2, recipe
from conformance.recipes.golden.settings import KEYGEN, WRITE
from conformance.recipes.golden.table import Table

BY_CITY = "id int, name string, ts long, city string"


@recipe(MOR6, MOR9)
def complex_key(t: Table) -> None:
    """A key of two fields, one null or empty in some rows, and two Hive-style partition levels."""
    t.define(
        "id int, tag string, name string, ts long, year int, city string",
        key="id,tag",
        partition="year,city",
        options=settings.HIVE_STYLE | {WRITE + "keygenerator.class": KEYGEN + "ComplexKeyGenerator"},
    )
    t.upsert(
        *[(1, tag, "base", 10, 2031, "oslo") for tag in ("a", "", None, "b:c")], (1, "a", "base", 10, 2032, "lima")
    )
    t.upsert((1, "", "empty", 20, 2031, "oslo"), (1, "a", "plain", 20, 2031, "oslo"))
    t.delete((1, None, None, 30, 2031, "oslo"))


@recipe(COW6, MOR9)
def timestamp_partitions(t: Table) -> None:
    """The timestamp generator makes `yyyy/MM/dd` folders from a column that reads back as stored."""
    generator = {
        WRITE + "keygenerator.class": KEYGEN + "TimestampBasedKeyGenerator",
        "hoodie.keygen.timebased.timestamp.type": "EPOCHMILLISECONDS",
        "hoodie.keygen.timebased.output.dateformat": "yyyy/MM/dd",
        "hoodie.keygen.timebased.timezone": "UTC",
    }
    t.define("id int, name string, ts long, seen long", partition="seen", options=generator)
    t.upsert((1, "ash", 10, 1930367167000), (2, "birch", 10, 1930367168000), (3, "cedar", 10, 1930467167000))
    t.upsert((1, "alder", 20, 1930367169000))


@recipe(MOR8)
def custom_generator(t: Table) -> None:
    """The custom generator, whose partition fields carry a type after a colon."""
    t.define(
        "id int, name string, ts long, city string, floor int",
        partition="city:SIMPLE,floor:SIMPLE",
        options={WRITE + "keygenerator.class": KEYGEN + "CustomKeyGenerator"},
    )
    t.upsert((1, "ash", 10, "oslo", 1), (2, "birch", 10, "lima", 2))
    t.upsert((1, "alder", 20, "oslo", 1))


@recipe(COW8)
def generated_keys(t: Table) -> None:
    """No key field, so Java makes the keys up and equal rows are all kept."""
    t.define(key="", ordering="", merge={})
    t.write("insert", (1, "ash", 10), (1, "ash", 10))
    t.write("insert", (1, "ash", 10), (2, "birch", 10))


@recipe(MOR9)
def escaped_partitions(t: Table) -> None:
    """Hive-style, escaped partition values: slash, space, percent, equals, colon, non-ASCII and null."""
    t.define(BY_CITY, partition="city", options=settings.HIVE_STYLE | {WRITE + "partitionpath.urlencode": "true"})
    cities = ("a/b", "x y", "50%", "p%2Fq", "m=n", "9:30", "R&D+木", None)
    t.upsert(*[(n, "base", 10, city) for n, city in enumerate(cities)])
    t.upsert((0, "slash", 20, "a/b"), (3, "percent", 20, "p%2Fq"), (7, "null", 20, None))


@recipe(COW9_BY_1_2)
def nested_partitions(t: Table) -> None:
    """With escaping off, slashes in one partition value make nested folders."""
    t.define(BY_CITY, partition="city")
    t.upsert((1, "ash", 10, "eu/no/oslo"), (2, "birch", 10, "eu/se/lund"), (3, "cedar", 10, "sa/pe/lima"))


@recipe(COW6, MOR6, MOR9)
def dropped_partition_columns(t: Table) -> None:
    """Partition columns are not in the files, so their values come from the folder names."""
    t.define(
        "id int, name string, ts long, year int, city string",
        partition="year,city",
        options={WRITE + "drop.partition.columns": "true"} | ({} if t.target == MOR6 else settings.HIVE_STYLE),
    )
    # From 1.0, a merge-on-read table that an upsert creates keeps its partition columns.
    t.write("insert", (1, "ash", 10, 2031, "oslo"), (2, "birch", 10, 2031, "oslo"), (3, "cedar", 10, 2032, "lima"))
    t.upsert((1, "alder", 20, 2031, "oslo"))


@recipe(COW9)
def dropped_date_partition(t: Table) -> None:
    """A date and an escaped string come from the folder names, and the default partition gives null."""
    dropped = {WRITE + "drop.partition.columns": "true", WRITE + "partitionpath.urlencode": "true"}
    t.define("id int, ts long, day date, city string", partition="day,city", options=settings.HIVE_STYLE | dropped)
    t.upsert((1, 10, "2031-03-04", "a/b"), (2, 10, "2031-03-05", None))


@recipe(COW6, COW9, MOR9)
def no_meta_fields(t: Table) -> None:
    """The meta columns are not filled in, so keys come from the key field."""
    t.define(BY_CITY, partition="city", options={"hoodie.populate.meta.fields": "false"})
    t.write("bulk_insert" if t.target == COW9 else "upsert", (1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"))
    t.upsert((1, "alder", 20, "oslo"), (2, "late", 5, "oslo"))


@recipe(MOR6, MOR9_BY_1_2)
def global_index(t: Table) -> None:
    """A row moves to another partition and comes home, with no compaction between."""
    moving = {"hoodie.index.type": "GLOBAL_SIMPLE", "hoodie.simple.index.update.partition.path": "true"}
    t.define(BY_CITY, partition="city", options=moving)
    t.upsert((1, "home", 1, "north"), (2, "stays", 1, "north"))
    t.upsert((1, "away", 2, "south"))
    t.upsert((1, "home again", 3, "north"))


@recipe(MOR6, MOR9_BY_1_2)
def buckets(t: Table) -> None:
    """The bucket index sends new keys to logs, so logs hold keys that no base file has."""
    t.define(options=settings.BUCKETS)
    t.upsert((1, "ash", 10), (2, "birch", 10))
    t.upsert((1, "alder", 20), (3, "cedar", 20), (4, "date", 20), (5, "elm", 20))
    t.delete((3, None, 30), (9, None, 30))


@recipe(COW6, COW9)
def complex_key_of_one_field(t: Table) -> None:
    """The complex generator with one key field: 0.15.0 spells a key `7` and 1.1.1 spells it `id:7`."""
    t.define(BY_CITY, partition="city", options={WRITE + "keygenerator.class": KEYGEN + "ComplexKeyGenerator"})
    t.upsert((7, "ash", 10, "oslo"), (8, "birch", 10, "oslo"))
