//! Picking and replacing rows, a column at a time.

use std::collections::HashMap;

use arrow::array::{
    Array, ArrayRef, AsArray, MutableArrayData, RecordBatch, RecordBatchOptions, make_array, new_empty_array,
};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, SchemaRef};
use hudi_error::{Classify, Result};

/// A batch's index in some list, and a row's index in that batch.
pub type RowRef = (usize, usize);

/// A batch of `rows` rows, which may have no columns.
pub fn make_batch(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).or_internal()
}

/// The size of a batch's values. Unlike Arrow's own measure, it leaves out what a slice does not cover.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(array_bytes).sum()
}

/// As [`batch_bytes`], for one column.
pub fn array_bytes(array: &ArrayRef) -> usize {
    let covered = |offsets: &[i32], values: ArrayRef| {
        let [start, end] = [offsets.first(), offsets.last()].map(|offset| offset.map_or(0, |offset| *offset as usize));
        offsets.len() * 4 + array_bytes(&values.slice(start, end - start))
    };
    match array.data_type() {
        DataType::List(_) => covered(array.as_list::<i32>().offsets(), array.as_list::<i32>().values().clone()),
        DataType::Map(..) => covered(array.as_map().offsets(), std::sync::Arc::new(array.as_map().entries().clone())),
        DataType::Struct(_) => array.as_struct().columns().iter().map(array_bytes).sum(),
        _ => array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size()),
    }
}

/// How many rows fit in `budget` bytes, if `rows` of them take `bytes`. At least one does.
pub fn rows_within(budget: usize, rows: usize, bytes: usize) -> usize {
    (budget / bytes.div_ceil(rows.max(1)).max(1)).max(1)
}

/// The values of one column at `rows` of `batches`.
pub fn gather_column(batches: &[RecordBatch], column: usize, kind: &DataType, rows: &[RowRef]) -> Result<ArrayRef> {
    if rows.is_empty() {
        return Ok(new_empty_array(kind));
    }
    if batches.len() <= rows.len() {
        let arrays: Vec<&dyn Array> = batches.iter().map(|batch| batch.column(column).as_ref()).collect();
        return interleave(&arrays, rows).or_internal();
    }
    // Arrow's cost grows with the number of arrays, so it is given only those in use.
    let (mut arrays, mut renumbered) = (Vec::<&dyn Array>::new(), HashMap::new());
    let renumber = |&(batch, row): &RowRef| {
        let index = renumbered.entry(batch).or_insert_with(|| {
            arrays.push(batches[batch].column(column).as_ref());
            arrays.len() - 1
        });
        (*index, row)
    };
    let rows: Vec<_> = rows.iter().map(renumber).collect();
    interleave(&arrays, &rows).or_internal()
}

/// The `rows` of `batches`, which all have `schema`.
pub fn gather(schema: &SchemaRef, batches: &[RecordBatch], rows: &[RowRef]) -> Result<RecordBatch> {
    let fields = schema.fields().iter().enumerate();
    let columns = fields.map(|(index, field)| gather_column(batches, index, field.data_type(), rows));
    make_batch(schema, columns.collect::<Result<_>>()?, rows.len())
}

/// Edits to some rows of a batch, applied by copying the runs between them.
#[derive(Debug, Default)]
pub struct Splice {
    /// Which side each run is from (0 for the original, 1 for the replacements), its start and its end.
    runs: Vec<(usize, usize, usize)>,
    next: usize,
    replaced: usize,
    removed: usize,
}

impl Splice {
    /// Drops `row`. Rows are edited in rising order.
    pub fn remove(&mut self, row: usize) {
        self.skip(row);
        self.removed += 1;
    }

    /// Puts the next replacement in the place of `row`.
    pub fn replace(&mut self, row: usize) {
        self.skip(row);
        match self.runs.last_mut() {
            Some((1, _, end)) => *end += 1,
            _ => self.runs.push((1, self.replaced, self.replaced + 1)),
        }
        self.replaced += 1;
    }

    fn skip(&mut self, row: usize) {
        if row > self.next {
            self.runs.push((0, self.next, row));
        }
        self.next = row + 1;
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.next == 0
    }

    /// Edits one column.
    pub fn apply_column(&self, original: &ArrayRef, replacements: &ArrayRef) -> Result<ArrayRef> {
        if self.is_empty() {
            return Ok(original.clone());
        }
        let sides = [original.to_data(), replacements.to_data()];
        let mut edited = MutableArrayData::new(sides.iter().collect(), false, original.len());
        for &(side, start, end) in self.runs.iter().chain([&(0, self.next, original.len())]) {
            edited.try_extend(side, start, end).or_internal()?;
        }
        Ok(make_array(edited.freeze()))
    }

    /// Edits every column. Both batches have the same columns.
    pub fn apply(&self, original: &RecordBatch, replacements: &RecordBatch) -> Result<RecordBatch> {
        let columns =
            original.columns().iter().zip(replacements.columns()).map(|(old, new)| self.apply_column(old, new));
        make_batch(original.schema_ref(), columns.collect::<Result<_>>()?, original.num_rows() - self.removed)
    }
}
