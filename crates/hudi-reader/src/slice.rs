//! The rows of one file slice.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch, Scalar, StringArray};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{CastOptions, cast_with_options, is_null};
use arrow::datatypes::{Schema, SchemaRef};
use hudi_error::{Classify, Error, Result};
use hudi_exec::{Batches, Resources, make_batch};
use hudi_fs_layout::FileSlice;
use hudi_parquet::ParquetFile;
use hudi_schema::{Partitioner, find_field};
use hudi_timeline::keys;

use crate::Snapshot;
use crate::changed::Changed;
use crate::logs::{KeySource, SliceLogs};
use crate::merge::Merger;
use crate::overflow::Overflow;

/// Reads file slices as some of a snapshot's stored columns.
#[derive(Clone, Copy, Debug)]
pub struct SliceReader<'a> {
    snapshot: &'a Snapshot,
    columns: &'a SchemaRef,
    resources: &'a Resources,
    threads: usize,
    changed: Option<&'a Changed>,
}

impl<'a> SliceReader<'a> {
    /// A reader of `columns`, which are fields of the snapshot's stored schema.
    pub fn new(snapshot: &'a Snapshot, columns: &'a SchemaRef, resources: &'a Resources) -> Self {
        Self { snapshot, columns, resources, threads: 1, changed: None }
    }

    /// Decodes each base file's columns on this many threads.
    #[must_use]
    pub fn on_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Allows it to skip rows that are certainly older than these commits.
    pub(crate) fn only(self, changed: Option<&'a Changed>) -> Self {
        Self { changed, ..self }
    }

    /// The slice's base file merged with its logs. Logs that exceed one task's memory are spilled.
    pub fn read(&self, slice: &FileSlice) -> Result<Batches> {
        let batches = if slice.logs.is_empty() { self.read_base(slice)? } else { self.read_merged(slice)? };
        let config = self.snapshot.store().config();
        if !config.is_on(keys::DROP_PARTITION_COLUMNS) {
            return Ok(batches);
        }
        let values = Partitioner::values_in(config, &slice.partition);
        Ok(Box::new(batches.map(move |batch| fill_partition_columns(&batch?, &values))))
    }

    fn read_base(&self, slice: &FileSlice) -> Result<Batches> {
        let Some(base) = self.snapshot.open_base(slice)? else { return Ok(Box::new(std::iter::empty())) };
        let groups =
            base.row_groups().iter().filter(|group| self.changed.is_none_or(|it| it.may_touch_group(&base, group)));
        self.scan(&base, slice, self.columns).in_groups(groups.cloned()).batches()
    }

    fn scan<'f>(&self, base: &'f ParquetFile, slice: &FileSlice, columns: &SchemaRef) -> hudi_parquet::Scan<'f> {
        base.scan(columns).with_lineage(self.snapshot.lineage(&slice.base_instant)).on_threads(self.threads)
    }

    fn read_merged(&self, slice: &FileSlice) -> Result<Batches> {
        let logs = SliceLogs::open(self.snapshot, slice, self.columns)?;
        if logs.instants().next().is_none() {
            return self.read_base(slice);
        }
        if self
            .changed
            .is_some_and(|changed| !logs.instants().chain([&slice.base_instant]).any(|it| changed.includes(it)))
        {
            return Ok(Box::new(std::iter::empty()));
        }
        let (mut held, mut held_bytes, mut overflow) = (Vec::new(), 0, None::<Overflow>);
        logs.for_each(|chunk| {
            if let Some(overflow) = &mut overflow {
                return overflow.add_log(&chunk);
            }
            held_bytes += chunk.memory();
            held.push(chunk);
            if held_bytes > self.resources.lane_memory() / 2 {
                let overflow = overflow.insert(Overflow::new(self.resources, logs.expected_memory(&held)));
                held.drain(..).try_for_each(|chunk| overflow.add_log(&chunk))?;
            }
            Ok(())
        })?;
        let by_position = overflow.is_none() && held.iter().all(|chunk| chunk.positions.is_some());
        let columns =
            if by_position { logs.rows().clone() } else { logs.keys().with_its_columns(logs.rows(), self.snapshot) };
        let base =
            self.snapshot.open_base(slice)?.map(|base| self.scan(&base, slice, &columns).batches()).transpose()?;
        let base = keyed(base, logs.rows().clone(), (!by_position).then(|| logs.keys().clone()));
        let merged = match overflow {
            Some(overflow) => overflow.merge(logs.rule().clone(), logs.rows().clone(), base)?,
            None => Merger::new(logs.rule().clone(), logs.rows(), held, by_position).merge(base),
        };
        let columns = self.columns.clone();
        Ok(Box::new(merged.map(move |batch| leading(&batch?, &columns))))
    }
}

/// Base rows, with their keys if the merge is by key.
pub(crate) type KeyedRows = (RecordBatch, Option<StringArray>);

fn keyed(
    base: Option<Batches>,
    rows: SchemaRef,
    keys: Option<KeySource>,
) -> impl Iterator<Item = Result<KeyedRows>> + Send + 'static {
    base.into_iter().flatten().map(move |batch| {
        let batch = batch?;
        Ok((leading(&batch, &rows)?, keys.as_ref().map(|keys| keys.of(&batch)).transpose()?))
    })
}

/// `schema`, followed by those of the `stored` columns at `indices` that it lacks.
pub(crate) fn with_columns(schema: &SchemaRef, stored: &Schema, indices: impl IntoIterator<Item = usize>) -> SchemaRef {
    let mut fields = schema.fields().to_vec();
    for field in indices.into_iter().map(|index| &stored.fields()[index]) {
        if fields.iter().all(|known| known.name() != field.name()) {
            fields.push(field.clone());
        }
    }
    Arc::new(Schema::new(fields))
}

/// The first columns of `batch`, which are those of `schema`.
pub(crate) fn leading(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    make_batch(schema, batch.columns()[..schema.fields().len()].to_vec(), batch.num_rows())
}

fn fill_partition_columns(batch: &RecordBatch, values: &[(String, Option<String>)]) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for (name, text) in values {
        let index = find_field(batch.schema_ref().fields(), name);
        if let Some(column) = index.map(|index| &mut columns[index]).filter(|column| column.null_count() > 0) {
            let strictly = CastOptions { safe: false, ..CastOptions::default() };
            let value = cast_with_options(&StringArray::from(vec![text.as_deref()]), column.data_type(), &strictly);
            let value = value.map_err(|cause| Error::inconsistent(cause).in_column(name))?;
            *column = zip(&is_null(column).or_internal()?, &Scalar::new(value), column).or_internal()?;
        }
    }
    make_batch(batch.schema_ref(), columns, batch.num_rows())
}
