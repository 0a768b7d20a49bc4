"""Column types, and batches whose columns differ from the table's."""

from conformance.recipes.writer import scenario
from conformance.recipes.writer.script import BY_CITY, Script


@scenario("SCHEMA-2 BASE-9", "v6-cow", "v9-mor")
def types(s: Script) -> None:
    """Each type of value, in an insert and in an update."""
    samples = {
        "flag": ("boolean", True),
        "ratio": ("float", "0.1"),
        "mass": ("double", "-Infinity"),
        "price": ("decimal(9,2)", "-0.07"),
        "huge": ("decimal(38,10)", "9" * 28 + ".5"),
        "raw": ("binary", "009fe9ff"),
        "day": ("date", "1969-12-31"),
        "moment": ("timestamp", "2031-03-04T05:06:07.123456Z"),
        "tags": ({"list": "string"}, ["a", "木"]),
        "grid": ({"list": {"list": "int"}}, [[1], []]),
        "scores": ({"map": "int"}, {"x": 1, "y": None}),
        "box": ({"struct": [{"name": "w", "type": "int"}, {"name": "h", "type": "long"}]}, {"w": 1, "h": None}),
    }
    values, nulls = [value for _, value in samples.values()], [None] * len(samples)
    s.create({"id": "int", "ts": "long"} | {name: kind for name, (kind, _) in samples.items()}, partition=[])
    s.upsert((1, 1, *values), (2, 1, *nulls), (3, 1, *nulls))
    s.upsert((2, 2, *values))
    s.reads((1, 1, *values), (2, 2, *values), (3, 1, *nulls))


@scenario("SCHEMA-9 COMMIT-4", "v6-mor", "v9-cow")
def columns_by_name(s: Script) -> None:
    """One batch adds a column in the middle. The next has its columns in another order and lacks two."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    wider = {"id": "int", "zone": "string", "name": "string", "ts": "long", "city": "string"}
    s.upsert((2, "z9", "birch", 10, "lima"), columns=wider)
    s.upsert(("lima", 10, 3), columns={"city": "string", "ts": "long", "id": "int"})
    s.reads((1, None, "ash", 10, "oslo"), (2, "z9", "birch", 10, "lima"), (3, None, None, 10, "lima"), columns=wider)


@scenario("SCHEMA-10", "v9-mor")
def widened_column(s: Script) -> None:
    """An int column is given a value that needs a long."""
    s.create(BY_CITY | {"count": "int"})
    s.upsert((1, "ash", 10, "oslo", -7), (2, "birch", 10, "oslo", 8))
    wider = BY_CITY | {"count": "long"}
    s.upsert((2, "birch", 20, "oslo", 2**40), columns=wider)
    s.reads((1, "ash", 10, "oslo", -7), (2, "birch", 20, "oslo", 2**40), columns=wider)


@scenario("SCHEMA-10 COMMIT-10", "v9-cow")
def incompatible_column(s: Script) -> None:
    """An int column is given a list."""
    s.create(BY_CITY | {"count": "int"})
    s.upsert((1, "ash", 10, "oslo", 7))
    s.upsert((2, "birch", 20, "lima", [1]), columns=BY_CITY | {"count": {"list": "int"}})
    s.refused("invalid_input")
    s.reads((1, "ash", 10, "oslo", 7))
