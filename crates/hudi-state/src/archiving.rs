//! Writing both kinds of archive. The caller holds the table's lock.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int32Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use hudi_error::{Classify, Error, Result};
use hudi_log::{BlockKind, Header, HeaderKey, encode_block};
use hudi_parquet::{ParquetFile, encode_plain};
use hudi_timeline::{Instant, State, encode_archive_entries, encode_archive_manifest};

use crate::TableStore;
use crate::archive::{LOG_PREFIX, VERSION_FILE, manifest_number};

/// Past this size, a version 6 archive goes on in a new log.
const FULL_LOG: u64 = 2 << 20;
const DATA_BLOCK_VERSION: i32 = 3;
/// This many files of one layer become one file of the next.
const MERGED_AT_ONCE: usize = 10;
/// A file of this size is not merged again, which bounds what one commit can cost.
const FULL_TABLE: u64 = 2 << 20;
/// Readers of the manifests before the current one may still be running.
const KEPT_MANIFESTS: u64 = 3;

/// A completed action on its way to the archive.
#[derive(Clone, Debug)]
pub struct ArchiveEntry {
    /// The completed instant.
    pub instant: Instant,
    /// Its files with their content, earliest state first.
    pub files: Vec<(Instant, Bytes)>,
}

impl ArchiveEntry {
    fn content(&self, state: State) -> Option<&[u8]> {
        let file = self.files.iter().find(|(file, _)| file.state() == state);
        file.map(|(_, content)| content.as_ref()).filter(|content| !content.is_empty())
    }
}

/// One Parquet file of the archive, as its name and size.
type TableFile = (String, u64);

impl TableStore {
    /// Adds `entries`, which are ordered by requested time, to the archive. It leaves the active timeline as it is.
    pub fn append_to_archive(&self, entries: &[ArchiveEntry]) -> Result<()> {
        let Some(first) = entries.first() else { return Ok(()) };
        if !self.config().version().has_completion_times() {
            return self.append_block(entries);
        }
        // An earlier run may have stopped before it deleted what it had archived.
        let known: HashSet<_> =
            self.archived_from(first.instant.requested())?.iter().map(ToString::to_string).collect();
        self.append_table(&entries.iter().filter(|it| !known.contains(&it.instant.to_string())).collect::<Vec<_>>())
    }

    /// Not every storage appends, so the log is replaced by a longer one.
    fn append_block(&self, entries: &[ArchiveEntry]) -> Result<()> {
        let files = entries.iter().flat_map(|entry| &entry.files);
        let files: Vec<_> = files.map(|(instant, content)| (instant.clone(), content.as_ref())).collect();
        let (schema, records) = encode_archive_entries(&files)?;
        let mut content = [DATA_BLOCK_VERSION, records.len() as i32].map(i32::to_be_bytes).concat();
        for record in &records {
            content.extend((record.len() as i32).to_be_bytes());
            content.extend(record);
        }
        let block = encode_block(BlockKind::Avro, &Header::default().with(HeaderKey::Schema, schema), &content);

        let listing = self.storage().list(&self.config().archive_dir())?;
        let number = |name: &str| name.strip_prefix(LOG_PREFIX)?.split('_').next()?.parse::<u64>().ok();
        let last = listing.iter().filter_map(|file| Some((number(&file.name)?, &file.name, file.size))).max();
        match last {
            Some((_, name, size)) if size < FULL_LOG => {
                let path = self.archive_path(name);
                self.storage().put(&path, &[&self.storage().read(&path)?, block.as_slice()].concat())
            }
            _ => {
                let next = last.map_or(1, |(number, ..)| number.saturating_add(1));
                self.storage().put(&self.archive_path(&format!("{LOG_PREFIX}{next}_1-0-1")), &block)
            }
        }
    }

    fn append_table(&self, entries: &[&ArchiveEntry]) -> Result<()> {
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return Ok(()) };
        let listing = self.storage().list(&self.config().archive_dir())?;
        let version = self.manifest_version(&listing)?;
        let size_of = |name: &str| listing.iter().find(|file| file.name == name).map_or(0, |file| file.size);
        let names = version.map_or(Ok(Vec::new()), |version| self.manifest(version))?;
        let mut files: Vec<TableFile> = names.into_iter().map(|name| (name.clone(), size_of(&name))).collect();

        let name = format!("{}_{}_0.parquet", first.instant.requested(), last.instant.requested());
        let rows = encode_plain(&table_schema(), entries.chunks(64).map(table_rows))?;
        files.push(self.put_table(name, &rows, &files)?);
        let mut layer = 0;
        while self.merge_layer(&mut files, layer)? {
            layer += 1;
        }
        let version = version.map_or(1, |version| version.saturating_add(1));
        self.storage().put(&self.archive_path(&format!("manifest_{version}")), &encode_archive_manifest(&files))?;
        self.storage().put(&self.archive_path(VERSION_FILE), version.to_string().as_bytes())?;
        self.delete_unlisted(version)
    }

    fn put_table(&self, name: String, bytes: &[u8], listed: &[TableFile]) -> Result<TableFile> {
        let path = self.archive_path(&name);
        if listed.iter().any(|(other, _)| *other == name) {
            return Err(Error::inconsistent("the archive already has other actions here").in_file(self.describe(&path)));
        }
        self.storage().put(&path, bytes).map(|()| (name, bytes.len() as u64))
    }

    /// Merges the newest of `files` if enough of them are in `layer`, and says whether it did.
    fn merge_layer(&self, files: &mut Vec<TableFile>, layer: u32) -> Result<bool> {
        let suffix = format!("_{layer}.parquet");
        let count = files.iter().rev().take_while(|(name, size)| name.ends_with(&suffix) && *size < FULL_TABLE).count();
        if count < MERGED_AT_ONCE {
            return Ok(false);
        }
        let inputs = files.split_off(files.len() - count);
        let times = |place| inputs.iter().filter_map(move |(name, _)| name.split('_').nth(place));
        let (oldest, newest) = (times(0).min().unwrap_or_default(), times(1).max().unwrap_or_default());
        let schema = table_schema();
        let scan = |(name, _): &TableFile| {
            let path = self.archive_path(name);
            let source = self.storage().open(&path).map_err(Error::missing_is_damage)?;
            ParquetFile::open(source, &self.describe(&path))?.scan(&schema).batches()
        };
        let scans = inputs.iter().map(scan).collect::<Result<Vec<_>>>()?;
        let merged = encode_plain(&schema, scans.into_iter().flatten())?;
        files.push(self.put_table(format!("{oldest}_{newest}_{}.parquet", layer + 1), &merged, files)?);
        Ok(true)
    }

    /// Deletes the old manifests, and the Parquet files that none of the others lists.
    fn delete_unlisted(&self, version: u64) -> Result<()> {
        let listing = self.storage().list(&self.config().archive_dir())?;
        let is_kept = |number: &u64| number.saturating_add(KEPT_MANIFESTS) > version;
        let kept = listing.iter().filter_map(|file| manifest_number(&file.name)).filter(is_kept);
        let listed = kept.map(|number| self.manifest(number)).collect::<Result<Vec<_>>>()?.concat();
        let is_unused = |name: &String| match manifest_number(name) {
            Some(number) => !is_kept(&number),
            None => name.ends_with(".parquet") && !listed.contains(name),
        };
        let mut unused = listing.iter().map(|file| &file.name).filter(|name| is_unused(name));
        unused.try_for_each(|name| self.storage().delete(&self.archive_path(name)))
    }
}

fn table_schema() -> SchemaRef {
    let columns = [
        ("instantTime", DataType::Utf8),
        ("completionTime", DataType::Utf8),
        ("action", DataType::Utf8),
        ("metadata", DataType::Binary),
        ("plan", DataType::Binary),
        ("version", DataType::Int32),
    ];
    Arc::new(Schema::new(columns.map(|(name, kind)| Field::new(name, kind, true)).to_vec()))
}

fn table_rows(entries: &[&ArchiveEntry]) -> Result<RecordBatch> {
    let texts = |of: fn(&Instant) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(entries.iter().map(|entry| of(&entry.instant))))
    };
    let contents =
        |state| -> ArrayRef { Arc::new(entries.iter().map(|entry| entry.content(state)).collect::<BinaryArray>()) };
    let columns = vec![
        texts(|instant| instant.requested().as_str()),
        texts(|instant| instant.effective_time().as_str()),
        texts(|instant| instant.action().as_str()),
        contents(State::Completed),
        contents(State::Requested),
        Arc::new(Int32Array::from_value(1, entries.len())),
    ];
    RecordBatch::try_new(table_schema(), columns).or_internal()
}
