//! The records of both kinds of archive.

use hudi_error::{Classify, Result};
use serde::Deserialize;

use crate::datum::Schema;
use crate::{CommitMetadata, Instant, avro};

/// A completed action that has left the active timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchivedAction {
    /// The action.
    pub instant: Instant,
    /// What it wrote, if it is a write and that was asked for.
    pub commit: Option<CommitMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEntry {
    commit_time: String,
    action_type: String,
    action_state: Option<String>,
    hoodie_commit_metadata: Option<CommitMetadata>,
    hoodie_replace_commit_metadata: Option<CommitMetadata>,
}

/// Decodes the records of one block of a version 5 or 6 archive, given the schema in its header.
pub fn decode_archive_entries(schema: &str, records: &[&[u8]]) -> Result<Vec<ArchivedAction>> {
    let schema = Schema::parse(schema.as_bytes())?;
    let mut actions = Vec::new();
    for record in records {
        let entry: WireEntry = avro::from_json(schema.decode(record)?)?;
        if entry.action_state.is_none_or(|state| state == "COMPLETED") {
            let instant = Instant::new(entry.commit_time.parse()?, entry.action_type.parse()?).as_completed(None);
            let commit = entry.hoodie_replace_commit_metadata.or(entry.hoodie_commit_metadata);
            actions.push(ArchivedAction { instant, commit });
        }
    }
    Ok(actions)
}

/// The names of the Parquet files in a manifest of a version 8 or 9 archive.
pub fn decode_archive_manifest(bytes: &[u8]) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Manifest {
        files: Vec<File>,
    }
    #[derive(Deserialize)]
    struct File {
        #[serde(rename = "fileName")]
        name: String,
    }
    Ok(serde_json::from_slice::<Manifest>(bytes).or_malformed()?.files.into_iter().map(|file| file.name).collect())
}
