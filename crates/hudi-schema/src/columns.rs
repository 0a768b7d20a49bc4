//! Finding and naming columns.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Fields, Schema, TimeUnit};
use hudi_error::{Classify, Error, Result};
use unicode_general_category::{GeneralCategory, get_general_category};

/// The name under which a column is stored. Avro allows letters, digits and `_`, and no digit first.
pub fn storable_name(name: &str) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || (!c.is_ascii() && is_java_letter(c));
    let cleaned: String = name.chars().map(|c| if allowed(c) { c } else { '_' }).collect();
    if cleaned.starts_with(|c: char| !c.is_ascii_digit()) { cleaned } else { format!("_{cleaned}") }
}

/// Java tests one UTF-16 unit at a time, and unlike Rust does not count vowel signs as letters.
fn is_java_letter(c: char) -> bool {
    use GeneralCategory::{LowercaseLetter, ModifierLetter, OtherLetter, TitlecaseLetter, UppercaseLetter};
    let letters = [UppercaseLetter, LowercaseLetter, TitlecaseLetter, ModifierLetter, OtherLetter];
    c.len_utf16() == 1 && letters.contains(&get_general_category(c))
}

/// What two spellings of one name have in common: they differ only in letter case and in what cannot be stored.
pub fn folded_name(name: &str) -> String {
    storable_name(name).to_lowercase()
}

/// The position of the field called `name`, or failing that of the only one that is [spelled alike](folded_name).
pub fn find_field(fields: &Fields, name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name() == name).or_else(|| {
        let mut alike = spelled_like(fields, name);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The positions of the fields whose names fold as `name` does.
pub(crate) fn spelled_like(fields: &Fields, name: &str) -> impl Iterator<Item = usize> {
    let wanted = folded_name(name);
    (0..fields.len()).filter(move |index| folded_name(fields[*index].name()) == wanted)
}

/// The positions that lead to `path`: a column's name, or `column.field` for a field inside a struct.
fn locate<'a>(schema: &'a Schema, path: &str) -> Result<(Vec<usize>, &'a DataType)> {
    let walk = |parts: &mut dyn Iterator<Item = &str>| {
        let (mut fields, mut steps, mut kind) = (Some(schema.fields()), Vec::new(), None);
        for part in parts {
            let step = find_field(fields?, part)?;
            kind = Some(fields?[step].data_type());
            fields = if let Some(DataType::Struct(inner)) = kind { Some(inner) } else { None };
            steps.push(step);
        }
        Some((steps, kind?))
    };
    walk(&mut path.split('.')).or_else(|| walk(&mut std::iter::once(path))).ok_or_else(|| {
        let names = schema.fields().iter().map(|field| field.name().as_str()).filter(|it| !crate::meta::is_meta(it));
        let names: Vec<_> = names.take(30).collect();
        Error::invalid_input(format!("there is no such column; the columns are: {}", names.join(", "))).in_column(path)
    })
}

/// The position of the column that holds `path`.
pub fn root_of(schema: &Schema, path: &str) -> Result<usize> {
    Ok(locate(schema, path)?.0[0])
}

/// `path`, with each of its names spelled as in `schema`.
pub fn stored_path(schema: &Schema, path: &str) -> Result<String> {
    let (mut fields, mut names) = (schema.fields(), Vec::new());
    for step in locate(schema, path)?.0 {
        names.push(fields[step].name().as_str());
        if let DataType::Struct(inner) = fields[step].data_type() {
            fields = inner;
        }
    }
    Ok(names.join("."))
}

/// The type of the column or struct field at `path`.
pub fn type_at<'a>(schema: &'a Schema, path: &str) -> Result<&'a DataType> {
    Ok(locate(schema, path)?.1)
}

/// The values of the column or struct field at `path`.
pub fn column_at(batch: &RecordBatch, path: &str) -> Result<ArrayRef> {
    let (steps, _) = locate(batch.schema_ref(), path)?;
    steps[1..].iter().try_fold(batch.column(steps[0]).clone(), |parent, step| {
        let child = parent.as_struct().column(*step);
        if parent.null_count() == 0 {
            Ok(child.clone())
        } else {
            nullif(child, &is_null(&parent).or_internal()?).or_internal()
        }
    })
}

/// A type as `--schema` spells it.
pub fn type_name(kind: &DataType) -> String {
    match kind {
        DataType::Boolean => "boolean".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "long".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "string".into(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => "binary".into(),
        DataType::Date32 => "date".into(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::Timestamp(unit, zone) => {
            let digits = match unit {
                TimeUnit::Second => "(0)",
                TimeUnit::Millisecond => "(3)",
                TimeUnit::Microsecond => "",
                TimeUnit::Nanosecond => "(9)",
            };
            format!("timestamp{}{digits}", if zone.is_some() { "" } else { "_ntz" })
        }
        DataType::List(item) | DataType::LargeList(item) => format!("array<{}>", type_name(item.data_type())),
        DataType::Struct(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|it| format!("{}:{}", it.name(), type_name(it.data_type()))).collect();
            format!("struct<{}>", fields.join(","))
        }
        DataType::Map(entry, _) => match entry.data_type() {
            DataType::Struct(parts) => {
                format!("map<{}>", parts.iter().map(|it| type_name(it.data_type())).collect::<Vec<_>>().join(","))
            }
            _ => "map".into(),
        },
        other => other.to_string().to_lowercase(),
    }
}
