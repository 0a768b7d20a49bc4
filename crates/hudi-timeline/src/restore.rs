//! The plan and the result of a restore, and the savepoint that it goes back to.

use std::collections::BTreeMap;

use hudi_error::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::avro::{self, array, map, optional, record, required, version_field};
use crate::rollback::{WireInstant, instant_schema, result_schema};
use crate::{Instant, InstantTime, RollbackPlan};

/// The content of a completed savepoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Savepoint {
    /// When it was made, in milliseconds since 1970.
    pub made_at: i64,
    /// What its maker said of it.
    pub comment: String,
    /// The names of the files that it protects, by partition path.
    pub files: BTreeMap<String, Vec<String>>,
}

impl Savepoint {
    /// Decodes the completed file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Wire {
            savepointed_at: i64,
            comments: String,
            partition_metadata: BTreeMap<String, Partition>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Partition {
            savepoint_data_file: Vec<String>,
        }
        let wire: Wire = avro::decode(bytes)?;
        let files = wire.partition_metadata.into_iter().map(|(path, it)| (path, it.savepoint_data_file)).collect();
        Ok(Self { made_at: wire.savepointed_at, comment: wire.comments, files })
    }

    /// Encodes the completed file, as made by `author`.
    pub fn encode(&self, author: &str) -> Result<Vec<u8>> {
        let partition = [required("partitionPath", "string"), required("savepointDataFile", array("string"))];
        let fields = [
            required("savepointedBy", "string"),
            required("savepointedAt", "long"),
            required("comments", "string"),
            required("partitionMetadata", map(record("HoodieSavepointPartitionMetadata", partition))),
            version_field(),
        ];
        let partitions =
            self.files.iter().map(|(path, names)| (path, json!({"partitionPath": path, "savepointDataFile": names})));
        let savepoint = json!({
            "savepointedBy": author,
            "savepointedAt": self.made_at,
            "comments": self.comment,
            "partitionMetadata": partitions.collect::<Json>(),
            "version": 1,
        });
        avro::encode(&record("HoodieSavepointMetadata", fields), &savepoint)
    }
}

/// The content of a requested restore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RestorePlan {
    /// The commit to go back to. Old plans do not say.
    pub savepoint: Option<InstantTime>,
    /// The writes to undo, newest first. Their states mean nothing.
    pub targets: Vec<Instant>,
}

impl RestorePlan {
    /// Decodes the requested file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Wire {
            instants_to_rollback: Vec<WireInstant>,
            savepoint_to_restore_timestamp: Option<String>,
        }
        let wire: Wire = avro::decode(bytes)?;
        let target = |it: &WireInstant| Ok(Instant::new(it.commit_time.parse()?, it.action.parse()?));
        Ok(Self {
            savepoint: wire.savepoint_to_restore_timestamp.map(|time| time.parse()).transpose()?,
            targets: wire.instants_to_rollback.iter().map(target).collect::<Result<_>>()?,
        })
    }

    /// Encodes the requested file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let fields = [
            required("instantsToRollback", array(instant_schema())),
            version_field(),
            optional("savepointToRestoreTimestamp", "string"),
        ];
        let plan = json!({
            "instantsToRollback": self.wire_targets(),
            "version": 2,
            "savepointToRestoreTimestamp": self.savepoint,
        });
        avro::encode(&record("HoodieRestorePlan", fields), &plan)
    }

    /// Encodes the completed file of the restore requested at `time`, which carried out `rollbacks`.
    pub fn encode_result(&self, time: &InstantTime, rollbacks: &[RollbackPlan]) -> Result<Vec<u8>> {
        let fields = [
            required("startRestoreTime", "string"),
            required("timeTakenInMillis", "long"),
            required("instantsToRollback", array("string")),
            required("hoodieRestoreMetadata", map(array(json!(["null", result_schema()])))),
            version_field(),
            required("restoreInstantInfo", array(instant_schema())),
        ];
        let rollbacks = rollbacks.iter().map(|it| (it.target.as_str(), vec![it.result(time, &[])]));
        let result = json!({
            "startRestoreTime": time,
            "timeTakenInMillis": 0,
            "instantsToRollback": self.targets.iter().map(Instant::requested).collect::<Vec<_>>(),
            "hoodieRestoreMetadata": rollbacks.collect::<Json>(),
            "version": 1,
            "restoreInstantInfo": self.wire_targets(),
        });
        avro::encode(&record("HoodieRestoreMetadata", fields), &result)
    }

    fn wire_targets(&self) -> Json {
        self.targets.iter().map(|it| json!({"commitTime": it.requested(), "action": it.action().as_str()})).collect()
    }
}
