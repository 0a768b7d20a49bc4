//! Bringing incoming rows into the table's types without changing any value.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, make_comparator};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Decimal128Type, Fields, SchemaRef};
use arrow::util::display::array_value_to_string;
use hudi_error::{Classify, Error, Result};

use crate::reshape::{self, Lineage};
use crate::{stored, type_name};

/// Incoming rows in the `target` schema, which has [evolved](crate::TableSchema::evolve) to hold them.
///
/// Columns that they lack are null. A value that would be rounded or cut is an error that names its row.
pub fn conform(batch: &RecordBatch, target: &SchemaRef) -> Result<RecordBatch> {
    let conformed = reshape::batch(batch, target, &Lineage::default(), exactly)?;
    check_fields(target.fields(), conformed.columns()).map(|()| conformed)
}

/// As [`conform`], for one column.
pub fn conform_column(values: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    reshape::array(values, target, &Lineage::default(), exactly)
}

fn exactly(values: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    let source = values.data_type();
    if (source, target) == (&DataType::Float32, &DataType::Float64) {
        return Ok(stored::widen_float(values));
    }
    let converted = cast(values, target).map_err(Error::invalid_input)?;
    if (source.is_string() && target.is_string()) || *target == DataType::Binary {
        return Ok(converted);
    }
    let restored = cast(&converted, source).map_err(Error::invalid_input)?;
    if restored.as_ref() == values.as_ref() {
        return Ok(converted);
    }
    let compare = make_comparator(values, &restored, SortOptions::default()).or_internal()?;
    (0..values.len())
        .find(|&row| compare(row, row).is_ne())
        .map_or(Ok(converted), |row| Err(does_not_fit(values, row, target)))
}

fn check_fields(fields: &Fields, columns: &[ArrayRef]) -> Result<()> {
    fields
        .iter()
        .zip(columns)
        .try_for_each(|(field, column)| check_precision(column).map_err(|error| error.in_column(field.name())))
}

/// Arrow does not hold a decimal to its precision, and a file would silently cut the excess digits.
fn check_precision(values: &ArrayRef) -> Result<()> {
    let within = |offsets: &[i32], items: &ArrayRef| {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let owner = |item: u64| offsets.partition_point(|offset| *offset as u64 <= start as u64 + item) as u64 - 1;
        check_precision(&items.slice(start, end - start)).map_err(|error| error.map_row(owner))
    };
    match values.data_type() {
        DataType::List(_) => return within(values.as_list::<i32>().offsets(), values.as_list::<i32>().values()),
        DataType::Map(..) => return within(values.as_map().offsets(), values.as_map().values()),
        DataType::Struct(fields) => return check_fields(fields, values.as_struct().columns()),
        _ => {}
    }
    let Some(decimals) = values.as_primitive_opt::<Decimal128Type>() else { return Ok(()) };
    let limit = 10_u128.saturating_pow(decimals.precision().into());
    let excess = decimals.iter().position(|value| value.is_some_and(|value| value.unsigned_abs() >= limit));
    excess.map_or(Ok(()), |row| Err(does_not_fit(values, row, values.data_type())))
}

fn does_not_fit(values: &ArrayRef, row: usize, target: &DataType) -> Error {
    let value = array_value_to_string(values, row).unwrap_or_else(|_| "the value".to_owned());
    Error::invalid_input(format!("{value} does not fit the table's type, {}", type_name(target))).at_row(row as u64)
}
