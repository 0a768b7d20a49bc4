//! Avro datums as JSON, in time and memory that are proportional to their bytes.
//!
//! A file brings its own schema, so a general decoder can be made to recurse without end, or to produce any
//! number of values from no bytes.

use std::collections::HashMap;

use hudi_error::{Classify, Error, Result};
use serde_json::{Map, Value as Json};

const MAX_DEPTH: usize = 64;
/// What a value costs of a datum's allowance. Text copied from the schema costs its length.
const VALUE_COST: usize = 32;
const ALLOWANCE_PER_BYTE: usize = 128;
const LEAST_ALLOWANCE: usize = 16 << 10;

/// The bytes that remain to be read.
pub(crate) struct Input<'a>(pub(crate) &'a [u8]);

impl<'a> Input<'a> {
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| Error::malformed("the Avro data is cut short"))
    }

    pub(crate) fn long(&mut self) -> Result<i64> {
        let mut bits = 0_u64;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            bits |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((bits >> 1) as i64 ^ -((bits & 1) as i64));
            }
        }
        Err(Error::malformed("an Avro number has more than 10 bytes"))
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.long()?;
        self.take(length.try_into().unwrap_or(usize::MAX))
    }

    /// Calls `item` for each item of an array or a map. It must fail in the end if it takes no bytes.
    pub(crate) fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                let _size_in_bytes = self.long()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }

    fn text(&mut self) -> Result<&'a str> {
        std::str::from_utf8(self.bytes()?).map_err(|_| Error::malformed("Avro text is not UTF-8"))
    }

    fn choose<'b, T>(&mut self, choices: &'b [T]) -> Result<&'b T> {
        let chosen = usize::try_from(self.long()?).ok().and_then(|index| choices.get(index));
        chosen.ok_or_else(|| Error::malformed("an Avro union or enum has no such choice"))
    }
}

enum Type {
    Boolean,
    Integer,
    Text,
    /// No metadata that is read here is a float or bytes, so those are stepped over and stand as null.
    Skipped(usize),
    SkippedBytes,
    Enum(Vec<String>),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    Record(Vec<(String, Type)>),
    /// An index into [`Schema::named`].
    Named(usize),
}

/// A writer's schema.
pub(crate) struct Schema {
    top: Type,
    named: Vec<Type>,
}

impl Schema {
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        let json: Json = serde_json::from_slice(text).or_malformed()?;
        let mut parser = Parser::default();
        Ok(Self { top: parser.parse(&json, "")?, named: parser.named })
    }

    /// The datum that `bytes` begin with. Records leave out their null fields.
    pub(crate) fn decode(&self, bytes: &[u8]) -> Result<Json> {
        let allowance = bytes.len().saturating_mul(ALLOWANCE_PER_BYTE).saturating_add(LEAST_ALLOWANCE);
        Decoder { named: &self.named, allowance }.value(&self.top, &mut Input(bytes), 0)
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// By namespace and name.
    indexes: HashMap<(&'a str, &'a str), usize>,
    named: Vec<Type>,
}

impl<'a> Parser<'a> {
    fn parse(&mut self, json: &'a Json, namespace: &'a str) -> Result<Type> {
        if let Json::Array(branches) = json {
            return branches.iter().map(|it| self.parse(it, namespace)).collect::<Result<_>>().map(Type::Union);
        }
        Ok(match json.as_str().or(json["type"].as_str()).ok_or_else(|| lacks("type"))? {
            "null" => Type::Skipped(0),
            "boolean" => Type::Boolean,
            "int" | "long" => Type::Integer,
            "float" => Type::Skipped(4),
            "double" => Type::Skipped(8),
            "bytes" => Type::SkippedBytes,
            "string" => Type::Text,
            "array" => Type::Array(self.parse(&json["items"], namespace)?.into()),
            "map" => Type::Map(self.parse(&json["values"], namespace)?.into()),
            kind @ ("record" | "enum" | "fixed") => self.define(kind, json, namespace)?,
            name => {
                let known = self.indexes.get(&qualify(name, namespace)).or(self.indexes.get(&("", name)));
                Type::Named(*known.ok_or_else(|| Error::malformed(format!("`{name}` is not an Avro type")))?)
            }
        })
    }

    fn define(&mut self, kind: &str, json: &'a Json, namespace: &'a str) -> Result<Type> {
        let (namespace, name) = qualify(name_of(json)?, json["namespace"].as_str().unwrap_or(namespace));
        let index = self.named.len();
        self.indexes.insert((namespace, name), index);
        self.named.push(Type::Skipped(0));
        let list = |key: &str| json[key].as_array().map(|items| items.iter()).ok_or_else(|| lacks(key));
        self.named[index] = match kind {
            "record" => {
                let field = |field| Ok((name_of(field)?.to_owned(), self.parse(&field["type"], namespace)?));
                Type::Record(list("fields")?.map(field).collect::<Result<_>>()?)
            }
            "enum" => Type::Enum(list("symbols")?.map(|it| it.as_str().unwrap_or_default().to_owned()).collect()),
            _ => Type::Skipped(json["size"].as_u64().and_then(|it| it.try_into().ok()).ok_or_else(|| lacks("size"))?),
        };
        Ok(Type::Named(index))
    }
}

fn name_of(json: &Json) -> Result<&str> {
    json["name"].as_str().ok_or_else(|| lacks("name"))
}

fn qualify<'a>(name: &'a str, namespace: &'a str) -> (&'a str, &'a str) {
    name.rsplit_once('.').unwrap_or((namespace, name))
}

fn lacks(key: &str) -> Error {
    Error::malformed(format!("a part of the Avro schema has no `{key}`"))
}

struct Decoder<'a> {
    named: &'a [Type],
    allowance: usize,
}

impl Decoder<'_> {
    fn value(&mut self, kind: &Type, input: &mut Input<'_>, depth: usize) -> Result<Json> {
        if depth > MAX_DEPTH {
            return Err(Error::malformed(format!("the Avro data nests more than {MAX_DEPTH} deep")));
        }
        let value = match kind {
            Type::Named(index) => return self.value(&self.named[*index], input, depth),
            Type::Union(branches) => return self.value(input.choose(branches)?, input, depth + 1),
            Type::Boolean => (input.take(1)? != [0]).into(),
            Type::Integer => input.long()?.into(),
            Type::Text => input.text()?.into(),
            Type::Skipped(length) => input.take(*length).map(|_| Json::Null)?,
            Type::SkippedBytes => input.bytes().map(|_| Json::Null)?,
            Type::Enum(symbols) => self.copy(input.choose(symbols)?)?.into(),
            Type::Array(kind) => {
                let mut items = Vec::new();
                input.items(|input| self.value(kind, input, depth + 1).map(|item| items.push(item)))?;
                items.into()
            }
            Type::Map(kind) => {
                let mut entries = Map::new();
                input.items(|input| {
                    entries.insert(input.text()?.to_owned(), self.value(kind, input, depth + 1)?);
                    Ok(())
                })?;
                entries.into()
            }
            Type::Record(fields) => {
                let mut entries = Map::new();
                for (name, kind) in fields {
                    let value = self.value(kind, input, depth + 1)?;
                    if !value.is_null() {
                        entries.insert(self.copy(name)?, value);
                    }
                }
                entries.into()
            }
        };
        self.spend(VALUE_COST).map(|()| value)
    }

    fn copy(&mut self, text: &str) -> Result<String> {
        self.spend(text.len()).map(|()| text.to_owned())
    }

    fn spend(&mut self, cost: usize) -> Result<()> {
        let rest = self.allowance.checked_sub(cost);
        self.allowance =
            rest.ok_or_else(|| Error::malformed("the Avro data claims more values than it has bytes for"))?;
        Ok(())
    }
}
