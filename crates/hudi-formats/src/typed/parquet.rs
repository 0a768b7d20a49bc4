//! Parquet, decoded one row group at a time with its columns spread over the current Rayon pool.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use arrow::record_batch::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use rayon::prelude::*;

use super::guard::{damaged, guard};
use crate::error::Result;
use crate::input::Batches;
use crate::schema::utc_timestamp;
use crate::source::{Cursor, Source};
use crate::{BATCH_BYTES, BATCH_ROWS};

const FORMAT: &str = "Parquet";

/// Each column has its own reader, until there are so many that neighbours share one.
const MAX_READERS: usize = 64;

/// How many times larger than planned a batch may decode if every row has the longest value of a dictionary.
const WORST_CASE_FACTOR: u64 = 16;

pub(super) struct ParquetBatches {
    source: Source,
    metadata: ArrowReaderMetadata,
    next_group: usize,
    readers: Vec<ParquetRecordBatchReader>,
    /// The rows of the current row group that are still to come.
    remaining: usize,
}

impl ParquetBatches {
    pub(super) fn open(source: &Source) -> Result<Self> {
        let file = source.open()?;
        let metadata =
            guard(FORMAT, || with_int96_as_micros(ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?))?;
        Ok(Self { source: source.clone(), metadata, next_group: 0, readers: Vec::new(), remaining: 0 })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    pub(super) fn row_count(&self) -> Option<u64> {
        let groups = self.metadata.metadata().row_groups();
        groups.iter().try_fold(0_u64, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?))
    }

    fn start_group(&mut self) -> Result<()> {
        let (file, index) = (self.source.open()?, self.next_group);
        let group = self.metadata.metadata().row_group(index);
        self.next_group += 1;
        self.remaining = group.num_rows().try_into().map_err(|_| damaged(FORMAT, "a row count is negative"))?;
        if self.remaining == 0 {
            return Ok(());
        }
        let batch_rows = guard(FORMAT, || batch_rows(&file, group))?;
        let columns: Vec<usize> = (0..self.metadata.schema().fields().len()).collect();
        let reader = |roots: &[usize]| {
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), self.metadata.clone())
                .with_row_groups(vec![index])
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), roots.iter().copied()))
                .with_batch_size(batch_rows)
                .build()
        };
        let chunks = columns.chunks(columns.len().div_ceil(MAX_READERS).max(1));
        self.readers = guard(FORMAT, || chunks.map(reader).collect::<ParquetResult<_>>())?;
        Ok(())
    }
}

impl Batches for ParquetBatches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.remaining == 0 {
            self.readers.clear();
            if self.next_group == self.metadata.metadata().num_row_groups() {
                return Ok(None);
            }
            self.start_group()?;
        }
        let miscounted = || damaged(FORMAT, "a column does not have the rows that the footer counts");
        let decode =
            |reader: &mut ParquetRecordBatchReader| guard(FORMAT, || reader.next().transpose())?.ok_or_else(miscounted);
        let parts: Vec<RecordBatch> = self.readers.par_iter_mut().with_max_len(1).map(decode).collect::<Result<_>>()?;
        let columns = parts.iter().flat_map(|part| part.columns().iter().cloned()).collect();
        let batch = guard(FORMAT, || RecordBatch::try_new(self.schema(), columns))?;
        self.remaining = self.remaining.checked_sub(batch.num_rows()).ok_or_else(miscounted)?;
        Ok(Some(batch))
    }
}

/// How many rows of `group` decode to about [`BATCH_BYTES`], evened out so that the last batch is not tiny.
fn batch_rows(file: &Cursor, group: &RowGroupMetaData) -> ParquetResult<usize> {
    let rows = group.num_rows().unsigned_abs().max(1);
    let mut bytes = 0_u64;
    for column in group.columns() {
        let values = column.num_values().unsigned_abs();
        let decoded = match (column.column_type(), column.unencoded_byte_array_data_bytes()) {
            (PhysicalType::BYTE_ARRAY, Some(text)) => text.unsigned_abs().saturating_add(values.saturating_mul(4)),
            (PhysicalType::BYTE_ARRAY, None) => values.saturating_mul(4 + dictionary_value_bytes(file, column)?),
            (PhysicalType::FIXED_LEN_BYTE_ARRAY, _) => {
                values.saturating_mul(column.column_descr().type_length().unsigned_abs().into())
            }
            (PhysicalType::BOOLEAN, _) => values / 8,
            (PhysicalType::INT32 | PhysicalType::FLOAT, _) => values.saturating_mul(4),
            _ => values.saturating_mul(8),
        };
        bytes = bytes.saturating_add(decoded.max(column.uncompressed_size().unsigned_abs()));
    }
    let most = (BATCH_BYTES as u64 / bytes.div_ceil(rows).max(1)).clamp(1, BATCH_ROWS as u64);
    Ok(rows.div_ceil(rows.div_ceil(most)).try_into()?)
}

/// The length to plan on for a value from the column's dictionary, which the size of its pages does not show.
fn dictionary_value_bytes(file: &Cursor, column: &ColumnChunkMetaData) -> ParquetResult<u64> {
    use parquet::basic::Encoding::{PLAIN_DICTIONARY, RLE_DICTIONARY};
    if !column.encodings().any(|encoding| matches!(encoding, PLAIN_DICTIONARY | RLE_DICTIONARY)) {
        return Ok(0);
    }
    let mut pages = SerializedPageReader::new(Arc::new(file.clone()), column, 0, None)?;
    let Some(Page::DictionaryPage { buf, num_values, .. }) = pages.get_next_page()? else { return Ok(0) };
    let (mut rest, mut longest) = (&buf[..], 0);
    while let Some((length, after)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes(*length);
        longest = longest.max(length);
        rest = after.get(length as usize..).unwrap_or_default();
    }
    Ok((buf.len() as u64 / u64::from(num_values.max(1))).max(u64::from(longest) / WORST_CASE_FACTOR))
}

/// Spark's INT96 timestamps are instants in microseconds. As nanoseconds they would overflow after the year 2262.
fn with_int96_as_micros(metadata: ArrowReaderMetadata) -> ParquetResult<ArrowReaderMetadata> {
    let leaves = metadata.parquet_schema().columns();
    let mut is_int96 = leaves.iter().map(|leaf| leaf.physical_type() == PhysicalType::INT96);
    if !is_int96.clone().any(|found| found) {
        return Ok(metadata);
    }
    let fields: Fields = metadata.schema().fields().iter().map(|field| retype(field, &mut is_int96)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

/// `is_int96` has an item for each leaf column, in order.
fn retype(field: &FieldRef, is_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| retype(field, is_int96)).collect()),
        DataType::List(item) => DataType::List(retype(item, is_int96)),
        DataType::LargeList(item) => DataType::LargeList(retype(item, is_int96)),
        DataType::ListView(item) => DataType::ListView(retype(item, is_int96)),
        DataType::LargeListView(item) => DataType::LargeListView(retype(item, is_int96)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(retype(item, is_int96), *size),
        DataType::Map(entries, sorted) => DataType::Map(retype(entries, is_int96), *sorted),
        _ if is_int96.next() == Some(true) => utc_timestamp(TimeUnit::Microsecond),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
