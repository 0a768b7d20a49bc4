//! Avro container files that hold one metadata record, to and from serde types by way of JSON.

use apache_avro::types::Value;
use apache_avro::{Schema, Writer};
use hudi_error::{Classify, Error, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::datum::{self, Input};

pub(crate) const MAGIC: &[u8] = b"Obj\x01";
const SYNC_BYTES: usize = 16;

/// The record in a container file.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut input = Input(bytes.strip_prefix(MAGIC).ok_or_else(|| Error::malformed("it is not an Avro file"))?);
    let mut schema = None;
    input.items(|input| {
        match (input.bytes()?, input.bytes()?) {
            (b"avro.schema", text) => schema = Some(text),
            (b"avro.codec", codec) if codec != b"null" => {
                let codec = String::from_utf8_lossy(codec);
                return Err(Error::unsupported(format!("metadata that is compressed with `{codec}` is not supported")));
            }
            _ => {}
        }
        Ok(())
    })?;
    let schema = datum::Schema::parse(schema.ok_or_else(|| Error::malformed("the Avro file has no schema"))?)?;
    let sync = input.take(SYNC_BYTES)?;
    if input.0.is_empty() || input.long()? <= 0 {
        return Err(Error::malformed("the Avro file holds no record"));
    }
    let records = input.bytes()?;
    if input.take(SYNC_BYTES)? != sync {
        return Err(Error::malformed("the Avro file's block does not end with its marker"));
    }
    from_json(schema.decode(records)?)
}

/// Reads Java's JSON, in which a null field stands for an absent one.
pub(crate) fn from_json<T: DeserializeOwned>(mut json: Json) -> Result<T> {
    drop_nulls(&mut json);
    serde_json::from_value(json).or_malformed()
}

fn drop_nulls(json: &mut Json) {
    match json {
        Json::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A container file with one record. Fields that `record` lacks are null.
pub(crate) fn encode(schema: &Json, record: &Json) -> Result<Vec<u8>> {
    let schema = Schema::parse(schema.clone()).or_internal()?;
    let mut writer = Writer::new(&schema, Vec::new()).or_internal()?;
    writer.unvalidated_append_value(to_value(record, &schema)?).or_internal()?;
    writer.into_inner().or_internal()
}

fn to_value(json: &Json, schema: &Schema) -> Result<Value> {
    let mismatch = || Error::internal(format!("{json} does not fit its Avro type"));
    Ok(match (schema, json) {
        (Schema::Union(union), _) => {
            let mut branches = union.variants().iter().zip(0..);
            let (branch, index) =
                branches.find(|(it, _)| (**it == Schema::Null) == json.is_null()).ok_or_else(mismatch)?;
            Value::Union(index, Box::new(to_value(json, branch)?))
        }
        (Schema::Null, _) => Value::Null,
        (Schema::Boolean, Json::Bool(flag)) => Value::Boolean(*flag),
        (Schema::Int, _) => Value::Int(json.as_i64().and_then(|it| it.try_into().ok()).ok_or_else(mismatch)?),
        (Schema::Long, _) => Value::Long(json.as_i64().ok_or_else(mismatch)?),
        (Schema::String, Json::String(text)) => Value::String(text.clone()),
        (Schema::Array(array), Json::Array(items)) => {
            Value::Array(items.iter().map(|item| to_value(item, &array.items)).collect::<Result<_>>()?)
        }
        (Schema::Map(map), Json::Object(entries)) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.clone(), to_value(value, &map.types)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        (Schema::Record(record), Json::Object(_)) => {
            let fields = record.fields.iter().map(|it| Ok((it.name.clone(), to_value(&json[&it.name], &it.schema)?)));
            Value::Record(fields.collect::<Result<_>>()?)
        }
        _ => return Err(mismatch()),
    })
}

/// The schema of a record of Java's model. Java matches records by name, and fills in fields that are left out.
pub(crate) fn record(name: &str, fields: impl IntoIterator<Item = Json>) -> Json {
    let fields: Vec<_> = fields.into_iter().collect();
    json!({"type": "record", "name": name, "namespace": "org.apache.hudi.avro.model", "fields": fields})
}

pub(crate) fn required(name: &str, kind: impl Into<Json>) -> Json {
    json!({"name": name, "type": kind.into()})
}

pub(crate) fn optional(name: &str, kind: impl Into<Json>) -> Json {
    json!({"name": name, "type": ["null", kind.into()], "default": null})
}

pub(crate) fn version_field() -> Json {
    json!({"name": "version", "type": ["int", "null"], "default": 1})
}

pub(crate) fn array(items: impl Into<Json>) -> Json {
    json!({"type": "array", "items": items.into()})
}

pub(crate) fn map(values: impl Into<Json>) -> Json {
    json!({"type": "map", "values": values.into()})
}
