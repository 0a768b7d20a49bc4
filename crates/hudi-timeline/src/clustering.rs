//! The plan of a clustering.

use std::collections::BTreeMap;

use hudi_error::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::avro::{self, array, map, optional, record, version_field};

/// What Java runs a plan with unless it is told otherwise.
const STRATEGY: &str = "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy";

/// One file slice that a clustering reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusteringInput {
    /// The group's partition.
    pub partition_path: String,
    /// The group's id.
    pub file_id: String,
    /// The base file's full path, or nothing.
    pub data_file_path: String,
    /// The logs' full paths.
    pub delta_file_paths: Vec<String>,
}

/// Slices whose rows are rearranged together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusteringGroup {
    /// The slices.
    pub slices: Vec<ClusteringInput>,
    /// About how many file groups they should make.
    pub num_output_file_groups: u32,
}

/// The content of a requested clustering.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusteringPlan {
    /// The work.
    pub groups: Vec<ClusteringGroup>,
    /// Settings by their `hoodie.*` names, such as the columns to sort by.
    pub parameters: BTreeMap<String, String>,
    /// Whatever else the planner keeps here.
    pub extra_metadata: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    clustering_plan: Option<WirePlan>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WirePlan {
    input_groups: Vec<ClusteringGroup>,
    strategy: WireStrategy,
    extra_metadata: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireStrategy {
    strategy_params: BTreeMap<String, String>,
}

impl ClusteringPlan {
    /// Decodes the requested file of a replace commit. That of an overwrite holds no plan.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        let wire: Wire = if bytes.is_empty() { Wire::default() } else { avro::decode(bytes)? };
        Ok(wire.clustering_plan.map(|plan| Self {
            groups: plan.input_groups,
            parameters: plan.strategy.strategy_params,
            extra_metadata: plan.extra_metadata,
        }))
    }

    /// Encodes the requested file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let slice = |input: &ClusteringInput| {
            let mut slice = json!(input);
            (slice["bootstrapFilePath"], slice["version"]) = ("".into(), 1.into());
            slice
        };
        let group = |group: &ClusteringGroup| {
            json!({
                "slices": group.slices.iter().map(slice).collect::<Json>(),
                "metrics": {"TOTAL_LOG_FILES": group.slices.iter().map(|it| it.delta_file_paths.len()).sum::<usize>()},
                "numOutputFileGroups": group.num_output_file_groups,
                "extraMetadata": {},
                "version": 1,
            })
        };
        let plan = json!({
            "inputGroups": self.groups.iter().map(group).collect::<Json>(),
            "strategy": {"strategyClassName": STRATEGY, "strategyParams": self.parameters, "version": 1},
            "extraMetadata": self.extra_metadata,
            "version": 1,
            "preserveHoodieMetadata": true,
        });
        let request = json!({"operationType": "CLUSTER", "clusteringPlan": plan, "extraMetadata": {}, "version": 1});
        avro::encode(&request_schema(), &request)
    }
}

pub(crate) fn request_schema() -> Json {
    let slice = [
        optional("dataFilePath", "string"),
        optional("deltaFilePaths", array("string")),
        optional("fileId", "string"),
        optional("partitionPath", "string"),
        optional("bootstrapFilePath", "string"),
        version_field(),
    ];
    let group = [
        optional("slices", array(record("HoodieSliceInfo", slice))),
        optional("metrics", map("double")),
        json!({"name": "numOutputFileGroups", "type": ["int", "null"], "default": 1}),
        optional("extraMetadata", map("string")),
        version_field(),
    ];
    let strategy =
        [optional("strategyClassName", "string"), optional("strategyParams", map("string")), version_field()];
    let plan = [
        optional("inputGroups", array(record("HoodieClusteringGroup", group))),
        optional("strategy", record("HoodieClusteringStrategy", strategy)),
        optional("extraMetadata", map("string")),
        version_field(),
        optional("preserveHoodieMetadata", "boolean"),
    ];
    let fields = [
        optional("operationType", "string"),
        optional("clusteringPlan", record("HoodieClusteringPlan", plan)),
        optional("extraMetadata", map("string")),
        version_field(),
    ];
    record("HoodieRequestedReplaceMetadata", fields)
}
