//! Turns the profile of a column into its type, and says when that type may be a surprise.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

use super::profile::{Members, Profile};
use super::tally::{Example, Tally};
use crate::error::quote;
use crate::scalar::moment::Moment;
use crate::scalar::number::Plain;
use crate::scalar::{is_one_of, looks_missing};
use crate::schema::{list_of, type_name};

/// A warning and the file that it is about.
pub(super) type Warning = (Arc<str>, String);

/// The fields for `members`. Those in `given` keep their nullability and metadata.
pub(super) fn fields(members: &Members, given: &Fields, path: &str, warnings: &mut Vec<Warning>) -> Fields {
    let field = |(name, profile): (&str, &Profile)| {
        let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        let data_type = data_type(profile, &path, warnings);
        match given.find(name) {
            Some((_, field)) => retyped(field, data_type),
            None => Arc::new(Field::new(name, data_type, true)),
        }
    };
    members.iter().map(field).collect()
}

fn data_type(profile: &Profile, path: &str, warnings: &mut Vec<Warning>) -> DataType {
    let target = profile.target.as_ref().map(|target| &target.data_type);
    match (target, profile.items.as_deref(), &profile.members) {
        (Some(DataType::Int32), ..) if profile.tally.extent.beyond_int && !profile.is_declared() => DataType::Int64,
        (Some(DataType::List(item)), Some(items), _) => DataType::List(retyped(item, data_type(items, path, warnings))),
        (Some(DataType::Struct(given)), _, Some(members)) => DataType::Struct(fields(members, given, path, warnings)),
        (Some(map @ DataType::Map(entries, sorted)), Some(values), _) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => {
                let pair = vec![pair[0].clone(), retyped(&pair[1], data_type(values, path, warnings))];
                DataType::Map(retyped(entries, DataType::Struct(pair.into())), *sorted)
            }
            _ => map.clone(),
        },
        (Some(given), ..) => given.clone(),
        (None, Some(items), None) if profile.tally.is_empty() => list_of(data_type(items, path, warnings), true),
        // Parquet cannot store a struct without fields.
        (None, None, Some(members)) if profile.tally.is_empty() && members.iter().next().is_some() => {
            DataType::Struct(fields(members, &Fields::empty(), path, warnings))
        }
        (None, None, None) if !profile.has_values => DataType::Null,
        (None, None, None) => {
            let data_type = profile.tally.data_type();
            if let Some((Example { place, text }, remark)) = surprise(&profile.tally, &data_type, path) {
                let warning = format!("{place}, column {}: {} {remark}", quote(path), quote(text));
                warnings.push((place.file.clone(), warning));
            }
            data_type
        }
        (None, ..) => DataType::Utf8,
    }
}

fn retyped(field: &Field, data_type: DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type))
}

/// The value that explains a type which the user may not expect, and what to say about it.
fn surprise<'a>(tally: &'a Tally, data_type: &DataType, path: &str) -> Option<(&'a Example, String)> {
    if let Some(example) =
        tally.first_number.as_ref().filter(|first| data_type.is_numeric() && is_serial_date(path, &first.text))
    {
        let remark = "is read as a number; if it is a spreadsheet's date, export it as one, such as 2024-01-31";
        return Some((example, remark.to_owned()));
    }
    if *data_type != DataType::Utf8 {
        let remark =
            format!("is read as a {}; to keep it as written, make it a string with --schema", type_name(data_type));
        return tally.respelled.as_ref().map(|example| (example, remark));
    }
    let example = tally.first_text.as_ref().filter(|_| !tally.has_codes)?;
    let text = example.text.as_str();
    let remark = if tally.typed() > 0 && looks_missing(text) {
        format!("makes the column a string; if it means no value, pass --null '{text}'")
    } else if Moment::parse(text).is_some_and(|moment| moment.time.is_some_and(|nanos| nanos % 1000 != 0)) {
        "is finer than a microsecond, so the column is a string".to_owned()
    } else if tally.typed() >= tally.texts {
        "makes the column a string; if it should not be, correct the value or give the type with --schema".to_owned()
    } else if Plain::parse(&text.replace(['$', '€', '£', '¥', '%', ',', ' '], "")).is_some()
        && text.contains(['$', '€', '£', '¥', '%'])
    {
        "has a unit, so the column is a string; remove the units to store numbers".to_owned()
    } else {
        return None;
    };
    Some((example, remark))
}

/// Whether a column is named like a date and holds the number that a spreadsheet has for a day from 1982 to 2064.
fn is_serial_date(path: &str, text: &str) -> bool {
    let is_date_word = |word| is_one_of(word, &["date", "day", "datetime", "timestamp", "created", "updated", "at"]);
    path.split(['_', ' ', '.']).any(is_date_word)
        && text.parse().is_ok_and(|days: f64| (30_000.0..60_000.0).contains(&days))
}
