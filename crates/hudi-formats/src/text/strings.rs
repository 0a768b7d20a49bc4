//! Parses a string column of a typed file into a declared type, by the rules for text files.

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::Field;

use super::column::{Column, Shared};
use super::conventions;
use super::profile::{Context, Members};
use super::value::{Origin, Value};
use crate::error::{Error, Place, Result};
use crate::names::Names;
use crate::options::InputOptions;

/// `first` is the place of the first string. `options` must declare `field`.
pub(crate) fn parse_strings(
    strings: &StringArray,
    field: &Field,
    first: &Place,
    options: &InputOptions,
) -> Result<ArrayRef> {
    let rows = || {
        (first.row.unwrap_or(1)..).zip(strings).map(|(row, text)| {
            (first.clone().with_row(row), text.map_or(Value::Null, |text| Value::Scalar(text.into(), Origin::String)))
        })
    };
    let context = Context::new(options, None);
    let mut members = Members::of_file(options, Names::from_options(options));
    members.position(field.name())?;
    for (_, profile) in members.iter_mut() {
        rows().try_for_each(|(place, value)| {
            profile.observe(&value, &place, &context).map_err(|error| error.at(&place))
        })?;
    }
    conventions::settle(&mut members, &context);

    let mut column = Column::new(field, members.get(field.name()))?;
    let mut shared = Shared { null_texts: options.null_texts.clone(), bytes: 0 };
    rows().try_for_each(|(place, value)| column.push(&value, &mut shared).map_err(|error| error.at(&place)))?;
    column.take().map_err(|error| Error::invalid_value(error.to_string()))
}
