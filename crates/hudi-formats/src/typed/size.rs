//! Measures rows as they will be once dictionaries, runs and views are unpacked.

use std::ops::Range;

use arrow::array::{Array, AsArray, OffsetSizeTrait};
use arrow::datatypes::{DataType, Int16Type, Int32Type, Int64Type, RunEndIndexType};
use arrow::record_batch::RecordBatch;

use crate::{BATCH_BYTES, BATCH_ROWS};

/// How many leading rows of `batch` make one batch of about [`BATCH_BYTES`].
pub(super) fn leading_rows(batch: &RecordBatch) -> usize {
    let mut rows = batch.num_rows().min(BATCH_ROWS);
    loop {
        let size: usize = batch.columns().iter().map(|column| bytes(column, 0..rows)).sum();
        if rows <= 1 || size <= BATCH_BYTES + BATCH_BYTES / 4 {
            return rows;
        }
        rows = (rows / size.div_ceil(BATCH_BYTES)).max(1);
    }
}

fn bytes(array: &dyn Array, rows: Range<usize>) -> usize {
    let count = rows.len();
    let view_bytes = |views: &[u128]| views[rows.clone()].iter().map(|&view| view as u32 as usize).sum::<usize>();
    let content = match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().value_offsets(), rows).len(),
        DataType::LargeUtf8 => span(array.as_string::<i64>().value_offsets(), rows).len(),
        DataType::Binary => span(array.as_binary::<i32>().value_offsets(), rows).len(),
        DataType::LargeBinary => span(array.as_binary::<i64>().value_offsets(), rows).len(),
        DataType::Utf8View => view_bytes(array.as_string_view().views()),
        DataType::BinaryView => view_bytes(array.as_binary_view().views()),
        DataType::FixedSizeBinary(size) => count * size.unsigned_abs() as usize,
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            bytes(list.values(), span(list.value_offsets(), rows))
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            bytes(list.values(), span(list.value_offsets(), rows))
        }
        DataType::FixedSizeList(_, size) => {
            let size = size.unsigned_abs() as usize;
            bytes(array.as_fixed_size_list().values(), rows.start * size..rows.end * size)
        }
        DataType::ListView(_) => list_view_bytes::<i32>(array, rows),
        DataType::LargeListView(_) => list_view_bytes::<i64>(array, rows),
        DataType::RunEndEncoded(ends, _) => match ends.data_type() {
            DataType::Int16 => run_bytes::<Int16Type>(array, rows),
            DataType::Int32 => run_bytes::<Int32Type>(array, rows),
            _ => run_bytes::<Int64Type>(array, rows),
        },
        DataType::Map(..) => bytes(array.as_map().entries(), span(array.as_map().value_offsets(), rows)),
        DataType::Struct(_) => return array.as_struct().columns().iter().map(|field| bytes(field, rows.clone())).sum(),
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let slice = array.slice(rows.start, count);
            let dictionary = slice.as_any_dictionary();
            return dictionary.normalized_keys().into_iter().map(|key| bytes(dictionary.values(), key..key + 1)).sum();
        }
        other => return count * other.primitive_width().unwrap_or(1),
    };
    content + count * 4
}

fn list_view_bytes<O: OffsetSizeTrait>(array: &dyn Array, rows: Range<usize>) -> usize {
    let list = array.as_list_view::<O>();
    let items = |row| (list.value_offset(row).as_usize(), list.value_size(row).as_usize());
    rows.map(items).map(|(start, length)| bytes(list.values(), start..start + length)).sum()
}

fn run_bytes<R: RunEndIndexType>(array: &dyn Array, rows: Range<usize>) -> usize {
    let runs = array.as_run::<R>();
    rows.map(|row| runs.get_physical_index(row)).map(|run| bytes(runs.values(), run..run + 1)).sum()
}

fn span<O: OffsetSizeTrait>(offsets: &[O], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}
