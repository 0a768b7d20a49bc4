//! The records of both kinds of archive.

use hudi_error::{Classify, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::avro::{self, Encoder, optional, record, version_field};
use crate::datum::Schema;
use crate::{Action, CommitMetadata, Instant, State, clean, clustering, commit, compaction, rollback};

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

/// The manifest that lists Parquet files with these names and sizes.
pub fn encode_archive_manifest(files: &[(String, u64)]) -> Vec<u8> {
    let files: Json = files.iter().map(|(name, size)| json!({"fileName": name, "fileLen": size})).collect();
    json!({"files": files}).to_string().into_bytes()
}

/// The schema and the records of a block of a version 6 archive, with one record for each file of the timeline.
///
/// Content that does not decode is left out, since nothing could use it.
pub fn encode_archive_entries(files: &[(Instant, &[u8])]) -> Result<(String, Vec<Vec<u8>>)> {
    let schema = entry_schema();
    let encoder = Encoder::new(&schema)?;
    let encode = |(instant, content): &(Instant, &[u8])| {
        let bare = json!({
            "commitTime": instant.requested(),
            "actionType": instant.action().as_str(),
            "actionState": instant.state().as_str().to_uppercase(),
            "stateTransitionTime": instant.requested(),
            "version": 1,
        });
        let mut entry = bare.clone();
        if let Some((field, value)) = entry_content(instant, content) {
            entry[field] = value;
        }
        let container = encoder.encode(&entry).or_else(|_| encoder.encode(&bare))?;
        Ok(avro::split(&container)?.1.to_vec())
    };
    Ok((avro::with_references(&schema).to_string(), files.iter().map(encode).collect::<Result<_>>()?))
}

fn entry_content(instant: &Instant, content: &[u8]) -> Option<(&'static str, Json)> {
    let commit = |field| Some((field, CommitMetadata::decode(content).ok()?.to_record().ok()?));
    let as_it_is = |field| Some((field, avro::decode(content).ok()?));
    match (instant.action(), instant.state()) {
        (Action::Commit | Action::DeltaCommit, _) => commit("hoodieCommitMetadata"),
        (Action::ReplaceCommit, State::Requested) => as_it_is("hoodieRequestedReplaceMetadata"),
        (Action::ReplaceCommit, State::Inflight) => commit("hoodieInflightReplaceMetadata"),
        (Action::ReplaceCommit, State::Completed) => commit("hoodieReplaceCommitMetadata"),
        (Action::Compaction | Action::LogCompaction, State::Requested) => as_it_is("hoodieCompactionPlan"),
        (Action::Clean, State::Completed) => as_it_is("hoodieCleanMetadata"),
        (Action::Clean, _) => as_it_is("hoodieCleanerPlan"),
        (Action::Rollback, State::Completed) => as_it_is("hoodieRollbackMetadata"),
        _ => None,
    }
}

fn entry_schema() -> Json {
    let fields = [
        optional("hoodieCommitMetadata", commit::schema(false)),
        optional("hoodieCleanMetadata", clean::result_schema()),
        optional("hoodieRollbackMetadata", rollback::result_schema()),
        optional("commitTime", "string"),
        optional("actionType", "string"),
        version_field(),
        optional("hoodieCompactionPlan", compaction::plan_schema()),
        optional("hoodieCleanerPlan", clean::plan_schema()),
        optional("actionState", "string"),
        optional("hoodieReplaceCommitMetadata", commit::schema(true)),
        optional("hoodieRequestedReplaceMetadata", clustering::request_schema()),
        optional("hoodieInflightReplaceMetadata", commit::schema(false)),
        optional("stateTransitionTime", "string"),
    ];
    record("HoodieArchivedMetaEntry", fields)
}
