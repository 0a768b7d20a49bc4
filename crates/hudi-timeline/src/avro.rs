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
    let (schema, record) = split(bytes)?;
    from_json(datum::Schema::parse(schema)?.decode(record)?)
}

/// A container file's schema, and its first block.
pub(crate) fn split(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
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
    let schema = schema.ok_or_else(|| Error::malformed("the Avro file has no schema"))?;
    let sync = input.take(SYNC_BYTES)?;
    if input.0.is_empty() || input.long()? <= 0 {
        return Err(Error::malformed("the Avro file holds no record"));
    }
    let records = input.bytes()?;
    if input.take(SYNC_BYTES)? != sync {
        return Err(Error::malformed("the Avro file's block does not end with its marker"));
    }
    Ok((schema, records))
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
    Encoder::new(schema)?.encode(record)
}

/// Encodes records of one schema, in which a record type may be spelled out more than once.
pub(crate) struct Encoder<'a> {
    spelled_out: &'a Json,
    schema: Schema,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(spelled_out: &'a Json) -> Result<Self> {
        Ok(Self { spelled_out, schema: Schema::parse(with_references(spelled_out)).or_internal()? })
    }

    pub(crate) fn encode(&self, record: &Json) -> Result<Vec<u8>> {
        let mut writer = Writer::new(&self.schema, Vec::new()).or_internal()?;
        writer.unvalidated_append_value(to_value(record, self.spelled_out)?).or_internal()?;
        writer.into_inner().or_internal()
    }
}

/// `schema` as Avro demands it, with each record type defined once and named after that.
pub(crate) fn with_references(schema: &Json) -> Json {
    fn visit(schema: &mut Json, seen: &mut Vec<Json>) {
        if schema["type"] == "record" {
            if seen.contains(&schema["name"]) {
                *schema = schema["name"].take();
                return;
            }
            seen.push(schema["name"].clone());
        }
        match schema {
            Json::Array(items) => items.iter_mut().for_each(|item| visit(item, seen)),
            Json::Object(fields) => fields.values_mut().for_each(|field| visit(field, seen)),
            _ => {}
        }
    }
    let mut schema = schema.clone();
    visit(&mut schema, &mut Vec::new());
    schema
}

fn to_value(json: &Json, schema: &Json) -> Result<Value> {
    let mismatch = || Error::internal(format!("{json} does not fit its Avro type"));
    if let Json::Array(branches) = schema {
        let branch = branches.iter().zip(0..).find(|(it, _)| (**it == "null") == json.is_null());
        let (branch, index) = branch.ok_or_else(mismatch)?;
        return Ok(Value::Union(index, Box::new(to_value(json, branch)?)));
    }
    Ok(match (schema.as_str().or(schema["type"].as_str()).unwrap_or_default(), json) {
        ("null", _) => Value::Null,
        ("boolean", Json::Bool(flag)) => Value::Boolean(*flag),
        ("int", _) => Value::Int(json.as_i64().and_then(|it| it.try_into().ok()).ok_or_else(mismatch)?),
        ("long", _) => Value::Long(json.as_i64().ok_or_else(mismatch)?),
        ("double", _) => Value::Double(json.as_f64().ok_or_else(mismatch)?),
        ("string", Json::String(text)) => Value::String(text.clone()),
        ("array", Json::Array(items)) => {
            Value::Array(items.iter().map(|item| to_value(item, &schema["items"])).collect::<Result<_>>()?)
        }
        ("map", Json::Object(entries)) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.clone(), to_value(value, &schema["values"])?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        ("record", Json::Object(_)) => {
            let field = |field: &Json| {
                let name = field["name"].as_str().unwrap_or_default();
                Ok((name.to_owned(), to_value(&json[name], &field["type"])?))
            };
            Value::Record(schema["fields"].as_array().into_iter().flatten().map(field).collect::<Result<_>>()?)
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
