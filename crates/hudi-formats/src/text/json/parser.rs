//! A JSON parser that keeps numbers as their text and says when it needs more.
//!
//! Beyond the standard it takes the bare `NaN` and `Infinity` that Python writes, and trailing commas.

use std::borrow::Cow;

use crate::scalar::number::Plain;
use crate::text::value::{Origin, Value};

const MAX_DEPTH: usize = 32;

pub(super) enum Failure {
    /// The text ends before the value does.
    Incomplete,
    Invalid(&'static str),
}

type Parsed<T> = Result<T, Failure>;

/// Parses text that is exactly one array, object or string.
pub(crate) fn parse_whole(text: &str) -> Option<Value<'_>> {
    let mut parser = Parser::new(text);
    parser.value(0).ok().filter(|_| parser.peek().is_err())
}

pub(super) struct Parser<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn value(&mut self, depth: usize) -> Parsed<Value<'a>> {
        let first = self.peek()?;
        let start = self.position;
        match first {
            b'{' | b'[' if depth > MAX_DEPTH => Err(Failure::Invalid("values are nested too deeply")),
            b'{' => {
                let members = self.sequence(b'}', |parser| {
                    if parser.peek()? != b'"' {
                        return Err(Failure::Invalid("expected a name in double quotes"));
                    }
                    let name = parser.string()?;
                    if !parser.eat(b':')? {
                        return Err(Failure::Invalid("expected a colon"));
                    }
                    Ok((name, parser.value(depth + 1)?))
                })?;
                Ok(Value::Object(members, &self.text[start..self.position]))
            }
            b'[' => {
                let items = self.sequence(b']', |parser| parser.value(depth + 1))?;
                Ok(Value::Array(items, &self.text[start..self.position]))
            }
            b'"' => Ok(Value::Scalar(self.string()?, Origin::String)),
            _ => self.literal(),
        }
    }

    fn sequence<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.position += 1;
        let mut items = Vec::new();
        while !self.eat(close)? {
            items.push(item(self)?);
            if !self.eat(b',')? && self.peek()? != close {
                return Err(Failure::Invalid("expected a comma or a closing bracket"));
            }
        }
        Ok(items)
    }

    fn literal(&mut self) -> Parsed<Value<'a>> {
        let rest = &self.text[self.position..];
        let is_part = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let word = &rest[..rest.bytes().position(|byte| !is_part(byte)).ok_or(Failure::Incomplete)?];
        let value = match word {
            "null" => Value::Null,
            "true" | "false" | "NaN" | "Infinity" | "-Infinity" => Value::Scalar(word.into(), Origin::Literal),
            _ if Plain::parse(word).is_some() => Value::Scalar(word.into(), Origin::Literal),
            _ => return Err(Failure::Invalid("expected a value")),
        };
        self.position += word.len();
        Ok(value)
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        self.position += 1;
        let mut unescaped = String::new();
        loop {
            let rest = &self.text[self.position..];
            let length = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | b'\n' | b'\r'));
            let (part, rest) = rest.split_at(length.ok_or(Failure::Incomplete)?);
            self.position += part.len();
            if rest.starts_with('"') {
                self.position += 1;
                return Ok(if unescaped.is_empty() { part.into() } else { (unescaped + part).into() });
            }
            if !rest.starts_with('\\') {
                return Err(Failure::Invalid("the line ends inside a string; is it cut off?"));
            }
            let (character, length) = unescape(rest.as_bytes())?;
            unescaped.push_str(part);
            unescaped.push(character);
            self.position += length;
        }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Parsed<u8> {
        loop {
            match self.text.as_bytes().get(self.position) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.position += 1,
                next => return next.copied().ok_or(Failure::Incomplete),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> Parsed<bool> {
        let found = self.peek()? == byte;
        self.position += usize::from(found);
        Ok(found)
    }
}

/// The character of the escape that begins `bytes`, and the escape's length.
fn unescape(bytes: &[u8]) -> Parsed<(char, usize)> {
    const HALF: Failure = Failure::Invalid("the escape is half of a surrogate pair");
    let character = match bytes.get(1).ok_or(Failure::Incomplete)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => {
            let first = code_unit(bytes, 2)?;
            if !(0xd800..0xdc00).contains(&first) {
                return Ok((char::from_u32(first).ok_or(HALF)?, 6));
            }
            if bytes.get(6..8).ok_or(Failure::Incomplete)? != b"\\u" {
                return Err(HALF);
            }
            let low = code_unit(bytes, 8)?.checked_sub(0xdc00).filter(|&low| low < 0x400).ok_or(HALF)?;
            return Ok((char::from_u32(0x10000 + ((first - 0xd800) << 10) + low).ok_or(HALF)?, 12));
        }
        _ => return Err(Failure::Invalid("a backslash must be doubled")),
    };
    Ok((character, 2))
}

fn code_unit(bytes: &[u8], start: usize) -> Parsed<u32> {
    let digits = bytes.get(start..start + 4).ok_or(Failure::Incomplete)?;
    let unit = digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?));
    unit.ok_or(Failure::Invalid("expected four hexadecimal digits"))
}
