//! The plan of a compaction.

use hudi_error::Result;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::InstantTime;
use crate::avro::{self, array, map, optional, record, version_field};

/// From this version a plan has bare file names, and not paths.
const PLAN_VERSION: i32 = 2;

/// One file slice to merge into a new base file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionOperation {
    /// The group's partition.
    pub partition_path: String,
    /// The group's id.
    pub file_id: String,
    /// The instant at which the slice begins.
    pub base_instant_time: InstantTime,
    /// The base file's name.
    pub data_file_path: Option<String>,
    /// The logs' names.
    pub delta_file_paths: Vec<String>,
    /// The base file's size.
    #[serde(skip)]
    pub base_bytes: u64,
    /// The size of all the logs.
    #[serde(skip)]
    pub log_bytes: u64,
}

/// The requested file of a compaction.
pub fn encode_compaction_plan(operations: &[CompactionOperation]) -> Result<Vec<u8>> {
    let with_metrics = |operation: &CompactionOperation| {
        let (base, logs, mut record) = (operation.base_bytes >> 20, operation.log_bytes >> 20, json!(operation));
        // Java fails on a plan without the size of the logs.
        record["metrics"] = json!({
            "TOTAL_LOG_FILES_SIZE": operation.log_bytes,
            "TOTAL_LOG_FILES": operation.delta_file_paths.len(),
            "TOTAL_IO_READ_MB": base + logs,
            "TOTAL_IO_WRITE_MB": base,
            "TOTAL_IO_MB": 2 * base + logs,
        });
        record
    };
    let operations: Json = operations.iter().map(with_metrics).collect();
    let plan = json!({"operations": operations, "extraMetadata": {}, "version": PLAN_VERSION});
    avro::encode(&plan_schema(), &plan)
}

pub(crate) fn plan_schema() -> Json {
    let operation = [
        optional("baseInstantTime", "string"),
        optional("deltaFilePaths", array("string")),
        optional("dataFilePath", "string"),
        optional("fileId", "string"),
        optional("partitionPath", "string"),
        optional("metrics", map("double")),
    ];
    let fields = [
        optional("operations", array(record("HoodieCompactionOperation", operation))),
        optional("extraMetadata", map("string")),
        version_field(),
    ];
    record("HoodieCompactionPlan", fields)
}
