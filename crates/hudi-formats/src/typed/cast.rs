//! Casts a column of a typed file to its declared type, if that changes no value.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{can_cast_types, cast};
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use arrow::util::display::array_value_to_string;

use crate::error::{Error, Place, Result, quote};
use crate::options::InputOptions;
use crate::schema::type_name;
use crate::text::parse_strings;

/// Fails if no value of `from` has a sure meaning as `to`. A number has none as a time, for want of a unit.
pub(super) fn check(from: &DataType, to: &DataType) -> Result<()> {
    let from = unpacked(from);
    let needs_unit = (from.is_numeric() && to.is_temporal()) || (from.is_temporal() && to.is_numeric());
    if from.is_null() || from.is_string() || (can_cast_types(from, to) && can_cast_types(to, from) && !needs_unit) {
        return Ok(());
    }
    let (from, to) = (type_name(from), type_name(to));
    Err(Error::invalid_value(format!("the file has the type {from}, which cannot become the {to} of --schema")))
}

/// `first` is the place of the array's first row.
pub(super) fn losslessly(array: &ArrayRef, field: &Field, first: &Place, options: &InputOptions) -> Result<ArrayRef> {
    let to = field.data_type();
    let failed = |error: ArrowError| Error::invalid_value(format!("it cannot become {}: {error}", type_name(to)));
    let array = cast(array, unpacked(array.data_type())).map_err(failed)?;
    let from = array.data_type();
    if from.is_null() || (from.is_string() && matches!(to, DataType::Utf8 | DataType::Binary)) {
        return cast(&array, to).map_err(failed);
    }
    if from.is_string() {
        return parse_strings(cast(&array, &DataType::Utf8).map_err(failed)?.as_string(), field, first, options);
    }
    let converted = cast(&array, to).map_err(failed)?;
    let back = cast(&converted, from).map_err(failed)?;
    let differs = |row: &usize| *back.slice(*row, 1) != *array.slice(*row, 1);
    let Some(row) = (*back != *array).then(|| (0..array.len()).find(differs)).flatten() else { return Ok(converted) };
    let value = quote(&array_value_to_string(&array, row).map_err(failed)?);
    let error = Error::invalid_value(format!("{value} does not fit the type {}: it would change", type_name(to)));
    Err(error.at(&first.clone().with_row(first.row.unwrap_or(1) + row as u64)))
}

fn unpacked(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}
