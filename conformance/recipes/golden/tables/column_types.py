"""Every column type, in base files and in log blocks."""

from conformance.recipes.golden import client, settings
from conformance.recipes.golden.registry import (
    COW6,
    COW8,
    COW9_BY_1_2,
    MOR6,
    MOR8,
    MOR9,
    MOR9_BY_1_2,
    recipe,
)
from conformance.recipes.golden.table import Table

COLUMNS = (
    "id int, ts long, flag boolean, tiny tinyint, small smallint, big long, ratio float, mass double, "
    "price decimal(9,2), total decimal(18,4), huge decimal(38,10), text string, raw binary, day date, "
    "moment timestamp, tags array<string>, scores map<string,int>, "
    "place struct<name:string,at:struct<x:double,y:double>>, "
    "parts array<struct<n:int,cost:decimal(5,2)>>, grid array<array<int>>, groups map<string,array<date>>"
)
ORDINARY = (
    *(True, 7, 300, 5_000_000_000, 1.5, 2.25, "12.34", "1234.5678", "0.0000000001", "oak", "AJ/p/w==", "2031-03-04"),
    *("2031-03-04T05:06:07.123456Z", ["a", "b"], {"x": 1, "y": None}, {"name": "pier", "at": {"x": 1.0, "y": -2.0}}),
    *([{"n": 1, "cost": "0.50"}, {"n": None}], [[1, 2], [], [3]], {"open": ["2031-01-01"], "shut": []}),
)
LOWEST: tuple[object, ...] = (
    *(False, -128, -32768, -(2**63), "-Infinity", -0.0, "-9999999.99", "-0.0001", "-" + "9" * 28 + "." + "9" * 10),
    *("", "", "1900-01-02", "1969-12-31T23:59:59.999999Z", [], {}, {"name": None, "at": None}, [], [[]], {}),
)
HIGHEST = (
    *(True, 127, 32767, 2**63 - 1, 3.4028235e38, "NaN", "9999999.99", "9" * 14 + ".9999", "9" * 28 + "." + "9" * 10),
    *('å 木 🌲 "\\\n', "AA==", "9999-12-31", "9999-12-30T23:59:59.999999Z", [""], {"": 0}),
)


def write_every_type(t: Table, options: settings.Options | None = None) -> None:
    """Writes each sample row as an insert, and again as an update of another key."""
    t.define(COLUMNS, options=options)
    samples = (ORDINARY, LOWEST, HIGHEST, ())
    t.upsert(*[(n, 1, *samples[n % 4]) for n in range(8)])
    t.upsert(*[(n, 2, *samples[(n + 1) % 4]) for n in range(4)])


@recipe(COW6, MOR6, MOR8, MOR9, COW9_BY_1_2)
def types(t: Table) -> None:
    """Spark's column types with ordinary, extreme and null values."""
    write_every_type(t)


@recipe(MOR9_BY_1_2)
def types_in_parquet_blocks(t: Table) -> None:
    """Spark's column types with ordinary, extreme and null values, in Parquet log blocks."""
    write_every_type(t, settings.PARQUET_LOGS)


@recipe(COW8)
def types_by_row_writer(t: Table) -> None:
    """Spark's column types as its own Parquet writer stores them in a bulk insert."""
    t.define(COLUMNS)
    t.write("bulk_insert", (1, 1, *ORDINARY), (2, 1, *LOWEST), (3, 1, *HIGHEST), (4, 1))


@recipe(MOR9)
def local_timestamps(t: Table) -> None:
    """A timestamp with no zone, in a base file and in a log."""
    t.define("id int, ts long, wall timestamp_ntz")
    t.upsert((1, 1, "2031-03-04T05:06:07.123456"), (2, 1, "1960-01-01T00:00:00"), (3, 1))
    t.upsert((3, 2, "2031-12-31T23:59:59.000001"))


@recipe(MOR8)
def required_columns(t: Table) -> None:
    """Columns, list elements and struct fields that cannot be null."""
    t.define()
    query = "select id, '{0}' as name, {1}L as ts, array(id, 7L) as pair, struct(id as n) as box from range({2})"
    t.write_frame("upsert", t.spark.sql(query.format("old", 1, 3)))
    t.write_frame("upsert", t.spark.sql(query.format("new", 2, 2)))


@recipe(MOR9)
def avro_types(t: Table) -> None:
    """Avro types that Spark never writes: millisecond timestamps, enum, fixed and a decimal in bytes."""
    t.define(client.DEFAULT_COLUMNS, partition="city")
    t.upsert((1, "ash", 1, "oslo"))
    fields = client.DEFAULT_FIELDS | {
        "millis": {"type": "long", "logicalType": "timestamp-millis"},
        "wall": {"type": "long", "logicalType": "local-timestamp-millis"},
        "suit": {"type": "enum", "name": "suit", "symbols": ["HEARTS", "SPADES"]},
        "code": {"type": "fixed", "name": "code", "size": 3},
        "price": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    }
    values = {"ts": 2, "city": "oslo", "millis": 1930367167123, "wall": -1, "suit": "SPADES", "code": b"\x00\x9f\xff"}
    rows = [values | {"id": 1, "price": b"\xf9"}, values | {"id": 2, "price": b"\x01\xe2\x40"}]
    client.begin_upsert(t, *rows, fields=fields).commit()


@recipe(COW6)
def mislabelled_milliseconds(t: Table) -> None:
    """A file labels milliseconds as microseconds. The recipe edits the commit's schema to say milliseconds."""
    t.define("id int, ts long, seen timestamp")
    t.upsert((1, 1, "1970-01-23T08:12:47.167123Z"), (2, 1))
    commit = t.path / ".hoodie" / f"{t.last_commit()}.commit"
    commit.write_text(commit.read_text().replace("timestamp-micros", "timestamp-millis"))
    commit.with_name(f".{commit.name}.crc").unlink(missing_ok=True)
