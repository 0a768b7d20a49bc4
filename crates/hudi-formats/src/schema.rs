//! Schemas as SQL spells them.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};

use crate::error::{Error, ErrorKind, Result, quote};

const MAX_DEPTH: usize = 32;

/// Parses a list of columns, such as `id long not null, price decimal(9,2), tags array<string>`.
///
/// Type names are Spark's, in any case. A name with spaces or punctuation goes in backticks or double quotes.
pub fn parse_schema(text: &str) -> Result<SchemaRef> {
    let mut parser = Parser { rest: text };
    let fields = parser.fields(0)?;
    parser.end()?;
    Ok(Arc::new(Schema::new(fields)))
}

/// Parses one type, such as `map<string,long>`.
pub fn parse_type(text: &str) -> Result<DataType> {
    let mut parser = Parser { rest: text };
    let data_type = parser.data_type(0)?;
    parser.end()?;
    Ok(data_type)
}

/// The name that [`parse_type`] has for a type, or Arrow's name where it has none.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Boolean => "boolean".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "long".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Utf8 => "string".into(),
        DataType::Binary => "binary".into(),
        DataType::FixedSizeBinary(size) => format!("fixed({size})"),
        DataType::Date32 => "date".into(),
        DataType::Time32(TimeUnit::Millisecond) => "time(3)".into(),
        DataType::Time64(TimeUnit::Microsecond) => "time".into(),
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => "timestamp".into(),
        DataType::Timestamp(TimeUnit::Millisecond, Some(_)) => "timestamp(3)".into(),
        DataType::Timestamp(TimeUnit::Microsecond, None) => "timestamp_ntz".into(),
        DataType::Timestamp(TimeUnit::Millisecond, None) => "timestamp_ntz(3)".into(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::List(item) => format!("array<{}>", type_name(item.data_type())),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| format!("{}:{}", spell(field.name()), type_name(field.data_type())));
            format!("struct<{}>", fields.collect::<Vec<_>>().join(","))
        }
        other => match map_fields(other) {
            Some((key, value)) => format!("map<{},{}>", type_name(key.data_type()), type_name(value.data_type())),
            None => other.to_string(),
        },
    }
}

/// A column name as a schema spells it.
pub(crate) fn spell(name: &str) -> String {
    if name.chars().all(is_word_char) { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}

/// The key and value of a map type.
pub(crate) fn map_fields(data_type: &DataType) -> Option<(&Field, &Field)> {
    let DataType::Map(entries, _) = data_type else { return None };
    let DataType::Struct(fields) = entries.data_type() else { return None };
    Some((fields.first()?, fields.get(1)?))
}

pub(crate) fn list_of(item: DataType, nullable: bool) -> DataType {
    DataType::List(Arc::new(Field::new("element", item, nullable)))
}

pub(crate) fn utc_timestamp(unit: TimeUnit) -> DataType {
    DataType::Timestamp(unit, Some("UTC".into()))
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn fields(&mut self, depth: usize) -> Result<Fields> {
        let mut fields: Vec<Field> = Vec::new();
        loop {
            let name = self.name()?;
            if fields.iter().any(|field| *field.name() == name) {
                return Err(problem(format!("{} is named twice", quote(&name))));
            }
            self.eat(':');
            let data_type = self.data_type(depth).map_err(|error| error.in_column(&name))?;
            fields.push(Field::new(name, data_type, self.nullable()?));
            if !self.eat(',') {
                return Ok(fields.into());
            }
        }
    }

    fn name(&mut self) -> Result<String> {
        let name = match ['`', '"'].into_iter().find(|&mark| self.eat(mark)) {
            Some(mark) => self.quoted(mark)?,
            None => self.word().to_owned(),
        };
        if name.is_empty() { Err(self.expected("a column name")) } else { Ok(name) }
    }

    fn quoted(&mut self, mark: char) -> Result<String> {
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once(mark).ok_or_else(|| problem("a quoted name is not closed"))?;
            name.push_str(part);
            self.rest = rest;
            let Some(rest) = rest.strip_prefix(mark) else { return Ok(name) };
            name.push(mark);
            self.rest = rest;
        }
    }

    fn data_type(&mut self, depth: usize) -> Result<DataType> {
        if depth > MAX_DEPTH {
            return Err(problem(format!("types are nested more than {MAX_DEPTH} deep")));
        }
        let word = self.word();
        let name = word.to_ascii_lowercase();
        if matches!(name.as_str(), "array" | "list" | "map" | "struct") {
            self.require('<')?;
            let data_type = self.nested(&name, depth + 1)?;
            self.require('>')?;
            return Ok(data_type);
        }
        if word.is_empty() {
            return Err(self.expected("a type"));
        }
        if name == "double" {
            self.eat_word("precision");
        }
        primitive(&name, &self.arguments()?)
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<DataType> {
        match name {
            "struct" => Ok(DataType::Struct(self.fields(depth)?)),
            "map" => {
                let key = Field::new("key", self.data_type(depth)?, false);
                if key.data_type().is_nested() {
                    return Err(problem("the key of a map cannot be an array, map or struct"));
                }
                self.require(',')?;
                let value = Field::new("value", self.data_type(depth)?, self.nullable()?);
                let entries = Field::new("key_value", DataType::Struct(vec![key, value].into()), false);
                Ok(DataType::Map(Arc::new(entries), false))
            }
            _ => Ok(list_of(self.data_type(depth)?, self.nullable()?)),
        }
    }

    fn arguments(&mut self) -> Result<Vec<i32>> {
        let mut arguments = Vec::new();
        if self.eat('(') {
            loop {
                let missing = self.expected("a number");
                arguments.push(self.word().parse().map_err(|_| missing)?);
                if !self.eat(',') {
                    break;
                }
            }
            self.require(')')?;
        }
        Ok(arguments)
    }

    fn nullable(&mut self) -> Result<bool> {
        let not = self.eat_word("not");
        if !self.eat_word("null") && not { Err(self.expected("\"null\"")) } else { Ok(!not) }
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let before = self.rest;
        let found = self.word().eq_ignore_ascii_case(word);
        if !found {
            self.rest = before;
        }
        found
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("\"{mark}\""))) }
    }

    fn end(&self) -> Result<()> {
        if self.rest.trim().is_empty() { Ok(()) } else { Err(self.expected("a comma or the end")) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.trim() {
            "" => problem(format!("expected {what} at the end of the schema")),
            rest => problem(format!("expected {what} at {} in the schema", quote(rest))),
        }
    }
}

fn primitive(name: &str, arguments: &[i32]) -> Result<DataType> {
    use TimeUnit::{Microsecond, Millisecond};
    Ok(match (name, arguments) {
        ("boolean" | "bool", []) => DataType::Boolean,
        ("int" | "integer" | "int32" | "smallint" | "short" | "tinyint" | "byte", []) => DataType::Int32,
        ("long" | "bigint" | "int64", []) => DataType::Int64,
        ("float" | "real" | "float32", []) => DataType::Float32,
        ("double" | "float64", []) => DataType::Float64,
        ("string" | "text", []) | ("varchar" | "char", [] | [_]) => DataType::Utf8,
        ("binary" | "bytes", []) => DataType::Binary,
        ("fixed", &[size @ 1..=65_536]) => DataType::FixedSizeBinary(size),
        ("date", []) => DataType::Date32,
        ("time", [] | [6]) | ("time_micros", []) => DataType::Time64(Microsecond),
        ("time", [3]) | ("time_millis", []) => DataType::Time32(Millisecond),
        ("timestamp" | "timestamp_ltz", [] | [6]) | ("timestamp_micros", []) => utc_timestamp(Microsecond),
        ("timestamp" | "timestamp_ltz", [3]) | ("timestamp_millis", []) => utc_timestamp(Millisecond),
        ("timestamp_ntz", [] | [6]) => DataType::Timestamp(Microsecond, None),
        ("timestamp_ntz", [3]) => DataType::Timestamp(Millisecond, None),
        ("time" | "timestamp" | "timestamp_ltz" | "timestamp_ntz", _) => {
            return Err(problem(format!("the precision of {name} must be 3 or 6")));
        }
        ("decimal" | "numeric", _) => decimal(arguments).ok_or_else(|| {
            problem("a decimal needs a precision from 1 to 38 and a scale no larger, as in decimal(9,2)")
        })?,
        _ => {
            return Err(problem(format!(
                "{}{} is not a type; use boolean, int, long, float, double, decimal(P,S), string, binary, fixed(N), \
                 date, time, timestamp, timestamp_ntz, array<T>, map<K,V> or struct<NAME:T>",
                quote(name),
                if arguments.is_empty() { "" } else { " with those numbers" },
            )));
        }
    })
}

fn decimal(arguments: &[i32]) -> Option<DataType> {
    let (precision, scale) = match *arguments {
        [] => (10, 0),
        [precision] => (precision, 0),
        [precision, scale] => (precision, scale),
        _ => return None,
    };
    let valid = (1..=38).contains(&precision) && scale <= precision;
    valid.then_some(DataType::Decimal128(precision.try_into().ok()?, scale.try_into().ok()?))
}

fn problem(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOption, message)
}
