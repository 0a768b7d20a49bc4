//! Reading both kinds of archive.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use hudi_error::{Error, Result};
use hudi_log::{BlockKind, Frame, HeaderKey, RecordReader};
use hudi_parquet::ParquetFile;
use hudi_storage::Entry;
use hudi_timeline::{
    ArchivedAction, CommitMetadata, Instant, InstantTime, decode_archive_entries, decode_archive_manifest,
};

use crate::TableStore;

pub(crate) const LOG_PREFIX: &str = ".commits_.archive.";
pub(crate) const VERSION_FILE: &str = "_version_";
/// How far the storage's clock may be behind the writers'.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

impl TableStore {
    /// The bytes in the archive, which is 0 if nothing has been archived.
    pub fn archive_size(&self) -> Result<u64> {
        let files = self.storage().list(&self.config().archive_dir())?;
        Ok(files
            .iter()
            .filter(|file| file.name.starts_with(LOG_PREFIX) || file.name.ends_with(".parquet"))
            .map(|file| file.size)
            .sum())
    }

    /// Every archived action, with what it wrote, ordered by requested time.
    pub fn archived_actions(&self) -> Result<Vec<ArchivedAction>> {
        let mut actions = if self.config().version().has_completion_times() {
            self.read_tables(&self.table_files()?, true)?
        } else {
            self.read_logs()?
        };
        actions.sort_by(|a, b| a.instant.cmp(&b.instant));
        actions.dedup_by(|a, b| a.instant == b.instant);
        Ok(actions)
    }

    /// The archived instants that have completion times: at least those that were running at or after `time`.
    pub fn archived_since(&self, time: &InstantTime) -> Result<Vec<Instant>> {
        if !self.config().version().has_completion_times() {
            return Ok(Vec::new());
        }
        // A name gives only requested times. A slow write in an earlier file completed before that file was made.
        let listing = self.storage().list(&self.config().archive_dir())?;
        let is_made_later = |name: &String| {
            let made = listing.iter().find(|file| file.name == *name).map(|file| file.modified + CLOCK_SLACK);
            made.is_none_or(|made| Some(self.config().zone().wall_clock(made)) >= time.wall_clock())
        };
        let files = self.table_files()?;
        let first = files.iter().position(|name| reaches(name, time)).unwrap_or(files.len()).saturating_sub(1);
        let first = files.iter().position(is_made_later).map_or(first, |recent| recent.min(first));
        self.instants_of(&files[first..])
    }

    /// The archived instants: at least those that were requested at or after `time`.
    pub(crate) fn archived_from(&self, time: &InstantTime) -> Result<Vec<Instant>> {
        self.instants_of(&self.table_files()?.into_iter().filter(|name| reaches(name, time)).collect::<Vec<_>>())
    }

    fn instants_of(&self, names: &[String]) -> Result<Vec<Instant>> {
        Ok(self.read_tables(names, false)?.into_iter().map(|action| action.instant).collect())
    }

    pub(crate) fn archive_path(&self, name: &str) -> String {
        format!("{}/{name}", self.config().archive_dir())
    }

    /// The Parquet files in the current manifest, oldest first.
    fn table_files(&self) -> Result<Vec<String>> {
        let listing = self.storage().list(&self.config().archive_dir())?;
        self.manifest_version(&listing)?.map_or(Ok(Vec::new()), |version| self.manifest(version))
    }

    /// The number of the current manifest, given a listing of the archive.
    pub(crate) fn manifest_version(&self, listing: &[Entry]) -> Result<Option<u64>> {
        let newest = listing.iter().filter_map(|file| manifest_number(&file.name)).max();
        let named = self.storage().read_if_present(&self.archive_path(VERSION_FILE))?;
        Ok(named.and_then(|text| std::str::from_utf8(&text).ok()?.trim().parse().ok()).or(newest))
    }

    /// The Parquet files in one manifest, oldest first.
    pub(crate) fn manifest(&self, version: u64) -> Result<Vec<String>> {
        let path = self.archive_path(&format!("manifest_{version}"));
        let manifest = self.storage().read(&path).and_then(|bytes| decode_archive_manifest(&bytes));
        let mut files = manifest.map_err(|error| error.missing_is_damage().in_file(self.describe(&path)))?;
        files.sort_unstable();
        Ok(files)
    }

    fn read_tables(&self, names: &[String], with_commits: bool) -> Result<Vec<ArchivedAction>> {
        let texts = ["instantTime", "completionTime", "action"].map(|name| Field::new(name, DataType::Utf8, true));
        let metadata = with_commits.then(|| Field::new("metadata", DataType::Binary, true));
        let schema = Arc::new(Schema::new(texts.into_iter().chain(metadata).collect::<Vec<_>>()));
        let mut actions = Vec::new();
        for path in names.iter().map(|name| self.archive_path(name)) {
            let source = self.storage().open(&path).map_err(Error::missing_is_damage)?;
            let file = ParquetFile::open(source, &self.describe(&path))?;
            for batch in file.scan(&schema).batches()? {
                let batch = batch?;
                let rows =
                    (0..batch.num_rows()).map(|row| table_row(&batch, row).map_err(|error| error.in_file(file.name())));
                actions.extend(rows.collect::<Result<Vec<_>>>()?);
            }
        }
        Ok(actions)
    }

    fn read_logs(&self) -> Result<Vec<ArchivedAction>> {
        let files = self.storage().list(&self.config().archive_dir())?;
        let read = |file: &Entry| {
            let path = self.archive_path(&file.name);
            self.read_log(&path).map_err(|error| error.in_file(self.describe(&path)))
        };
        let logs = files.iter().filter(|file| file.name.starts_with(LOG_PREFIX));
        Ok(logs.map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    fn read_log(&self, path: &str) -> Result<Vec<ArchivedAction>> {
        let source = self.storage().open(path)?;
        let read = |range| source.read_range(range);
        let mut actions = Vec::new();
        for frame in hudi_log::scan(source.size(), read)? {
            let Frame::Block(block) = frame else { continue };
            if block.kind == BlockKind::Avro {
                for chunk in RecordReader::new(block.content, read)? {
                    let schema = block.header.require(HeaderKey::Schema)?;
                    actions.extend(decode_archive_entries(schema, &chunk?.iter().collect::<Vec<_>>())?);
                }
            }
        }
        Ok(actions)
    }
}

/// Whether the Parquet file with this name has an instant requested at or after `time`.
fn reaches(name: &str, time: &InstantTime) -> bool {
    name.split('_').nth(1).is_none_or(|newest| newest >= time.as_str())
}

pub(crate) fn manifest_number(name: &str) -> Option<u64> {
    name.strip_prefix("manifest_")?.parse().ok()
}

fn table_row(batch: &RecordBatch, row: usize) -> Result<ArchivedAction> {
    let text = |column: usize| batch.column(column).as_string::<i32>().value(row);
    let instant = Instant::new(text(0).parse()?, text(2).parse()?).as_completed(text(1).parse().ok());
    let metadata = batch.columns().get(3).filter(|column| column.is_valid(row) && instant.action().is_write());
    let bytes = metadata.map(|column| column.as_binary::<i32>().value(row)).filter(|bytes| !bytes.is_empty());
    Ok(ArchivedAction { commit: bytes.map(CommitMetadata::decode).transpose()?, instant })
}
