"""Timelines, file slices and log blocks, as Java Hudi's own classes see them."""

from pathlib import Path
from typing import Any

from conformance.runner.jsonio import Json
from interop.oracle import Clients

BLOCK_TYPES = {
    "COMMAND_BLOCK": "command",
    "DELETE_BLOCK": "delete",
    "CORRUPT_BLOCK": "corrupt",
    "AVRO_DATA_BLOCK": "avro",
    "HFILE_DATA_BLOCK": "hfile",
    "PARQUET_DATA_BLOCK": "parquet",
    "CDC_DATA_BLOCK": "cdc",
}
HEADER_NAMES = {
    "INSTANT_TIME": "instant",
    "TARGET_INSTANT_TIME": "target_instant",
    "COMMAND_BLOCK_TYPE": "command",
    "COMPACTED_BLOCK_TIMES": "compacted_instants",
    "IS_PARTIAL": "partial",
    "BASE_FILE_INSTANT_TIME_OF_RECORD_POSITIONS": "positions_base",
}


class Layers(Clients):
    """The answers of one release of Java Hudi."""

    def table_version(self, table: Path) -> int:
        """The version that the table's properties state."""
        return int(self.meta_client(table).getTableConfig().getTableVersion().versionCode())

    def timeline(self, table: Path) -> Json:
        """The answer to a `timeline` request."""
        # Before version 8 Java's completion time is a modification time, which is not table data.
        stores_completion = self.table_version(table) >= 8
        instants = [
            {
                "requested": self.requested_time(instant),
                "action": instant.getAction(),
                "state": instant.getState().name().lower(),
                "completed": instant.getCompletionTime() if stores_completion else None,
            }
            for instant in self.meta_client(table).getActiveTimeline().getInstants().toArray()
        ]
        return {"instants": sorted(instants, key=lambda i: (i["requested"], i["action"]))}

    def file_slices(self, table: Path) -> Json:
        """The answer to a `file_slices` request."""
        client = self.meta_client(table)
        writes = client.getCommitsAndCompactionTimeline().filterCompletedAndCompactionInstants()
        if writes.empty():
            return {"slices": []}
        latest = self.requested_time(writes.lastInstant().get())
        view = self._view(client, writes)
        slices = [
            self._describe_slice(file_slice)
            for partition in _partitions(table)
            for file_slice in view.getLatestMergedFileSlicesBeforeOrOn(partition, latest).toArray()
        ]
        view.close()
        return {"slices": [s for s in slices if s["base_file"] or s["log_files"]]}

    def log_blocks(self, table: Path, file: str) -> Json:
        """The answer to a `log_blocks` request."""
        log = self.hudi.common.model.HoodieLogFile(self.hudi.storage.StoragePath(str(table / file)))
        storage = self.meta_client(table).getStorage()
        reader = self.hudi.common.table.log.HoodieLogFormat.newReader(storage, log, None)
        try:
            blocks = []
            while reader.hasNext():
                blocks.append(self._describe_block(reader.next()))
            return {"blocks": blocks}
        finally:
            reader.close()

    def _view(self, client: Any, timeline: Any) -> Any:
        view = self.hudi.common.table.view.HoodieTableFileSystemView
        if self.is_before_1_0:
            return view(client, timeline)
        engine = self.hudi.common.engine.HoodieLocalEngineContext(client.getStorageConf())
        return view.fileListingBasedFileSystemView(engine, client, timeline)

    def _describe_slice(self, file_slice: Any) -> Json:
        base = file_slice.getBaseFile()
        order = self.hudi.common.model.HoodieLogFile.getLogFileComparator()
        logs = [log.getFileName() for log in file_slice.getLogFiles().sorted(order).toArray()]
        return {
            "partition": file_slice.getPartitionPath(),
            "file_id": file_slice.getFileId(),
            "base_file": base.get().getFileName() if base.isPresent() else None,
            "log_files": [name for name in logs if not name.endswith(".cdc")],
        }

    def _describe_block(self, block: Any) -> Json:
        kind = BLOCK_TYPES[block.getBlockType().name()]
        described: Json = {"type": kind}
        if kind == "corrupt":
            return described
        header = {e.getKey().name(): e.getValue() for e in block.getLogBlockHeader().entrySet().toArray()}
        described["header"] = {ours: header[java] for java, ours in HEADER_NAMES.items() if java in header}
        if "RECORD_POSITIONS" in header:
            described["positions"] = list(block.getRecordPositions().toArray())
        if kind == "delete":
            described["keys"] = [record.getRecordKey() for record in block.getRecordsToDelete()]
        elif kind != "command":
            described["records"] = self._count_records(block)
        return described

    def _count_records(self, block: Any) -> int:
        records = block.getRecordIterator(self.hudi.common.model.HoodieRecord.HoodieRecordType.AVRO)
        count = 0
        while records.hasNext():
            records.next()
            count += 1
        records.close()
        return count


def _partitions(table: Path) -> list[str]:
    folders = {marker.parent.relative_to(table) for marker in table.rglob(".hoodie_partition_metadata*")}
    return sorted("/".join(folder.parts) for folder in folders if ".hoodie" not in folder.parts)
