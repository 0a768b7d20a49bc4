"""Merge rules and schemas that are missing, unknown or at odds with the files."""

from dataclasses import replace

from conformance.recipes.invalid import fault
from conformance.recipes.invalid.frames import encode_block
from conformance.recipes.invalid.specimen import INCONSISTENT, UNSUPPORTED, Specimen

PAYLOAD, MODE, STRATEGY = (
    "hoodie.compaction.payload.class",
    "hoodie.record.merge.mode",
    "hoodie.record.merge.strategy.id",
)


def retype(t: Specimen, old: str, new: str) -> None:
    """Changes a type in the schema of the newest commit."""
    with t.editing(t.sound.commits[-1]) as metadata:
        metadata["extraMetadata"]["schema"] = metadata["extraMetadata"]["schema"].replace(f'"{old}"', f'"{new}"', 1)


@fault("MERGE-1", "v8-mor-commit-time")
def strategy_without_mode(t: Specimen) -> None:
    """With no merge mode, the strategy id says commit time and the payload class says event time."""
    t.set_property(MODE, None)
    t.set_property(PAYLOAD, "org.apache.hudi.common.model.DefaultHoodieRecordPayload")
    t.reads()


@fault("MERGE-2", "v6-mor-event-time-payload")
def no_merge_rule(t: Specimen) -> None:
    """The table names an ordering field, but neither a payload class nor a strategy."""
    t.set_property(PAYLOAD, None)
    t.set_property("hoodie.compaction.record.merger.strategy", None)
    t.reads()


@fault("MERGE-3", "v6-mor-basic")
def custom_payload(t: Specimen) -> None:
    """The payload class is one that nobody has."""
    t.set_property(PAYLOAD, "com.example.UnheardOfPayload")
    t.fails(UNSUPPORTED)


@fault("MERGE-3", "v9-mor-basic")
def custom_merger(t: Specimen) -> None:
    """The merge mode is custom, with a strategy that nobody has."""
    t.set_property(MODE, "CUSTOM")
    t.set_property(STRATEGY, "0b1f6c1e-52d7-4a0c-9d55-3f6a8f1f7e21")
    t.fails(UNSUPPORTED)


@fault("MERGE-6", "v9-mor-order-by-long-zero")
def flagged_row_in_data_block(t: Specimen) -> None:
    """The row with id 9 has `_hoodie_is_deleted` set, in a data block where Spark would write a delete block."""
    log = t.sound.logs[-1]
    rows, deletes = t.sound.blocks(log)
    assert rows.keys()[-1] == "9"
    t.files[log.path] = encode_block(replace(rows, content=rows.content[:-1] + b"\x01")) + encode_block(deletes)
    t.reads_without(9)


@fault("MERGE-6", "v9-mor-basic")
def marked_row_in_data_block(t: Specimen) -> None:
    """The table's delete marker is the name that the row with id 2 has in a data block."""
    t.set_property("hoodie.record.merge.property.hoodie.payload.delete.field", "name")
    t.set_property("hoodie.record.merge.property.hoodie.payload.delete.marker", "beech")
    t.reads_without(2)


@fault("SCHEMA-1", "v6-cow-basic")
def commit_with_empty_schema(t: Specimen) -> None:
    """The newest commit stores an empty string as its schema."""
    with t.editing(t.sound.commits[-1]) as metadata:
        metadata["extraMetadata"]["schema"] = ""
    t.reads()


@fault("SCHEMA-5", "v6-cow-basic")
def string_read_as_boolean(t: Specimen) -> None:
    """The table's schema says boolean where the base files hold strings."""
    retype(t, "string", "boolean")
    t.fails(INCONSISTENT, UNSUPPORTED)


@fault("SCHEMA-5", "v6-mor-types")
def long_read_as_boolean(t: Specimen) -> None:
    """The table's schema says boolean where a base file and a log hold longs."""
    retype(t, "long", "boolean")
    t.fails(INCONSISTENT, UNSUPPORTED)
