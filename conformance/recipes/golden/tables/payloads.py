"""Java's built-in payload classes, and the settings that stand for them in version 9."""

from conformance.recipes.golden import client, settings
from conformance.recipes.golden.registry import (
    MOR6,
    MOR8,
    MOR9,
    recipe,
)
from conformance.recipes.golden.table import Table

UNAVAILABLE = "__debezium_unavailable_value"


def send_rows_with_gaps(t: Table, payload: str) -> None:
    """Sends newer and late rows in which some values are null."""
    t.define("id int, name string, price int, ts long, _hoodie_is_deleted boolean", merge=settings.payload(payload))
    t.upsert(*[(n, "base", 30, 200, False) for n in (1, 2, 3, 5, 6)], (4, None, 30, 200, False))
    t.upsert(
        (1, None, 25, 150, False),
        (2, None, 31, 210, False),
        (3, "late", 1, 100, False),
        (4, "late filler", 1, 100, False),
        (5, None, None, 300, True),
        (6, "", 0, 210, False),
    )
    t.upsert((1, "elm", None, 250, False), (2, "fir", None, 220, False))


@recipe(MOR6, MOR8, MOR9)
def partial_update_payload(t: Table) -> None:
    """`PartialUpdateAvroPayload`: by event time, and a null takes the other row's value."""
    send_rows_with_gaps(t, "PartialUpdateAvroPayload")


@recipe(MOR6, MOR9)
def non_defaults_payload(t: Table) -> None:
    """`OverwriteNonDefaultsWithLatestAvroPayload`: by commit time, and a null keeps the stored value."""
    send_rows_with_gaps(t, "OverwriteNonDefaultsWithLatestAvroPayload")


@recipe(MOR6, MOR9)
def debezium_mysql(t: Table) -> None:
    """`MySqlDebeziumAvroPayload`: ordered by binlog file and position as numbers; operation `d` deletes."""
    t.define(
        "id int, name string, _change_operation_type string, _event_bin_file string, _event_pos long, "
        "_event_seq string",
        ordering="_event_seq" if t.target.version < 9 else "_event_bin_file,_event_pos",
        merge=settings.payload("debezium.MySqlDebeziumAvroPayload"),
    )

    def event(key: int, name: str, operation: str, file: int, position: int) -> tuple[object, ...]:
        return (key, name, operation, f"bin.{file:06}", position, f"{file:06}.{position}")

    t.upsert(*[event(n, "base", "c", 7, 950) for n in range(1, 7)])
    t.upsert(
        event(1, "longer position", "u", 7, 1200),
        event(2, "late", "u", 7, 99),
        event(3, "next file", "u", 8, 4),
        event(4, "deleted", "d", 8, 5),
    )
    t.upsert(event(3, "late after log", "u", 7, 2000))
    # Below version 9 Java applies a late delete, where the settings that stand for the class do not.
    if t.target.version == 9:
        t.upsert(event(5, "late delete", "d", 6, 999))


@recipe(MOR6, MOR9)
def debezium_postgres(t: Table) -> None:
    """`PostgresDebeziumAvroPayload`: ordered by LSN; unavailable values are filled; operation `d` deletes."""
    t.define(
        "id int, name string, body string, _change_operation_type string, _event_lsn long",
        ordering="_event_lsn",
        merge=settings.payload("debezium.PostgresDebeziumAvroPayload"),
    )
    t.upsert(*[(n, "base", "long text", "c", 100) for n in range(1, 7)])
    t.upsert(
        (1, "toasted", UNAVAILABLE, "u", 110),
        (2, "late", "late text", "u", 90),
        (3, "nulled", None, "u", 110),
        (4, "deleted", None, "d", 110),
        (6, "logged", "logged text", "u", 110),
    )
    # Below version 9 Java applies a late delete and fills from the base row only, unlike the settings for the class.
    if t.target.version == 9:
        t.upsert((5, "late delete", None, "d", 90), (6, "toasted after log", UNAVAILABLE, "u", 120))


@recipe(MOR6, MOR9)
def dms_payload(t: Table) -> None:
    """`AWSDmsAvroPayload`: by commit time; a row whose `Op` is `D` deletes."""
    t.define("id int, name string, Op string, ts long", merge=settings.payload("AWSDmsAvroPayload"))
    t.upsert(*[(n, "base", "I", 20) for n in range(1, 5)])
    t.upsert((1, "newer", "U", 30), (2, "late", "U", 10), (3, "deleted", "D", 30), (4, "late delete", "D", 10))


@recipe(MOR6, MOR9)
def delete_marker(t: Table) -> None:
    """A column and value of the user's choice mark deletes."""
    t.define(
        "id int, name string, state string, ts long",
        merge=settings.payload("DefaultHoodieRecordPayload"),
        options={"hoodie.payload.delete.field": "state", "hoodie.payload.delete.marker": "gone"},
    )
    t.upsert(*[(n, "base", "here", 20) for n in range(1, 5)])
    t.upsert(
        (1, "newer", "here", 30), (2, "deleted", "gone", 30), (3, "late delete", "gone", 10), (4, "null", None, 30)
    )


@recipe(MOR6, MOR9)
def operation_column(t: Table) -> None:
    """Rows carry `_hoodie_operation`, and those marked as a delete or an update-before are gone."""
    t.define(client.DEFAULT_COLUMNS, partition="city")
    t.sql(
        f"create table {{t}} ({t.columns}) using hudi partitioned by (city) location '{{path}}' tblproperties ("
        "type = 'mor', primaryKey = 'id', preCombineField = 'ts', "
        "hoodie.datasource.write.hive_style_partitioning = 'false')"
    )
    t.options["hoodie.allow.operation.metadata.field"] = "true"
    for ts, operations in ((10, ("I", "I", "I", "I")), (20, ("U", "D", "-U"))):
        rows = [
            {"id": key, "name": f"op {operation}", "ts": ts, "city": "oslo", "_hoodie_operation": operation}
            for key, operation in enumerate(operations)
        ]
        client.begin_upsert(t, *rows).commit()
