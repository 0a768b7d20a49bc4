//! Tables put together file by file, so that a test can make one thing wrong and keep the rest true.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use hudi_check::{Depth, Report, Severity};
use hudi_fs_layout::FileName;
use hudi_parquet::BloomFilter;
use hudi_schema::TableSchema;
use hudi_state::TableStore;
use hudi_storage::{ObjectStorage, Storage};
use hudi_timeline::{Action, CommitMetadata, Instant, InstantTime, Properties, TableConfig, WriteStat, keys};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;

use crate::support::{checked, expect};

const SCHEMA: &str = r#"{"type": "record", "name": "r", "fields": [
    {"name": "id", "type": ["null", "string"]}, {"name": "city", "type": ["null", "string"]},
    {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]}]}"#;
pub(crate) const FILTER: &str = "org.apache.hudi.bloomfilter";

pub(crate) fn schema() -> TableSchema {
    TableSchema::parse(SCHEMA).unwrap()
}

/// The requested time of commit `n`.
pub(crate) fn time(n: u32) -> InstantTime {
    format!("2031030405{n:02}00000").parse().unwrap()
}

pub(crate) fn base_path(group: u32, n: u32) -> String {
    format!("oslo/86e2f9ba-e229-4d9f-bd2c-4da3c5b67b19-{group}_0-0-0_{}.parquet", time(n))
}

pub(crate) fn log_path(group: u32, n: u32) -> String {
    format!("oslo/.86e2f9ba-e229-4d9f-bd2c-4da3c5b67b19-{group}_{}.log.1_0-0-0", time(n))
}

fn name_in(path: &str) -> FileName {
    path.trim_start_matches("oslo/").parse().unwrap()
}

pub(crate) fn filter_of(keys: &[&str]) -> String {
    let mut filter = BloomFilter::with_capacity(keys.len(), 1e-6);
    filter.extend(keys.iter().copied());
    filter.encode().unwrap()
}

/// The rows and footer of a base file, right until a test changes them.
pub(crate) struct Base {
    pub(crate) path: String,
    pub(crate) columns: Vec<(&'static str, ArrayRef)>,
    pub(crate) footer: Vec<(&'static str, String)>,
}

impl Base {
    pub(crate) fn new(group: u32, n: u32, ids: &[&str]) -> Self {
        Self::at(base_path(group, n), ids)
    }

    pub(crate) fn at(path: String, ids: &[&str]) -> Self {
        let all = |text: &str| Arc::new(StringArray::from(vec![text; ids.len()])) as ArrayRef;
        let name = name_in(&path);
        let columns = vec![
            ("_hoodie_commit_time", all(name.instant().as_str())),
            ("_hoodie_commit_seqno", all(&format!("{}_0_0", name.instant()))),
            ("_hoodie_record_key", all("")),
            ("_hoodie_partition_path", all("oslo")),
            ("_hoodie_file_name", all(&name.to_string())),
            ("id", Arc::new(StringArray::from(ids.to_vec()))),
            ("city", all("oslo")),
            ("at", Arc::new(TimestampMicrosecondArray::from(vec![1_000_000; ids.len()]).with_timezone("UTC"))),
        ];
        Self { path, columns, footer: Vec::new() }.keyed(ids)
    }

    /// With these record keys, and a footer that agrees.
    pub(crate) fn keyed(mut self, keys: &[&str]) -> Self {
        self.footer = vec![
            (FILTER, filter_of(keys)),
            ("hoodie_min_record_key", keys.iter().min().unwrap().to_string()),
            ("hoodie_max_record_key", keys.iter().max().unwrap().to_string()),
        ];
        self.with("_hoodie_record_key", keys)
    }

    pub(crate) fn with(mut self, column: &str, values: &[&str]) -> Self {
        self.columns.iter_mut().find(|it| it.0 == column).unwrap().1 = Arc::new(StringArray::from(values.to_vec()));
        self
    }

    pub(crate) fn with_footer(mut self, key: &'static str, value: Option<&str>) -> Self {
        self.footer.retain(|it| it.0 != key);
        self.footer.extend(value.map(|value| (key, value.to_owned())));
        self
    }

    pub(crate) fn batch(&self) -> RecordBatch {
        RecordBatch::try_from_iter_with_nullable(self.columns.iter().map(|(name, it)| (name, it.clone(), true)))
            .unwrap()
    }
}

/// A merge-on-read table of version 9, keyed by `id` and partitioned by `city`.
pub(crate) struct Built {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) store: TableStore,
}

impl Built {
    pub(crate) fn new(settings: &[(&str, &str)]) -> Self {
        let mut properties = Properties::default();
        let usual = [
            (keys::NAME, "t"),
            (keys::VERSION, "9"),
            (keys::TYPE, "MERGE_ON_READ"),
            (keys::TIMELINE_LAYOUT, "2"),
            (keys::KEY_FIELDS, "id"),
            (keys::PARTITION_FIELDS, "city"),
            (keys::MERGE_MODE, "COMMIT_TIME_ORDERING"),
        ];
        usual.iter().chain(settings).for_each(|(key, value)| properties.set(*key, *value));
        let storage: Arc<dyn Storage> = Arc::new(ObjectStorage::in_memory());
        let store = TableStore::create(storage.clone(), TableConfig::new(properties).unwrap()).unwrap();
        store.mark_partition(&"oslo".parse().unwrap(), &time(1)).unwrap();
        Self { storage, store }
    }

    /// A table with one commit of one file.
    pub(crate) fn of(base: &Base) -> Self {
        let table = Self::new(&[]);
        table.commit(1, "UPSERT", vec![table.base(base)]);
        table
    }

    /// Stores a base file, and gives its true stat.
    pub(crate) fn base(&self, base: &Base) -> WriteStat {
        let batch = base.batch();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        for (key, value) in &base.footer {
            writer.append_key_value_metadata(KeyValue::new(key.to_string(), value.clone()));
        }
        self.file(&base.path, &writer.into_inner().unwrap(), batch.num_rows())
    }

    pub(crate) fn file(&self, path: &str, bytes: &[u8], rows: usize) -> WriteStat {
        self.storage.put(path, bytes).unwrap();
        let mut stat = WriteStat::default();
        (stat.path, stat.file_id) = (path.into(), name_in(path).file_id().to_string());
        (stat.partition_path, stat.prev_commit) = ("oslo".into(), "null".into());
        (stat.num_writes, stat.file_size_in_bytes, stat.total_write_bytes) =
            (rows as i64, bytes.len() as i64, bytes.len() as i64);
        stat
    }

    /// Begins commit `n`, and gives the path of its inflight file.
    pub(crate) fn begin(&self, n: u32) -> String {
        let instant = Instant::new(time(n), Action::DeltaCommit);
        self.store.publish(&instant, &[]).unwrap();
        self.store.publish(&instant.as_inflight(), &[]).unwrap();
        self.store.instant_path(&instant.as_inflight())
    }

    /// Makes commit `n`, and gives the path of its completed file.
    pub(crate) fn commit(&self, n: u32, operation: &str, stats: Vec<WriteStat>) -> String {
        self.commit_with(n, n, stats, |metadata| metadata.operation_type = Some(operation.into()))
    }

    /// Makes commit `n` complete at `time(end)`, with its metadata changed.
    pub(crate) fn commit_with(
        &self,
        n: u32,
        end: u32,
        stats: Vec<WriteStat>,
        change: impl FnOnce(&mut CommitMetadata),
    ) -> String {
        let mut metadata = CommitMetadata::default();
        metadata.operation_type = Some("UPSERT".into());
        metadata.extra_metadata.insert(CommitMetadata::SCHEMA.into(), SCHEMA.into());
        metadata.partition_to_write_stats.insert("oslo".into(), stats);
        change(&mut metadata);
        self.begin(n);
        let done = Instant::new(time(n), Action::DeltaCommit).as_completed(Some(time(end)));
        self.store.publish(&done, &metadata.encode(done.action(), self.store.config().version()).unwrap()).unwrap();
        self.store.instant_path(&done)
    }

    pub(crate) fn report(&self) -> Report {
        checked(&self.storage, Depth::Data)
    }

    #[track_caller]
    pub(crate) fn violates(&self, wanted: &[(&str, &str)]) {
        expect(&self.report(), Severity::Violation, wanted);
    }

    /// Requires these notes, and no violation.
    #[track_caller]
    pub(crate) fn notes(&self, wanted: &[(&str, &str)]) {
        self.violates(&[]);
        expect(&self.report(), Severity::Note, wanted);
    }
}
