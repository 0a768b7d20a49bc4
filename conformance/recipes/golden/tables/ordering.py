"""Event-time and commit-time merging, with each type of ordering value."""

from conformance.recipes.golden import settings
from conformance.recipes.golden.registry import COW9_BY_1_2, MOR6, MOR8, MOR9, MOR9_BY_1_2, recipe
from conformance.recipes.golden.table import Table

FLAGGED = "id int, name string, ts {}, _hoodie_is_deleted boolean"


def contest(t: Table, low: object, middle: object, high: object) -> None:
    """Sends newer, tied and late rows and deletes against base rows, and then against log rows."""
    t.upsert(*[(n, "base", middle, False) for n in range(1, 11)])
    t.upsert(
        (1, "newer", high, False),
        (2, "tie", middle, False),
        (3, "late", low, False),
        (4, "newer delete", high, True),
        (5, "late delete", low, True),
        (6, "tied delete", middle, True),
        *[(n, "logged", high, False) for n in (7, 8, 9)],
    )
    t.upsert(
        (7, "late after log", middle, False),
        (8, "late delete after log", middle, True),
        (9, "tie after log", high, False),
    )


def contest_and_return(t: Table) -> None:
    """Adds a delete by key, and rows that arrive after their deletes."""
    contest(t, 10, 20, 30)
    t.delete((1, None, 0, False))
    t.upsert((1, "after a delete by key", 25, False), (4, "older than its delete", 25, False), (6, "back", 40, False))


@recipe(MOR6, MOR8, MOR9, COW9_BY_1_2)
def event_time(t: Table) -> None:
    """The higher ordering value wins and a tie goes to the later write, for rows and for deletes."""
    t.define(FLAGGED.format("long"))
    contest_and_return(t)


@recipe(MOR6, MOR8, MOR9_BY_1_2)
def commit_time(t: Table) -> None:
    """The later write wins, although the table names an ordering field."""
    t.define(FLAGGED.format("long"), merge=settings.commit_time(t.target))
    contest_and_return(t)


@recipe(MOR6)
def event_time_payload(t: Table) -> None:
    """`EventTimeAvroPayload` means event-time merging."""
    t.define(FLAGGED.format("long"), merge=settings.payload("EventTimeAvroPayload"))
    contest(t, 10, 20, 30)


@recipe(MOR9)
def no_ordering_field(t: Table) -> None:
    """With no ordering field the later write wins."""
    t.define(FLAGGED.format("long"), ordering="", merge={})
    contest(t, 10, 20, 30)


@recipe(MOR6, MOR9)
def order_by_string(t: Table) -> None:
    """String ordering values compare as text, so "9" is above "10"."""
    t.define(FLAGGED.format("string"))
    contest(t, "10", "9", "a")


@recipe(MOR6, MOR9)
def order_by_decimal(t: Table) -> None:
    """Decimal ordering values, which a delete block stores at another scale."""
    t.define(FLAGGED.format("decimal(10,3)"))
    contest(t, "-1.500", "9.990", "10.001")


@recipe(MOR6, MOR9)
def order_by_timestamp(t: Table) -> None:
    """Timestamp ordering values one microsecond apart."""
    t.define(FLAGGED.format("timestamp"))
    contest(t, "2031-03-04T05:06:07.000001Z", "2031-03-04T05:06:07.000002Z", "2031-03-04T05:06:07.000003Z")


@recipe(MOR6, MOR9_BY_1_2)
def order_by_date(t: Table) -> None:
    """Date ordering values."""
    t.define(FLAGGED.format("date"))
    t.upsert(*[(n, "base", "2031-03-04", False) for n in range(1, 5)])
    t.upsert((1, "newer", "2031-03-05", False), (2, "tie", "2031-03-04", False), (3, "late", "1969-12-31", False))
    # 1.1.1 and 1.2.0 cannot log a delete that has a date, and no release reads a late one as the spec says.
    if t.target.version == 6:
        t.upsert((4, "newer delete", "2031-03-05", True))


@recipe(MOR8)
def order_by_double(t: Table) -> None:
    """Floating-point ordering values."""
    t.define(FLAGGED.format("double"))
    contest(t, -2.5, -1.5, 0.25)


@recipe(MOR9)
def order_by_int_zero(t: Table) -> None:
    """A delete whose ordering value is the int 0 always applies."""
    t.define(FLAGGED.format("int"))
    contest(t, 0, 20, 30)


@recipe(MOR9)
def order_by_long_zero(t: Table) -> None:
    """A delete whose ordering value is the long 0 is an ordinary late delete."""
    t.define(FLAGGED.format("long"))
    contest(t, 0, 20, 30)


@recipe(MOR9_BY_1_2)
def order_by_nested_field(t: Table) -> None:
    """The ordering field is inside a struct."""
    t.define(FLAGGED.format("struct<seq:long>"), ordering="ts.seq")
    contest(t, {"seq": 10}, {"seq": 20}, {"seq": 30})


@recipe(MOR9)
def order_by_two_fields(t: Table) -> None:
    """Two ordering fields compare in turn, for rows and for deletes."""
    t.define("id int, name string, file string, pos long, _hoodie_is_deleted boolean", ordering="file,pos")
    t.upsert(*[(n, "base", "b", 20, False) for n in range(1, 8)])
    t.upsert(
        (1, "first is higher", "c", 1, False),
        (2, "second is higher", "b", 21, False),
        (3, "second is lower", "b", 19, False),
        (4, "first is lower", "a", 99, False),
        (5, "newer delete", "b", 21, True),
        (6, "late delete", "b", 19, True),
        (7, "tie", "b", 20, False),
    )
    t.upsert((1, "late after log", "b", 99, False), (2, "late delete after log", "b", 20, True))
