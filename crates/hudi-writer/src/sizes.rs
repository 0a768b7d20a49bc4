//! How large each row is once dictionaries, runs and views are unpacked, and cutting rows into runs of bounded size.

use arrow::array::{Array, ArrayRef, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{ArrowNativeType, DataType, Int16Type, Int32Type, Int64Type, RunEndIndexType};

/// What a value of varying length takes beside its content.
const OFFSET_BYTES: usize = 4;

/// The bytes of each row.
pub(crate) fn row_sizes(batch: &RecordBatch) -> Vec<usize> {
    let mut sizes = vec![0; batch.num_rows()];
    batch.columns().iter().for_each(|column| add(column, &mut sizes));
    sizes
}

/// Where each run ends, if rows of these `sizes` are cut into runs of at most `budget` bytes or else of one row.
pub(crate) fn run_ends(sizes: impl IntoIterator<Item = usize>, budget: usize) -> Vec<usize> {
    let (mut ends, mut bytes, mut rows) = (Vec::new(), 0, 0);
    for size in sizes {
        if bytes > 0 && bytes + size > budget {
            ends.push(rows);
            bytes = 0;
        }
        (bytes, rows) = (bytes + size, rows + 1);
    }
    ends.extend((rows > 0).then_some(rows));
    ends
}

fn sizes_of(array: &dyn Array) -> Vec<usize> {
    let mut sizes = vec![0; array.len()];
    add(array, &mut sizes);
    sizes
}

fn add(array: &dyn Array, sizes: &mut [usize]) {
    let view = |view: &u128| OFFSET_BYTES + *view as u32 as usize;
    match array.data_type() {
        DataType::Utf8 => add_spans(array.as_string::<i32>().value_offsets(), sizes),
        DataType::LargeUtf8 => add_spans(array.as_string::<i64>().value_offsets(), sizes),
        DataType::Binary => add_spans(array.as_binary::<i32>().value_offsets(), sizes),
        DataType::LargeBinary => add_spans(array.as_binary::<i64>().value_offsets(), sizes),
        DataType::Utf8View => add_each(array.as_string_view().views().iter().map(view), sizes),
        DataType::BinaryView => add_each(array.as_binary_view().views().iter().map(view), sizes),
        DataType::FixedSizeBinary(width) => add_each(std::iter::repeat(width.as_usize()), sizes),
        DataType::Struct(_) => array.as_struct().columns().iter().for_each(|field| add(field, sizes)),
        DataType::List(_) => add_lists(array.as_list::<i32>().offsets(), array.as_list::<i32>().values(), sizes),
        DataType::LargeList(_) => add_lists(array.as_list::<i64>().offsets(), array.as_list::<i64>().values(), sizes),
        DataType::Map(..) => add_lists(array.as_map().offsets(), array.as_map().entries(), sizes),
        DataType::ListView(_) => add_list_views::<i32>(array, sizes),
        DataType::LargeListView(_) => add_list_views::<i64>(array, sizes),
        DataType::FixedSizeList(_, length) => {
            let offsets: Vec<_> = (0..=array.len() as i64).map(|row| row * i64::from(*length)).collect();
            add_lists(&offsets, array.as_fixed_size_list().values(), sizes);
        }
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            add_picks(array.as_any_dictionary().values(), array.as_any_dictionary().normalized_keys(), sizes);
        }
        DataType::RunEndEncoded(ends, _) => match ends.data_type() {
            DataType::Int16 => add_runs::<Int16Type>(array, sizes),
            DataType::Int32 => add_runs::<Int32Type>(array, sizes),
            _ => add_runs::<Int64Type>(array, sizes),
        },
        other => add_each(std::iter::repeat(other.primitive_width().unwrap_or(1)), sizes),
    }
}

fn add_each(more: impl Iterator<Item = usize>, sizes: &mut [usize]) {
    sizes.iter_mut().zip(more).for_each(|(size, more)| *size += more);
}

fn add_spans<O: OffsetSizeTrait>(offsets: &[O], sizes: &mut [usize]) {
    add_each(offsets.windows(2).map(|pair| OFFSET_BYTES + (pair[1] - pair[0]).as_usize()), sizes);
}

fn add_lists<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array, sizes: &mut [usize]) {
    let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    let items = sizes_of(&items.slice(start, end - start));
    let list = |pair: &[O]| items[pair[0].as_usize() - start..pair[1].as_usize() - start].iter().sum::<usize>();
    add_each(offsets.windows(2).map(|pair| OFFSET_BYTES + list(pair)), sizes);
}

fn add_list_views<O: OffsetSizeTrait>(array: &dyn Array, sizes: &mut [usize]) {
    let lists = array.as_list_view::<O>();
    add_each((0..array.len()).map(|row| OFFSET_BYTES + sizes_of(&lists.value(row)).iter().sum::<usize>()), sizes);
}

fn add_runs<R: RunEndIndexType>(array: &dyn Array, sizes: &mut [usize]) {
    let runs = array.as_run::<R>();
    add_picks(runs.values(), (0..array.len()).map(|row| runs.get_physical_index(row)).collect(), sizes);
}

/// Adds the sizes of the `values` at `picks`.
fn add_picks(values: &ArrayRef, picks: Vec<usize>, sizes: &mut [usize]) {
    let values = sizes_of(values);
    add_each(picks.into_iter().map(|pick| values[pick]), sizes);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ListArray, StringArray};
    use arrow::buffer::OffsetBuffer;
    use arrow::compute::cast;
    use arrow::datatypes::Field;

    use super::*;

    #[test]
    fn every_layout_measures_as_the_plain_one() {
        let long = "x".repeat(1000);
        let plain = StringArray::from(vec!["skipped", &long, &long, "ab"]);
        let field = |name, kind| Arc::new(Field::new(name, kind, name != "run_ends"));
        for layout in [
            DataType::Utf8,
            DataType::LargeUtf8,
            DataType::Utf8View,
            DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into()),
            DataType::RunEndEncoded(field("run_ends", DataType::Int32), field("values", DataType::Utf8)),
        ] {
            let values = cast(&plain, &layout).unwrap();
            assert_eq!(sizes_of(&values.slice(1, 3)), [1004, 1004, 6], "{layout}");
            let lists = ListArray::new(field("item", layout), OffsetBuffer::from_lengths([1, 0, 3]), values, None);
            assert_eq!(sizes_of(&lists.slice(1, 2)), [4, 2018]);
        }
    }

    #[test]
    fn a_run_keeps_to_its_budget_unless_it_is_one_row() {
        assert_eq!(run_ends([4, 6, 1, 30, 5, 5, 5], 10), [2, 3, 4, 6, 7]);
        assert_eq!(run_ends([], 10), [0; 0]);
    }
}
