"""What Spark's data source cannot do: table services, and writes that commit late or never."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import fastavro

from conformance.recipes.golden.settings import Options
from conformance.recipes.golden.table import Table
from conformance.runner.jsonio import Json

DEFAULT_FIELDS: Json = {"id": "int", "name": "string", "ts": "int", "city": "string"}
DEFAULT_COLUMNS = "id int, name string, ts int, city string"


@contextmanager
def services(table: Table, options: Options | None = None) -> Iterator[Any]:
    """Java's write client, for table services."""
    client = table.java.write_client(table.path, table.options | (options or {}))
    try:
        yield client
    finally:
        client.close()


def plan_compaction(table: Table) -> str:
    """Plans a compaction of every file group that has logs, and returns its time."""
    with services(table) as client:
        return str(client.scheduleCompaction(table.java.hudi.common.util.Option.empty()).get())


def run_compaction(table: Table, instant: str, *, commit: bool = True) -> None:
    """Writes the base files of a planned compaction, and unless told otherwise commits it."""
    nothing = table.java.hudi.common.util.Option.empty()
    with services(table, {"hoodie.auto.commit": "false"}) as client:
        result = client.compact(instant)
        if not commit:
            result.getWriteStatuses().count()
        elif table.target.release in ("0.15.0", "1.0.2"):
            client.commitCompaction(instant, result.getCommitMetadata().get(), nothing)
        else:
            client.commitCompaction(instant, result, nothing)


def compact(table: Table) -> None:
    """Plans and runs a compaction."""
    run_compaction(table, plan_compaction(table))


def downgrade_to_version_5(table: Table) -> None:
    """Runs Java's own downgrade."""
    hudi = table.java.hudi
    with services(table) as client:
        hudi.table.upgrade.UpgradeDowngrade(
            table.java.meta_client(table.path),
            client.getConfig(),
            client.getEngineContext(),
            hudi.table.upgrade.SparkUpgradeDowngradeHelper.getInstance(),
        ).run(hudi.common.table.HoodieTableVersion.FIVE, None)


@dataclass
class PendingWrite:
    """An upsert whose files are written and whose instant is inflight."""

    client: Any
    instant: str
    statuses: Any

    def commit(self) -> None:
        """Completes the instant."""
        if not self.client.commit(self.instant, self.statuses):
            raise RuntimeError(f"Java did not commit {self.instant}")
        self.client.close()

    def abandon(self) -> None:
        """Leaves the instant, its files and its markers as a crash would."""
        self.client.close()


def begin_upsert(table: Table, *rows: Json, fields: Json = DEFAULT_FIELDS) -> PendingWrite:
    """Upserts Avro records, keyed by `id`, ordered by the int `ts` and partitioned by `city`.

    `fields` maps names to Avro types. A row's `_hoodie_operation` is passed as the record's operation.
    """
    java = table.java
    schema = {
        "type": "record",
        "name": f"{table.name}_record",
        "namespace": f"hoodie.{table.name}",
        "fields": [{"name": name, "type": ["null", kind], "default": None} for name, kind in fields.items()],
    }
    stored = java.meta_client(table.path).getTableConfig().getProps()
    builder = java.hudi.config.HoodieWriteConfig.newBuilder().withProperties(stored)
    builder = builder.withProps(table.options | {"hoodie.auto.commit": "false"})
    config = builder.withPath(str(table.path)).withSchema(json.dumps(schema)).build()
    engine = java.hudi.client.common.HoodieSparkEngineContext(java.context)
    client = java.hudi.client.SparkRDDWriteClient(engine, config)
    instant = client.startCommit()
    records = java.context.parallelize([_record(table, schema, row) for row in rows], 1)
    statuses = client.upsert(records, instant).collect()
    return PendingWrite(client, instant, java.context.parallelize(statuses, 1))


def _record(table: Table, schema: Json, row: Json) -> Any:
    java = table.java
    model = java.hudi.common.model
    datum = io.BytesIO()
    fastavro.schemaless_writer(datum, schema, row)
    avro = java.jvm.org.apache.avro
    decoder = avro.io.DecoderFactory.get().binaryDecoder(datum.getvalue(), None)
    reader = avro.generic.GenericDatumReader(avro.Schema.Parser().parse(json.dumps(schema)))
    payload = model.DefaultHoodieRecordPayload(reader.read(None, decoder), row["ts"])
    key = model.HoodieKey(str(row["id"]), row.get("city", ""))
    if "_hoodie_operation" in row:
        return model.HoodieAvroRecord(key, payload, model.HoodieOperation.fromName(row["_hoodie_operation"]))
    return model.HoodieAvroRecord(key, payload)
