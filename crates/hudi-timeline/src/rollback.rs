//! The plan and the result of a rollback.

use std::collections::BTreeMap;

use hudi_error::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::avro::{self, array, map, optional, record, required, version_field};
use crate::{Action, InstantTime};

/// How to undo a write in one file group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RollbackRequest {
    /// The group's partition.
    pub partition_path: String,
    /// The group's id.
    pub file_id: String,
    /// The instant in the files' names.
    pub latest_base_instant: String,
    /// The full paths of files to delete.
    pub files_to_be_deleted: Vec<String>,
    /// The names and sizes of log files whose blocks a rollback block must cancel.
    pub log_blocks_to_be_deleted: BTreeMap<String, i64>,
}

/// The content of a requested rollback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RollbackPlan {
    /// The write to undo.
    pub target: InstantTime,
    /// That write's action.
    pub action: Action,
    /// The work.
    pub requests: Vec<RollbackRequest>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WireInstant {
    pub(crate) commit_time: String,
    pub(crate) action: String,
}

impl RollbackPlan {
    /// Decodes a requested file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Wire {
            #[serde(rename = "instantToRollback")]
            target: WireInstant,
            #[serde(rename = "RollbackRequests", default)]
            requests: Vec<RollbackRequest>,
        }
        let Wire { target, requests } = avro::decode(bytes)?;
        Ok(Self { target: target.commit_time.parse()?, action: target.action.parse()?, requests })
    }

    /// Encodes the requested file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let request = [
            required("partitionPath", "string"),
            optional("fileId", "string"),
            optional("latestBaseInstant", "string"),
            required("filesToBeDeleted", array("string")),
            optional("logBlocksToBeDeleted", map("long")),
        ];
        let fields = [
            optional("instantToRollback", instant_schema()),
            optional("RollbackRequests", array(record("HoodieRollbackRequest", request))),
            version_field(),
        ];
        let plan = json!({"instantToRollback": self.wire_target(), "RollbackRequests": self.requests, "version": 1});
        avro::encode(&record("HoodieRollbackPlan", fields), &plan)
    }

    /// Encodes the completed file of the rollback requested at `time`.
    ///
    /// `rollback_logs` has the partition, full path and size of each file written to hold a rollback block.
    pub fn encode_result(&self, time: &InstantTime, rollback_logs: &[(String, String, u64)]) -> Result<Vec<u8>> {
        avro::encode(&result_schema(), &self.result(time, rollback_logs))
    }

    pub(crate) fn result(&self, time: &InstantTime, rollback_logs: &[(String, String, u64)]) -> Json {
        let mut by_partition = BTreeMap::<&str, Vec<&RollbackRequest>>::new();
        self.requests.iter().for_each(|it| by_partition.entry(&it.partition_path).or_default().push(it));
        let partitions = by_partition.into_iter().map(|(path, requests)| {
            let written = rollback_logs.iter().filter(|(partition, ..)| partition == path);
            let result = json!({
                "partitionPath": path,
                "successDeleteFiles": requests.iter().flat_map(|it| &it.files_to_be_deleted).collect::<Vec<_>>(),
                "failedDeleteFiles": [],
                "rollbackLogFiles": written.map(|(_, file, size)| (file, size)).collect::<BTreeMap<_, _>>(),
                "logFilesFromFailedCommit":
                    requests.iter().flat_map(|it| &it.log_blocks_to_be_deleted).collect::<BTreeMap<_, _>>(),
            });
            (path, result)
        });
        json!({
            "startRollbackTime": time,
            "timeTakenInMillis": 0,
            "totalFilesDeleted": self.requests.iter().map(|it| it.files_to_be_deleted.len()).sum::<usize>(),
            "commitsRollback": [self.target],
            "partitionMetadata": partitions.collect::<Json>(),
            "version": 1,
            "instantsRollback": [self.wire_target()],
        })
    }

    fn wire_target(&self) -> WireInstant {
        WireInstant { commit_time: self.target.to_string(), action: self.action.as_str().to_owned() }
    }
}

pub(crate) fn instant_schema() -> Json {
    record("HoodieInstantInfo", [required("commitTime", "string"), required("action", "string")])
}

pub(crate) fn result_schema() -> Json {
    let partition = [
        required("partitionPath", "string"),
        required("successDeleteFiles", array("string")),
        required("failedDeleteFiles", array("string")),
        optional("rollbackLogFiles", map("long")),
        optional("logFilesFromFailedCommit", map("long")),
    ];
    let fields = [
        required("startRollbackTime", "string"),
        required("timeTakenInMillis", "long"),
        required("totalFilesDeleted", "int"),
        required("commitsRollback", array("string")),
        required("partitionMetadata", map(record("HoodieRollbackPartitionMetadata", partition))),
        version_field(),
        required("instantsRollback", array(instant_schema())),
    ];
    record("HoodieRollbackMetadata", fields)
}
