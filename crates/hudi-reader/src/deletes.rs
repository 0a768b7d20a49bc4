//! The ordering values of a delete block, in the terms of the table's ordering columns.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringArray, new_null_array,
};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};
use hudi_error::{Classify, Result};
use hudi_log::{DeleteRecord, OrderingValue};
use hudi_schema::{MergeRule, RowKind};

/// What each delete asks for, and its order key. One whose value cannot be compared with the rows' always applies.
pub(crate) fn versions(rule: &MergeRule, records: &[DeleteRecord]) -> Result<(Vec<RowKind>, BinaryArray)> {
    let fields = rule.ordering_types().len();
    let columns = rule.ordering_types().iter().enumerate().map(|(field, kind)| {
        let values = records.iter().map(|record| match &record.ordering {
            OrderingValue::List(values) if values.len() == fields && fields > 1 => &values[field],
            value if fields == 1 && *value != OrderingValue::ALWAYS => value,
            _ => &OrderingValue::Null,
        });
        column(values, kind)
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let is_ordered = |row| fields > 0 && columns.iter().all(|column| column.is_valid(row));
    let kinds = (0..records.len()).map(|row| if is_ordered(row) { RowKind::Delete } else { RowKind::AlwaysDelete });
    Ok((kinds.collect(), rule.order_keys_of(&columns, records.len())?))
}

/// The values as a column of type `kind`, with null for any of another type.
fn column<'a>(values: impl ExactSizeIterator<Item = &'a OrderingValue>, kind: &DataType) -> Result<ArrayRef> {
    use OrderingValue as V;
    let column: ArrayRef = match kind {
        DataType::Boolean => {
            Arc::new(values.map(|it| if let V::Boolean(it) = it { Some(*it) } else { None }).collect::<BooleanArray>())
        }
        DataType::Utf8 => {
            Arc::new(values.map(|it| if let V::Text(it) = it { Some(it) } else { None }).collect::<StringArray>())
        }
        DataType::Binary => {
            Arc::new(values.map(|it| if let V::Bytes(it) = it { Some(it) } else { None }).collect::<BinaryArray>())
        }
        DataType::Decimal128(..) => {
            let numbers: Decimal128Array =
                values.map(|it| if let V::Decimal(it) = it { Some(*it) } else { None }).collect();
            Arc::new(numbers.with_data_type(DataType::Decimal128(38, V::DECIMAL_SCALE)))
        }
        DataType::Float32 | DataType::Float64 => Arc::new(values.map(float).collect::<Float64Array>()),
        DataType::Int32 | DataType::Date32 | DataType::Time32(_) => {
            cast(&values.map(|it| integer(it, kind)).collect::<Int64Array>(), &DataType::Int32).or_internal()?
        }
        DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..) => {
            Arc::new(values.map(|it| integer(it, kind)).collect::<Int64Array>())
        }
        _ => new_null_array(kind, values.len()),
    };
    cast(&column, kind).or_internal()
}

fn float(value: &OrderingValue) -> Option<f64> {
    match value {
        OrderingValue::Float(number) => number.to_string().parse().ok(),
        OrderingValue::Double(number) => Some(*number),
        _ => None,
    }
}

fn integer(value: &OrderingValue, kind: &DataType) -> Option<i64> {
    match (value, kind) {
        (OrderingValue::Int(number), DataType::Int32 | DataType::Int64 | DataType::Date32 | DataType::Time32(_))
        | (OrderingValue::Date(number), DataType::Date32) => Some((*number).into()),
        (OrderingValue::Timestamp(micros), DataType::Timestamp(TimeUnit::Millisecond, _)) => {
            Some(micros.div_euclid(1000))
        }
        (OrderingValue::Long(number), DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..))
        | (OrderingValue::Timestamp(number), DataType::Timestamp(..))
        | (OrderingValue::Time(number), DataType::Time64(_)) => Some(*number),
        _ => None,
    }
}
