//! Reading what a file holds in the schema that the table has now.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float32Type, Float64Type, SchemaRef, TimeUnit};
use hudi_error::{Error, Result};

use crate::reshape::{self, Lineage, Rule, mismatch};
use crate::text;

const STORED: Rule = Rule { scalar: promote, takes_spellings: false };

/// Stored rows in the `target` schema. Columns that they lack are null, and promoted types convert as in Java.
pub fn adapt(batch: &RecordBatch, target: &SchemaRef, lineage: &Lineage) -> Result<RecordBatch> {
    reshape::batch(batch, target, lineage, STORED)
}

/// As [`adapt`], for one column.
pub fn adapt_column(values: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    reshape::column(values, target, STORED)
}

fn promote(values: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    use DataType as D;
    let cast = |values: &ArrayRef, kind: &DataType| {
        cast_with_options(values, kind, &CastOptions { safe: false, ..CastOptions::default() })
            .map_err(Error::inconsistent)
    };
    let number = |values: &ArrayRef| cast(values, &D::Int64);
    match (values.data_type(), target) {
        (D::Float32, D::Float64) => Ok(widen_float(values)),
        // Some releases labelled milliseconds as microseconds, so the table's word is taken for the unit.
        (D::Timestamp(TimeUnit::Microsecond, Some(_)), D::Timestamp(TimeUnit::Millisecond, Some(_)))
        | (D::Int64, D::Timestamp(..)) => cast(&number(values)?, target),
        (D::Timestamp(unit, _), D::Timestamp(_, zone)) => {
            cast(&cast(&number(values)?, &D::Timestamp(*unit, zone.clone()))?, target)
        }
        (D::Binary | D::Utf8 | D::FixedSizeBinary(_), D::Binary | D::Utf8 | D::FixedSizeBinary(_)) => {
            cast(values, target)
        }
        (source, D::Utf8) if source.is_numeric() || *source == D::Date32 => Ok(Arc::new(text::java_text(values)?)),
        (D::Float32 | D::Float64, D::Decimal128(..)) => cast(&(Arc::new(text::java_text(values)?) as ArrayRef), target),
        (D::Utf8, D::Decimal128(..) | D::Date32)
        | (D::Timestamp(..) | D::Time64(_), D::Int64)
        | (D::Int64, D::Time64(_))
        | (D::Int32, D::Date32 | D::Time32(_)) => cast(values, target),
        (source, _) if source.is_integer() && target.is_numeric() => cast(values, target),
        (source, D::Decimal128(..)) if source.is_decimal() => cast(values, target),
        (source, _) => Err(mismatch(source, target)),
    }
}

/// Widens by way of the shortest decimal text, as Java Hudi does: 0.1 stays 0.1.
pub(crate) fn widen_float(values: &ArrayRef) -> ArrayRef {
    let widen = |value: f32| format!("{value:e}").parse().unwrap_or(f64::from(value));
    Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen))
}
