//! What readers and writers need to know of table services.

use hudi_error::Result;
use serde::Deserialize;
use serde_json::json;

use crate::InstantTime;
use crate::{avro, clustering};

/// A file group that a pending service will rewrite.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedGroup {
    /// Its partition.
    pub partition_path: String,
    /// Its id.
    pub file_id: String,
}

/// The plan of a compaction or a clustering.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServicePlan {
    /// Its inputs.
    pub groups: Vec<PlannedGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WirePlan {
    operations: Option<Vec<PlannedGroup>>,
    clustering_plan: Option<Box<WirePlan>>,
    input_groups: Vec<WirePlan>,
    slices: Vec<PlannedGroup>,
}

impl ServicePlan {
    /// Decodes a requested file. That of a plain write, an overwrite included, holds no plan.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let wire: WirePlan = avro::decode(bytes)?;
        let clustered = wire.clustering_plan.map(|it| it.input_groups.into_iter().flat_map(|it| it.slices).collect());
        Ok(wire.operations.or(clustered).map(|groups| Self { groups }))
    }
}

/// The requested file of a replace commit that is not a clustering.
pub fn encode_replace_request(operation: &str) -> Result<Vec<u8>> {
    let request = json!({"operationType": operation, "extraMetadata": {}, "version": 1});
    avro::encode(&clustering::request_schema(), &request)
}

/// The result of a clean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CleanSummary {
    /// The oldest commit that it kept readable. Cleaning by file versions names none.
    pub earliest_retained: Option<InstantTime>,
}

impl CleanSummary {
    /// Decodes a completed clean.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Wire {
            earliest_commit_to_retain: String,
        }
        Ok(Self { earliest_retained: avro::decode::<Wire>(bytes)?.earliest_commit_to_retain.parse().ok() })
    }
}
