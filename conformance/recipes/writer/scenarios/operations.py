"""The operations, on new tables."""

from conformance.recipes.writer import scenario
from conformance.recipes.writer.script import BY_CITY, Columns, Script

NEW_TABLE = "PROP-8 PROP-9 PROP-11 TIME-13 TIME-14 LAYOUT-2 LAYOUT-6 LAYOUT-14 BASE-5 BASE-7 BASE-8 BASE-9 "
COMMITS = "COMMIT-1 COMMIT-2 COMMIT-3 COMMIT-4 COMMIT-5 "
FLAGGED: Columns = BY_CITY | {"_hoodie_is_deleted": "boolean"}


def insert_update_delete(s: Script) -> None:
    """Three commits, of which the second both updates and inserts."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"), (3, "cedar", 10, "oslo"), (4, "date", 10, "lima"))
    s.upsert((2, "beech", 20, "oslo"), (5, "elm", 20, "oslo"), (4, "in another city", 20, "pune"))
    s.delete((3, "oslo"))
    s.reads(
        (1, "ash", 10, "oslo"),
        (2, "beech", 20, "oslo"),
        (4, "date", 10, "lima"),
        (4, "in another city", 20, "pune"),
        (5, "elm", 20, "oslo"),
    )


@scenario(NEW_TABLE + COMMITS + "BASE-6", "v6-cow", "v8-cow", "v9-cow")
def rewrites(s: Script) -> None:
    """Inserts, updates and a delete on a new copy-on-write table."""
    insert_update_delete(s)


@scenario(NEW_TABLE + COMMITS + "LOG-15 LOG-16 COMMIT-6 MERGE-15", "v6-mor", "v8-mor", "v9-mor")
def logs(s: Script) -> None:
    """Inserts, updates and a delete on a new merge-on-read table."""
    insert_update_delete(s)


@scenario("LOG-14 COMMIT-5", "v9-mor")
def scattered_updates(s: Script) -> None:
    """Updates and deletes arrive in another order than the base file's, so any positions need sorting."""
    s.create()
    s.write("bulk_insert", *[(n, "base", 10, "oslo") for n in (7, 12, 3, 10, 1, 9)])
    s.upsert((9, "nine", 20, "oslo"), (12, "twelve", 20, "oslo"), (1, "one", 20, "oslo"))
    s.delete((10, "oslo"), (7, "oslo"))
    s.reads((9, "nine", 20, "oslo"), (12, "twelve", 20, "oslo"), (1, "one", 20, "oslo"), (3, "base", 10, "oslo"))


@scenario("MERGE-14 MERGE-15", "v6-mor", "v9-cow", "v9-mor")
def event_time(s: Script) -> None:
    """The higher ordering value wins within a batch and against stored rows, for deletes too."""
    s.create(FLAGGED)
    s.upsert(*[(n, "base", 20, "oslo", False) for n in range(1, 6)], (9, "never there", 20, "oslo", True))
    s.upsert(
        (1, "highest", 40, "oslo", False),
        (1, "lower", 30, "oslo", False),
        (2, "late", 10, "oslo", False),
        (3, "late delete", 10, "oslo", True),
        (4, "delete", 30, "oslo", True),
        (5, "tie", 20, "oslo", False),
        (6, "born", 1, "oslo", False),
        (6, "and deleted", 2, "oslo", True),
    )
    kept = [(1, "highest", 40), (2, "base", 20), (3, "base", 20), (5, "tie", 20)]
    s.reads(*[(*row, "oslo", False) for row in kept])


@scenario("MERGE-14", "v9-cow")
def ties_in_a_batch(s: Script) -> None:
    """Of rows with one key and equal ordering values, the last in the batch wins."""
    s.create()
    s.upsert(*[(n % 2, f"row {n}", 10, "oslo") for n in range(10)])
    s.reads((0, "row 8", 10, "oslo"), (1, "row 9", 10, "oslo"))


@scenario("MERGE-14 PROP-11", "v6-cow", "v8-mor", "v9-cow")
def commit_time(s: Script) -> None:
    """Under commit time a late row wins."""
    s.create(merge="commit_time")
    s.upsert((1, "ash", 20, "oslo"))
    s.upsert((1, "late", 10, "oslo"))
    s.reads((1, "late", 10, "oslo"))


@scenario("COMMIT-1 COMMIT-7", "v6-cow", "v9-mor")
def overwrite(s: Script) -> None:
    """One partition is overwritten and another is deleted."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "lima"), (3, "cedar", 10, "pune"))
    s.write("overwrite", (4, "date", 5, "oslo"))
    s.write("delete_partition", partitions=["lima"])
    s.reads((3, "cedar", 10, "pune"), (4, "date", 5, "oslo"))


@scenario("COMMIT-1 COMMIT-7", "v8-cow")
def overwrite_table(s: Script) -> None:
    """The table is overwritten with rows for one of its two partitions."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "lima"))
    s.write("overwrite_table", (1, "alder", 5, "oslo"))
    s.reads((1, "alder", 5, "oslo"))


@scenario("BASE-6 LOG-16", "v6-mor", "v9-mor")
def compaction(s: Script) -> None:
    """A compaction carries rows over with their commit times, and a later log joins the new slice."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"), (2, "birch", 10, "oslo"))
    s.upsert((1, "alder", 20, "oslo"))
    s.write("compact")
    s.upsert((2, "beech", 30, "oslo"))
    s.reads((1, "alder", 20, "oslo"), (2, "beech", 30, "oslo"))


@scenario("COMMIT-8 COMMIT-10", "v6-mor", "v9-cow", "v9-mor")
def unfinished_write(s: Script) -> None:
    """A write stops just before it would commit. Its files have markers, and its rows do not show."""
    s.create()
    s.upsert((1, "ash", 10, "oslo"))
    s.write("upsert", (1, "never committed", 20, "oslo"), (2, "never committed", 20, "lima"), commit=False)
    s.reads((1, "ash", 10, "oslo"))
