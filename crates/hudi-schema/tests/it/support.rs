use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Decimal128Array, RecordBatch};

pub(crate) fn array(values: impl Array + 'static) -> ArrayRef {
    Arc::new(values)
}

pub(crate) fn decimals(unscaled: Vec<Option<i128>>, precision: u8, scale: i8) -> ArrayRef {
    array(Decimal128Array::from(unscaled).with_precision_and_scale(precision, scale).unwrap())
}

pub(crate) fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}
