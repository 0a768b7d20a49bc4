//! The plan and the result of a clean.

use std::collections::BTreeMap;

use hudi_error::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::avro::{self, array, map, optional, record, required, version_field};
use crate::{Instant, InstantTime};

const SAVEPOINTS: &str = "savepointed_timestamps";

/// The content of a requested clean.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CleanPlan {
    /// Java's name for the rule, such as `KEEP_LATEST_COMMITS`.
    pub policy: String,
    /// The oldest commit that stays readable, whose state means nothing. Cleaning by file versions names none.
    pub earliest_retained: Option<Instant>,
    /// The last commit when it was planned.
    pub last_commit: Option<InstantTime>,
    /// The savepoints that it respects.
    pub savepoints: Vec<InstantTime>,
    /// The names of the files to delete, by partition path.
    ///
    /// The stored paths are absolute, and in a copy of a table they are the original's, so only their names count.
    pub files: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    policy: String,
    earliest_instant_to_retain: Option<WireInstant>,
    #[serde(default)]
    last_completed_commit_timestamp: String,
    #[serde(default)]
    files_to_be_deleted_per_partition: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    file_paths_to_be_deleted_per_partition: BTreeMap<String, Vec<WireFile>>,
    #[serde(default)]
    extra_metadata: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct WireInstant {
    timestamp: String,
    action: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireFile {
    file_path: String,
    is_bootstrap_base_file: bool,
}

impl CleanPlan {
    /// Decodes the requested or the inflight file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let wire: Wire = avro::decode(bytes)?;
        let mut files = wire.files_to_be_deleted_per_partition;
        for (partition, paths) in wire.file_paths_to_be_deleted_per_partition {
            let paths = paths.into_iter().filter(|it| !it.is_bootstrap_base_file).map(|it| it.file_path);
            files.entry(partition).or_default().extend(paths);
        }
        files.values_mut().flatten().for_each(|path| drop(path.drain(..path.rfind('/').map_or(0, |at| at + 1))));
        let instant = |it: WireInstant| Some(Instant::new(it.timestamp.parse().ok()?, it.action.parse().ok()?));
        let savepoints = wire.extra_metadata.get(SAVEPOINTS).into_iter().flat_map(|list| list.split(','));
        Ok(Self {
            policy: wire.policy,
            earliest_retained: wire.earliest_instant_to_retain.and_then(instant),
            last_commit: wire.last_completed_commit_timestamp.parse().ok(),
            savepoints: savepoints.filter_map(|time| time.parse().ok()).collect(),
            files,
        })
    }

    /// Encodes the requested file, for the table whose address is `location`.
    pub fn encode(&self, location: &str) -> Result<Vec<u8>> {
        let paths = self.files.iter().map(|(partition, names)| {
            let dir = if partition.is_empty() { location.to_owned() } else { format!("{location}/{partition}") };
            let file = |name| json!({"filePath": format!("{dir}/{name}"), "isBootstrapBaseFile": false});
            (partition, names.iter().map(file).collect::<Json>())
        });
        let earliest = self
            .earliest_retained
            .as_ref()
            .map(|it| json!({"timestamp": it.requested(), "action": it.action().as_str(), "state": "COMPLETED"}));
        let plan = json!({
            "earliestInstantToRetain": earliest,
            "lastCompletedCommitTimestamp": self.last_commit.as_ref().map_or("", InstantTime::as_str),
            "policy": self.policy,
            "filesToBeDeletedPerPartition": {},
            "version": 2,
            "filePathsToBeDeletedPerPartition": paths.collect::<Json>(),
            "partitionsToBeDeleted": [],
            "extraMetadata": self.extra_metadata(),
        });
        avro::encode(&plan_schema(), &plan)
    }

    /// Encodes the completed file of the clean requested at `time`.
    pub fn encode_result(&self, time: &InstantTime) -> Result<Vec<u8>> {
        let partitions = self.files.iter().map(|(path, names)| {
            let result = json!({
                "partitionPath": path,
                "policy": self.policy,
                "deletePathPatterns": names,
                "successDeleteFiles": names,
                "failedDeleteFiles": [],
                "isPartitionDeleted": false,
            });
            (path, result)
        });
        let result = json!({
            "startCleanTime": time,
            "timeTakenInMillis": 0,
            "totalFilesDeleted": self.files.values().map(Vec::len).sum::<usize>(),
            "earliestCommitToRetain": self.earliest_retained.as_ref().map_or("", |it| it.requested().as_str()),
            "lastCompletedCommitTimestamp": self.last_commit.as_ref().map_or("", InstantTime::as_str),
            "partitionMetadata": partitions.collect::<Json>(),
            "version": 2,
            "bootstrapPartitionMetadata": {},
            "extraMetadata": self.extra_metadata(),
        });
        avro::encode(&result_schema(), &result)
    }

    fn extra_metadata(&self) -> Json {
        let times: Vec<_> = self.savepoints.iter().map(InstantTime::as_str).collect();
        if times.is_empty() { json!({}) } else { json!({SAVEPOINTS: times.join(",")}) }
    }
}

pub(crate) fn plan_schema() -> Json {
    let instant = ["timestamp", "action", "state"].map(|name| required(name, "string"));
    let file = [optional("filePath", "string"), optional("isBootstrapBaseFile", "boolean")];
    let fields = [
        optional("earliestInstantToRetain", record("HoodieActionInstant", instant)),
        required("lastCompletedCommitTimestamp", "string"),
        required("policy", "string"),
        optional("filesToBeDeletedPerPartition", map(array("string"))),
        version_field(),
        optional("filePathsToBeDeletedPerPartition", map(array(record("HoodieCleanFileInfo", file)))),
        optional("partitionsToBeDeleted", array("string")),
        optional("extraMetadata", map("string")),
    ];
    record("HoodieCleanerPlan", fields)
}

pub(crate) fn result_schema() -> Json {
    let lists = ["deletePathPatterns", "successDeleteFiles", "failedDeleteFiles"];
    let partition = [required("partitionPath", "string"), required("policy", "string")]
        .into_iter()
        .chain(lists.map(|name| required(name, array("string"))))
        .chain([optional("isPartitionDeleted", "boolean")]);
    let partitions = map(record("HoodieCleanPartitionMetadata", partition));
    let fields = [
        required("startCleanTime", "string"),
        required("timeTakenInMillis", "long"),
        required("totalFilesDeleted", "int"),
        required("earliestCommitToRetain", "string"),
        required("lastCompletedCommitTimestamp", "string"),
        required("partitionMetadata", partitions.clone()),
        version_field(),
        optional("bootstrapPartitionMetadata", partitions),
        optional("extraMetadata", map("string")),
    ];
    record("HoodieCleanMetadata", fields)
}
