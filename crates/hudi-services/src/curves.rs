//! The orders that clustering sorts rows in.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use arrow::datatypes::Schema;
use arrow::row::{RowConverter, Rows, SortField};
use hudi_error::{Classify, Error, Result};
use hudi_exec::Resources;
use hudi_fs_layout::FileSlice;
use hudi_reader::{SliceReader, Snapshot};
use hudi_schema::{TableSchema, column_at, root_of, stored_path, type_at, type_name};
use hudi_writer::SortKey;

/// The bits of each column's place along its axis.
const BITS: u32 = 16;
/// Between half this many values of each column and this many are kept to find those places by.
const SAMPLE: usize = 8192;
/// Values that agree in this many bytes take the same place.
const PREFIX: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Linear,
    Z,
    Hilbert,
}

impl Order {
    pub(crate) const NAMES: [(&str, Self); 4] =
        [("LINEAR", Self::Linear), ("ZORDER", Self::Z), ("HILBERT", Self::Hilbert), ("z-order", Self::Z)];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// Columns of a table, and how they make one order.
#[derive(Clone, Debug)]
pub(crate) struct SortOrder {
    columns: Vec<String>,
    fields: Vec<SortField>,
    order: Order,
}

impl SortOrder {
    /// There is none without columns.
    pub(crate) fn new(schema: &TableSchema, names: &[String], order: Order) -> Result<Option<Self>> {
        let stored = schema.stored();
        let columns = names.iter().map(|name| stored_path(stored, name)).collect::<Result<Vec<_>>>()?;
        let field = |column: &String| {
            let kind = type_at(stored, column)?;
            if kind.is_nested() || column == "_hoodie_file_name" {
                return Err(Error::invalid_input(format!("rows cannot be sorted by this {}", type_name(kind)))
                    .in_column(column));
            }
            Ok(SortField::new(kind.clone()))
        };
        let fields = columns.iter().map(field).collect::<Result<_>>()?;
        let order = if columns.len() > 1 { order } else { Order::Linear };
        Ok((!columns.is_empty()).then_some(Self { columns, fields, order }))
    }

    pub(crate) fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The sort key for the rows of `slices`.
    ///
    /// A curve runs through each value's rank among a sample, so that every column counts alike, whatever its range.
    pub(crate) fn key(&self, snapshot: &Snapshot, slices: &[FileSlice], resources: &Resources) -> Result<SortKey> {
        let this = self.clone();
        if self.order == Order::Linear {
            let converter = RowConverter::new(self.fields.clone()).or_internal()?;
            return Ok(Box::new(move |batch| {
                converter.convert_columns(&this.values(batch)?).and_then(Rows::try_into_binary).or_internal()
            }));
        }
        let axes = self.sample(snapshot, slices, resources)?;
        Ok(Box::new(move |batch| {
            let (columns, mut point) = (this.comparable(batch)?, vec![0; axes.len()]);
            let key = |row| {
                for (place, (axis, column)) in point.iter_mut().zip(axes.iter().zip(&columns)) {
                    *place = axis.place(column.row(row).data());
                }
                position(&mut point, this.order)
            };
            Ok(BinaryArray::from_iter_values((0..batch.num_rows()).map(key)))
        }))
    }

    fn values(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.columns.iter().map(|column| column_at(batch, column)).collect()
    }

    /// Each column as bytes that compare as its values do.
    fn comparable(&self, batch: &RecordBatch) -> Result<Vec<Rows>> {
        let convert = |(field, values): (&SortField, ArrayRef)| {
            RowConverter::new(vec![field.clone()])?.convert_columns(&[values])
        };
        self.fields.iter().zip(self.values(batch)?).map(|column| convert(column).or_internal()).collect()
    }

    fn sample(&self, snapshot: &Snapshot, slices: &[FileSlice], resources: &Resources) -> Result<Vec<Axis>> {
        let stored = snapshot.schema().stored();
        let roots = self.columns.iter().map(|column| root_of(stored, column));
        let roots = roots.collect::<Result<std::collections::BTreeSet<_>>>()?;
        let schema: Arc<Schema> = Arc::new(stored.project(&Vec::from_iter(roots)).or_internal()?);
        let mut axes = vec![Axis::default(); self.columns.len()];
        for slice in slices {
            for batch in SliceReader::new(snapshot, &schema, resources).read(slice)? {
                resources.interrupt().check()?;
                for (axis, column) in axes.iter_mut().zip(self.comparable(&batch?)?) {
                    column.iter().for_each(|value| axis.offer(value.data()));
                }
            }
        }
        axes.iter_mut().for_each(Axis::finish);
        Ok(axes)
    }
}

/// A sample of one column's values.
#[derive(Clone, Debug, Default)]
struct Axis {
    /// Each with the scrambled number of its row.
    values: Vec<(Vec<u8>, u64)>,
    seen: u64,
    /// A row is kept if its scrambled number begins with this many zero bits.
    thinning: u32,
}

impl Axis {
    fn offer(&mut self, value: &[u8]) {
        self.seen += 1;
        // Every nth row would not do: values often repeat with a period.
        let lot = self.seen.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        if lot.leading_zeros() >= self.thinning {
            self.values.push((value[..value.len().min(PREFIX)].to_vec(), lot));
        }
        if self.values.len() > SAMPLE {
            self.thinning += 1;
            self.values.retain(|(_, lot)| lot.leading_zeros() >= self.thinning);
        }
    }

    fn finish(&mut self) {
        self.values.sort_unstable();
        self.values.dedup_by(|a, b| a.0 == b.0);
    }

    fn place(&self, value: &[u8]) -> u32 {
        let value = &value[..value.len().min(PREFIX)];
        let rank = self.values.partition_point(|(known, _)| known.as_slice() <= value).saturating_sub(1);
        ((rank << BITS) / self.values.len().max(1)) as u32
    }
}

/// How far along the curve `point` lies, as big-endian bytes.
fn position(point: &mut [u32], order: Order) -> Vec<u8> {
    if order == Order::Hilbert {
        to_hilbert(point);
    }
    let mut bytes = vec![0; point.len() * BITS as usize / 8];
    let bits = (0..BITS).rev().flat_map(|bit| point.iter().map(move |place| (place >> bit & 1) as u8));
    bits.enumerate().for_each(|(index, bit)| bytes[index / 8] |= bit << (7 - index % 8));
    bytes
}

/// Changes coordinates so that their interleaved bits count along the Hilbert curve, by the method of Skilling (2004):
/// undo each level's reflections and turns, then decode the Gray code.
fn to_hilbert(point: &mut [u32]) {
    for level in (1..BITS).rev() {
        let lower = (1 << level) - 1;
        for axis in 0..point.len() {
            if point[axis] >> level & 1 == 1 {
                point[0] ^= lower;
            } else {
                let differing = (point[0] ^ point[axis]) & lower;
                point[0] ^= differing;
                point[axis] ^= differing;
            }
        }
    }
    (1..point.len()).for_each(|axis| point[axis] ^= point[axis - 1]);
    let last = point.last().copied().unwrap_or(0);
    let carry = (1..BITS).filter(|level| last >> level & 1 == 1).fold(0, |carry, level| carry ^ ((1 << level) - 1));
    point.iter_mut().for_each(|place| *place ^= carry);
}

#[cfg(test)]
mod tests {
    use super::{BITS, Order, position};

    /// The cells of a grid with 8 to a side, in the curve's order.
    fn walk(dimensions: u32, order: Order) -> Vec<Vec<u32>> {
        let cell = |number: u32| (0..dimensions).map(|axis| number >> (3 * axis) & 7).collect::<Vec<_>>();
        let mut cells: Vec<_> = (0..8_u32.pow(dimensions)).map(cell).collect();
        cells.sort_by_key(|cell| position(&mut cell.iter().map(|it| it << (BITS - 3)).collect::<Vec<_>>(), order));
        cells
    }

    #[test]
    fn each_step_of_the_hilbert_curve_goes_to_a_neighbour() {
        for dimensions in 2..=4 {
            for step in walk(dimensions, Order::Hilbert).windows(2) {
                assert_eq!(step[0].iter().zip(&step[1]).map(|(a, b)| a.abs_diff(*b)).sum::<u32>(), 1, "{step:?}");
            }
        }
    }

    #[test]
    fn the_z_curve_finishes_each_square_before_the_next() {
        assert_eq!(walk(2, Order::Z)[..6], [[0, 0], [0, 1], [1, 0], [1, 1], [0, 2], [0, 3]]);
    }
}
