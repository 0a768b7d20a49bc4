//! The protocol's types and values, to and from Arrow's.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Field, Fields, Float32Type, Float64Type, Schema, TimeUnit};
use arrow::json::ReaderBuilder;
use arrow::util::display::array_value_to_string;
use hudi_error::{Classify, Error, Result};
use serde_json::{Value, json};

use crate::{items, text};

fn scalars() -> [(&'static str, DataType); 10] {
    [
        ("boolean", DataType::Boolean),
        ("int", DataType::Int32),
        ("long", DataType::Int64),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("string", DataType::Utf8),
        ("binary", DataType::Binary),
        ("date", DataType::Date32),
        ("timestamp", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))),
        ("local_timestamp", DataType::Timestamp(TimeUnit::Microsecond, None)),
    ]
}

pub(crate) fn describe_fields(fields: &Fields) -> Value {
    fields.iter().map(|field| json!({"name": field.name(), "type": describe(field.data_type())})).collect()
}

fn describe(kind: &DataType) -> Value {
    match kind {
        DataType::List(item) => json!({"list": describe(item.data_type())}),
        DataType::Map(entry, _) => json!({"map": describe(entry.data_type())["struct"][1]["type"]}),
        DataType::Struct(fields) => json!({"struct": describe_fields(fields)}),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})").into(),
        DataType::FixedSizeBinary(_) => "binary".into(),
        DataType::Timestamp(_, zone) => if zone.is_some() { "timestamp" } else { "local_timestamp" }.into(),
        _ => scalars()
            .into_iter()
            .find(|(_, known)| known == kind)
            .map_or_else(|| kind.to_string().into(), |(name, _)| name.into()),
    }
}

fn parse_fields(columns: &[Value]) -> Result<Fields> {
    columns.iter().map(|column| Ok(Field::new(text(&column["name"])?, parse(&column["type"])?, true))).collect()
}

fn parse(kind: &Value) -> Result<DataType> {
    if let Some(item) = kind.get("list") {
        return Ok(DataType::new_list(parse(item)?, true));
    }
    if let Some(value) = kind.get("map") {
        let (key, value) = (Field::new("key", DataType::Utf8, false), Field::new("value", parse(value)?, true));
        return Ok(Field::new_map("", "entries", key, value, false, true).data_type().clone());
    }
    if let Some(fields) = kind.get("struct") {
        return parse_fields(items(fields)).map(DataType::Struct);
    }
    let name = text(kind)?;
    if let Some((precision, scale)) =
        name.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')?.split_once(','))
    {
        return Ok(DataType::Decimal128(precision.parse().or_internal()?, scale.parse().or_internal()?));
    }
    let known = scalars().into_iter().find(|(known, _)| *known == name);
    known.map(|(_, kind)| kind).ok_or_else(|| Error::internal(format!("the protocol has no type `{name}`")))
}

/// Arrow's JSON reader takes every value in the form that the protocol gives it.
pub(crate) fn rows_from_json(columns: &[Value], rows: &[Value]) -> Result<RecordBatch> {
    let schema = Arc::new(Schema::new(parse_fields(columns)?));
    let mut decoder =
        ReaderBuilder::new(schema.clone()).with_batch_size(rows.len() + 1).build_decoder().or_internal()?;
    decoder.serialize(rows).or_internal()?;
    Ok(decoder.flush().or_internal()?.unwrap_or_else(|| RecordBatch::new_empty(schema)))
}

pub(crate) fn rows_to_json(batch: RecordBatch) -> Result<Vec<Value>> {
    all(&(Arc::new(StructArray::from(batch)) as ArrayRef))
}

fn all(values: &ArrayRef) -> Result<Vec<Value>> {
    (0..values.len()).map(|row| value(values, row)).collect()
}

fn value(values: &ArrayRef, row: usize) -> Result<Value> {
    let float = |number: f64| Value::from(format!("{number:?}").replace("inf", "Infinity"));
    Ok(match values.data_type() {
        _ if values.is_null(row) => Value::Null,
        DataType::List(_) => all(&values.as_list::<i32>().value(row))?.into(),
        DataType::Map(..) => {
            let entries = values.as_map().value(row);
            entries.column(0).as_string::<i32>().iter().flatten().zip(all(entries.column(1))?).collect()
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(values.as_struct().columns());
            members.map(|(field, column)| Ok((field.name(), value(column, row)?))).collect::<Result<_>>()?
        }
        DataType::Float32 => float(values.as_primitive::<Float32Type>().value(row).into()),
        DataType::Float64 => float(values.as_primitive::<Float64Type>().value(row)),
        DataType::Boolean | DataType::Int32 => {
            array_value_to_string(values, row).or_internal()?.parse().or_internal()?
        }
        _ => array_value_to_string(values, row).or_internal()?.into(),
    })
}
