"""Record keys and partition paths."""

from conformance.recipes.writer import scenario
from conformance.recipes.writer.script import Script

DEFAULT = "__HIVE_DEFAULT_PARTITION__"


@scenario("KEY-1 KEY-5 LAYOUT-2", "v9-cow")
def composite_key(s: Script) -> None:
    """Two key fields with null and empty values, and two Hive-style partition levels."""
    columns = {"id": "int", "tag": "string", "ts": "long", "year": "int", "city": "string"}
    s.create(columns, key=["tag", "id"], partition=["year", "city"], hive_style=True)
    s.upsert((1, "a,b:c", 1, 2031, "oslo"), (2, "", 1, 2031, None), (3, None, 1, 2031, ""))
    s.has_keys(
        ("tag:a,b:c,id:1", "year=2031/city=oslo"),
        ("tag:__empty__,id:2", f"year=2031/city={DEFAULT}"),
        ("tag:__null__,id:3", f"year=2031/city={DEFAULT}"),
    )


@scenario("KEY-2", "v9-cow")
def key_texts(s: Script) -> None:
    """The text of each type of value in a key."""
    values = {
        "n": ("long", -7, "-7"),
        "b": ("boolean", True, "true"),
        "day": ("date", "2023-10-01", "2023-10-01"),
        "at": ("timestamp", "2031-03-04T05:06:07Z", "1930367167000000"),
        "price": ("decimal(9,2)", "12.5", "12.50"),
        "small": ("double", "2", "2.0"),
        "large": ("double", "10000000", "1.0E7"),
    }
    s.create({name: kind for name, (kind, _, _) in values.items()}, key=list(values), ordering=["n"], partition=[])
    s.upsert([value for _, value, _ in values.values()])
    s.has_keys((",".join(f"{name}:{text}" for name, (_, _, text) in values.items()), ""))


@scenario("BASE-7 BASE-8", "v9-cow")
def keys_beyond_ascii(s: Script) -> None:
    """Keys whose last bytes are negative in the filter's hash, and whose UTF-16 order is not their byte order."""
    s.create({"id": "string", "ts": "long"}, partition=[])
    rows = [(key, 1) for key in ("é", "abcé", "TXN-001", "\ufffd", "\U0001f332")]
    s.upsert(*rows)
    s.reads(*rows)


@scenario("KEY-3 COMMIT-10", "v9-cow", "v6-mor")
def null_key(s: Script) -> None:
    """One row of a batch has a null key, so none of the batch is written."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    s.upsert((1, "alder", 20, "oslo"), (None, "no key", 20, "oslo"))
    s.refused("invalid_input")
    s.reads((1, "ash", 10, "oslo"))


@scenario("KEY-3 COMMIT-10", "v9-mor")
def key_column_missing(s: Script) -> None:
    """A batch lacks the key column."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    s.upsert(("no key", 20, "oslo"), columns={"name": "string", "ts": "long", "city": "string"})
    s.refused("invalid_input")
    s.reads((1, "ash", 10, "oslo"))


@scenario("KEY-4", "v6-cow-complex-key-of-one-field", "v9-cow-complex-key-of-one-field")
def stored_key_spelling(s: Script) -> None:
    """The complex generator has one field, and new keys are spelled as the stored ones are."""
    s.upsert((7, "alder", 20, "oslo"), (9, "cedar", 20, "oslo"))
    prefix = "id:" if s.version == 9 else ""
    s.has_keys(*[(f"{prefix}{key}", "oslo") for key in (7, 8, 9)])


@scenario("KEY-5 KEY-6", "v9-cow")
def encoded_partitions(s: Script) -> None:
    """Only some characters of a partition value are encoded."""
    folders = {"a/b": "a%2Fb", "50% R&D": "50%25 R&D", "{m=n}": "%7Bm%3Dn}", "9:30+木": "9%3A30+木"}
    s.create(hive_style=True, url_encode=True)
    s.upsert(*[(n, "base", 10, city) for n, city in enumerate(folders)])
    s.upsert(*[(n, "again", 20, city) for n, city in enumerate(folders)])
    s.has_keys(*[(str(n), f"city={folder}") for n, folder in enumerate(folders.values())])


@scenario("KEY-5 LAYOUT-2", "v8-cow")
def plain_partitions(s: Script) -> None:
    """Without encoding, a percent sign stays and a slash makes a level of folders."""
    s.create()
    s.upsert((1, "ash", 10, "eu/oslo"), (2, "birch", 10, "p%2Fq/x"))
    s.has_keys(("1", "eu/oslo"), ("2", "p%2Fq/x"))


def refuse_partition(s: Script, city: str) -> None:
    """Writes one good row, and then one with this partition value."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    s.upsert((2, "astray", 10, city))
    s.refused("invalid_input")
    s.reads((1, "ash", 10, "oslo"))


@scenario("KEY-7", "v9-cow")
def partition_outside_table(s: Script) -> None:
    """A partition value leads out of the table."""
    refuse_partition(s, "../outside")


@scenario("KEY-7", "v9-cow")
def partition_inside_metadata(s: Script) -> None:
    """A partition value leads into `.hoodie`."""
    refuse_partition(s, ".hoodie/inside")


@scenario("KEY-8", "v9-mor-timestamp-partitions")
def timestamp_generator(s: Script) -> None:
    """The table's partitions are days, made from a column of milliseconds."""
    s.columns = {"id": "int", "name": "string", "ts": "long", "seen": "long"}
    s.upsert((2, "beech", 30, 1930367168000), (4, "date", 30, 1930567167000))
    s.may_be_unsupported()
    s.has_keys(("1", "2031/03/04"), ("2", "2031/03/04"), ("3", "2031/03/05"), ("4", "2031/03/06"))
