//! Finding the schema of a snapshot.

use hudi_error::Result;
use hudi_fs_layout::FileName;
use hudi_parquet::ParquetFile;
use hudi_schema::avro::{AvroType, RecordField};
use hudi_schema::{SchemaHistory, TableSchema, find_field};
use hudi_state::TableStore;
use hudi_timeline::{CommitMetadata, Timeline, keys};

use crate::commits::Commit;

/// These rewrite rows under the schema of the time when they were planned, which may be stale.
const SERVICES: [&str; 4] = ["COMPACT", "CLUSTER", "LOG_COMPACT", "INDEX"];

/// The schema after `commits`, and its history if the table uses schema-on-read.
pub(crate) fn resolve(
    store: &TableStore,
    timeline: &Timeline,
    commits: &[Commit],
) -> Result<(TableSchema, Option<SchemaHistory>)> {
    let with_schema = || commits.iter().rev().filter(|commit| commit.metadata.extra(CommitMetadata::SCHEMA).is_some());
    let is_service =
        |commit: &&Commit| commit.metadata.operation_type.as_deref().is_some_and(|it| SERVICES.contains(&it));
    let created = store.config().properties().get(keys::CREATE_SCHEMA).map(TableSchema::parse);
    let Some(commit) = with_schema().find(|commit| !is_service(commit)).or_else(|| with_schema().next()) else {
        let schema = created.unwrap_or_else(|| from_data_file(store, commits))?;
        return Ok((with_dropped_columns(store, schema, None), None));
    };
    let in_commit = |error: hudi_error::Error| error.in_file(store.describe(&store.instant_path(&commit.instant)));
    let schema =
        TableSchema::parse(commit.metadata.extra(CommitMetadata::SCHEMA).unwrap_or_default()).map_err(in_commit)?;
    let latest = commits.iter().rev().find_map(|commit| commit.metadata.extra(CommitMetadata::LATEST_SCHEMA));
    let latest = commit.metadata.extra(CommitMetadata::LATEST_SCHEMA).or(latest);
    let mut history = latest.map(SchemaHistory::new).transpose().map_err(in_commit)?;
    if let Some(history) = &mut history {
        let (path, saved) = store.schema_history(timeline)?;
        history.add_saved(&saved).map_err(|error| error.in_file(path))?;
    }
    Ok((with_dropped_columns(store, schema, created.and_then(Result::ok)), history))
}

fn from_data_file(store: &TableStore, commits: &[Commit]) -> Result<TableSchema> {
    let empty = TableSchema::empty(store.config().name());
    let mut stats = commits.iter().rev().flat_map(|commit| commit.metadata.stats());
    let Some(stat) = stats.find(|stat| stat.file_name().parse().is_ok_and(|name: FileName| name.is_base())) else {
        return Ok(empty);
    };
    let file = ParquetFile::open(store.storage().open(&stat.path)?, &store.describe(&stat.path))?;
    file.avro_schema()
        .map_or_else(|| empty.evolve(file.schema()), TableSchema::parse)
        .map_err(|error| error.in_file(file.name()))
}

/// Adds the partition columns that the table keeps only in its folders' names.
fn with_dropped_columns(store: &TableStore, schema: TableSchema, created: Option<TableSchema>) -> TableSchema {
    let dropped =
        store.config().partition_fields().into_iter().filter(|_| store.config().is_on(keys::DROP_PARTITION_COLUMNS));
    dropped.fold(schema, |schema, name| {
        if find_field(schema.user().fields(), &name).is_some() {
            return schema;
        }
        let declared = created.iter().flat_map(|created| &created.record().fields).find(|field| field.name == name);
        schema.with_column(declared.cloned().unwrap_or_else(|| RecordField::nullable(name, AvroType::String)))
    })
}
