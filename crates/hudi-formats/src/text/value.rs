//! A value of a text file before it has a type. It borrows from the text.

use std::borrow::Cow;

use super::json;
use crate::error::{Error, Result, quote};

#[derive(Debug)]
pub(crate) enum Value<'a> {
    Null,
    Scalar(Cow<'a, str>, Origin),
    /// A JSON array and its text.
    Array(Vec<Value<'a>>, &'a str),
    /// A JSON object and its text.
    Object(Vec<Member<'a>>, &'a str),
}

pub(crate) type Member<'a> = (Cow<'a, str>, Value<'a>);

/// What the syntax around a scalar says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A CSV cell, which may be anything.
    Cell,
    /// A JSON string, which is not inferred to be a number or a boolean.
    String,
    /// A JSON number or boolean.
    Literal,
}

impl Value<'_> {
    /// The value as a string column holds it.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Null => None,
            Self::Scalar(text, _) => Some(text),
            Self::Array(_, text) | Self::Object(_, text) => Some(text),
        }
    }
}

/// Whether trimmed `text` is a missing value in a column that does not hold text.
pub(super) fn is_absent(text: &str, null_texts: &[String]) -> bool {
    matches!(text, "" | "null" | "NULL" | "\\N") || null_texts.iter().any(|null| null == text)
}

/// Reads the JSON text that a scalar holds for an array, map or struct column.
pub(super) fn parse_nested(text: &str) -> Result<Value<'_>> {
    match json::parse_whole(text) {
        Some(value @ (Value::Array(..) | Value::Object(..))) => Ok(value),
        _ => {
            Err(Error::invalid_value(format!("{} is not a JSON array or object, which the column needs", quote(text))))
        }
    }
}
