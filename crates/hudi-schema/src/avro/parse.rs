//! From an Avro schema's JSON to its model.

use std::collections::HashMap;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, TimeUnit};
use hudi_error::{Error, Result};
use serde_json::Value as Json;

use super::{AvroType, Fixed, MAX_DEPTH, Record, RecordField};

/// The most memory that a schema may take once its references are written out.
const MAX_BYTES: usize = 64 << 20;
/// About what one type, or one node of an attribute, takes beside its text.
const NODE_BYTES: usize = 256;

impl Record {
    /// Parses a schema whose top is a record.
    pub fn parse(text: &str) -> Result<Self> {
        let json: Json = serde_json::from_str(text).map_err(|cause| malformed(format!("it is not JSON ({cause})")))?;
        match Parser::default().parse(&json, "", 0)?.non_null() {
            AvroType::Record(record) => Ok(record.clone()),
            _ => Err(malformed("it is not a record")),
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// Each named type's definition and namespace.
    named: HashMap<String, (&'a Json, String)>,
    bytes: usize,
}

impl<'a> Parser<'a> {
    fn parse(&mut self, json: &'a Json, namespace: &str, depth: usize) -> Result<AvroType> {
        self.bytes += NODE_BYTES + namespace.len();
        if depth > MAX_DEPTH || self.bytes > MAX_BYTES {
            let limits = format!("{MAX_DEPTH} levels or {} MiB of types", MAX_BYTES >> 20);
            return Err(Error::unsupported(format!("the Avro schema is recursive, or has more than {limits}")));
        }
        match json {
            Json::String(name) => self.by_name(name, namespace, depth),
            Json::Array(branches) => match branches.as_slice() {
                [null, other] | [other, null] if null == "null" && other != "null" && !other.is_array() => {
                    Ok(AvroType::Nullable(Box::new(self.parse(other, namespace, depth)?), branches[0] == "null"))
                }
                _ => Err(Error::unsupported("Avro unions other than of one type and null are not supported")),
            },
            Json::Object(_) => self.complex(json, namespace, depth),
            _ => Err(malformed(format!("`{json}` is not a type"))),
        }
    }

    fn by_name(&mut self, name: &str, namespace: &str, depth: usize) -> Result<AvroType> {
        Ok(match name {
            "null" => AvroType::Null,
            "boolean" => AvroType::Boolean,
            "int" => AvroType::Int,
            "long" => AvroType::Long,
            "float" => AvroType::Float,
            "double" => AvroType::Double,
            "bytes" => AvroType::Bytes,
            "string" => AvroType::String,
            _ => {
                let known = self.named.get(&qualify(name, namespace)).or_else(|| self.named.get(name)).cloned();
                let (definition, namespace) = known.ok_or_else(|| malformed(format!("`{name}` is not a type")))?;
                self.parse(definition, &namespace, depth)?
            }
        })
    }

    fn complex(&mut self, json: &'a Json, namespace: &str, depth: usize) -> Result<AvroType> {
        let kind = json["type"].as_str().ok_or_else(|| malformed("a type has no `type`"))?;
        Ok(match (kind, json["logicalType"].as_str().unwrap_or_default()) {
            ("int", "date") => AvroType::Date,
            ("int", "time-millis") => AvroType::TimeMillis,
            ("long", "time-micros") => AvroType::TimeMicros,
            ("long", "timestamp-millis") => AvroType::Timestamp(TimeUnit::Millisecond, true),
            ("long", "timestamp-micros") => AvroType::Timestamp(TimeUnit::Microsecond, true),
            ("long", "local-timestamp-millis") => AvroType::Timestamp(TimeUnit::Millisecond, false),
            ("long", "local-timestamp-micros") => AvroType::Timestamp(TimeUnit::Microsecond, false),
            ("bytes", "decimal") => decimal(json, None)?,
            ("fixed", logical) => {
                let size = json["size"].as_u64().and_then(|size| size.try_into().ok()).filter(|size| *size > 0);
                let size = size.ok_or_else(|| malformed("a `fixed` needs a size from 1 to 65535"))?;
                let fixed = Fixed { name: self.define(json, namespace)?, size };
                if logical == "decimal" { decimal(json, Some(fixed))? } else { AvroType::Fixed(fixed) }
            }
            ("enum", _) => {
                self.bytes += weight(&json["symbols"]);
                let symbols = json["symbols"].as_array().into_iter().flatten().filter_map(Json::as_str);
                AvroType::Enum(self.define(json, namespace)?, symbols.map(str::to_owned).collect())
            }
            ("array", _) => AvroType::Array(Box::new(self.parse(&json["items"], namespace, depth + 1)?)),
            ("map", _) => AvroType::Map(Box::new(self.parse(&json["values"], namespace, depth + 1)?)),
            ("record", _) => AvroType::Record(self.record(json, namespace, depth)?),
            _ => self.by_name(kind, namespace, depth + 1)?,
        })
    }

    fn record(&mut self, json: &'a Json, namespace: &str, depth: usize) -> Result<Record> {
        let name = self.define(json, namespace)?;
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let fields = json["fields"].as_array().ok_or_else(|| malformed(format!("`{name}` has no fields")))?;
        let fields = fields.iter().map(|field| {
            let name = field["name"].as_str().ok_or_else(|| malformed("a field has no name"))?;
            let kind = self.parse(&field["type"], namespace, depth + 1).map_err(|error| error.in_column(name))?;
            let others = field.as_object().into_iter().flatten().filter(|(key, _)| *key != "name" && *key != "type");
            self.bytes += name.len() + others.clone().map(|(key, value)| key.len() + weight(value)).sum::<usize>();
            let attributes = others.map(|(key, value)| (key.clone(), value.clone())).collect();
            Ok(RecordField { name: name.to_owned(), kind, attributes })
        });
        Ok(Record { fields: fields.collect::<Result<_>>()?, name })
    }

    fn define(&mut self, json: &'a Json, namespace: &str) -> Result<String> {
        let name = json["name"].as_str().ok_or_else(|| malformed("a named type has no name"))?;
        let full = qualify(name, json["namespace"].as_str().unwrap_or(namespace));
        self.bytes += full.len();
        self.named.insert(full.clone(), (json, namespace.to_owned()));
        Ok(full)
    }
}

/// About the memory that a copy of `json` takes.
fn weight(json: &Json) -> usize {
    NODE_BYTES
        + match json {
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(weight).sum(),
            Json::Object(members) => members.iter().map(|(key, value)| key.len() + weight(value)).sum(),
            _ => 0,
        }
}

fn qualify(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

fn decimal(json: &Json, fixed: Option<Fixed>) -> Result<AvroType> {
    let (precision, scale) = (json["precision"].as_u64().unwrap_or(0), json["scale"].as_u64().unwrap_or(0));
    if precision == 0 || scale > precision {
        return Err(malformed(format!("decimal({precision}, {scale}) is not valid")));
    }
    if precision > DECIMAL128_MAX_PRECISION.into() {
        return Err(Error::unsupported(format!("decimals of {precision} digits are not supported; the most is 38")));
    }
    Ok(AvroType::Decimal(precision as u8, scale as i8, fixed))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::malformed(format!("the Avro schema is not valid: {cause}"))
}
