//! Readying floats for Arrow's comparisons, which go by their bits.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};

/// As Java orders them: -0.0 is below 0.0, and every NaN is one value above all others.
pub(crate) fn as_in_java(values: &ArrayRef) -> ArrayRef {
    // Adding -0.0 changes no number.
    with_one_nan(values, -0.0).unwrap_or_else(|| values.clone())
}

/// As SQL compares them: the same, but -0.0 equals 0.0. It gives `None` for other types.
pub(crate) fn as_in_sql(values: &dyn Array) -> Option<ArrayRef> {
    with_one_nan(values, 0.0)
}

fn with_one_nan(values: &dyn Array, zero: f32) -> Option<ArrayRef> {
    let single = |value: f32| if value.is_nan() { f32::NAN.abs() } else { value + zero };
    let double = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value + f64::from(zero) };
    match values.data_type() {
        DataType::Float32 => Some(Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(single))),
        DataType::Float64 => Some(Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(double))),
        _ => None,
    }
}
