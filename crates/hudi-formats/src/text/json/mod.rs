//! JSON objects, one after another or in a top-level array.

mod parser;

pub(super) use self::parser::parse_whole;
use self::parser::{Failure, Parser};
use super::value::{Member, Value};
use super::window::Window;
use crate::error::{Error, Place, Result, quote};

pub(super) struct Rows {
    window: Window,
    place: Place,
    count: u64,
    in_array: bool,
}

impl Rows {
    pub(super) fn new(window: Window) -> Self {
        Self { place: window.place(0), window, count: 0, in_array: false }
    }

    /// Hands the members of the next object to `visit`. Gives `false` at the end of the file.
    pub(super) fn next(&mut self, visit: impl FnOnce(&[Member], &Place) -> Result<()>) -> Result<bool> {
        if !self.seek_row()? {
            return Ok(false);
        }
        self.count += 1;
        (self.place.row, self.place.line) = (Some(self.count), Some(self.window.line()));
        loop {
            let mut parser = Parser::new(self.window.text());
            let message = match parser.value(0) {
                Ok(Value::Object(members, text)) => {
                    visit(&members, &self.place).map_err(|error| error.at(&self.place))?;
                    let length = text.len();
                    self.window.advance(length);
                    return Ok(true);
                }
                Err(Failure::Incomplete) if !self.window.at_end() => {
                    self.window.extend()?;
                    continue;
                }
                _ if !self.window.text().starts_with('{') => {
                    format!("each row must be a JSON object, but this is {}", quote(first_line(self.window.text())))
                }
                Err(Failure::Invalid(problem)) => {
                    let line = self.window.place(parser.position()).line.filter(|&line| line != self.window.line());
                    let on_line = line.map(|line| format!(" on line {line}")).unwrap_or_default();
                    match first_line(&self.window.text()[parser.position()..]) {
                        "" => format!("invalid JSON{on_line}: {problem}"),
                        rest => format!("invalid JSON{on_line} at {}: {problem}", quote(rest)),
                    }
                }
                Ok(_) | Err(Failure::Incomplete) => "the file ends inside this JSON object; is it cut off?".to_owned(),
            };
            return Err(Error::malformed(message).at(&self.place));
        }
    }

    /// Passes what may stand between rows: spaces, commas, an array's brackets, comments and code fences.
    fn seek_row(&mut self) -> Result<bool> {
        loop {
            let (text, at_end) = (self.window.text(), self.window.at_end());
            let skipped = match text.as_bytes() {
                [] | [_] | [_, _] if !at_end => None,
                [] if self.in_array => {
                    let message = "the file ends inside a JSON array; is it cut off?";
                    return Err(Error::malformed(message).at(&self.window.place(0)));
                }
                [] => return Ok(false),
                [b'\r', b'\n', ..] => Some(2),
                [b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1e, ..] => Some(1),
                [0xef, 0xbb, 0xbf, ..] => Some(3),
                [bracket @ (b'[' | b']'), ..] if self.in_array == (*bracket == b']') => {
                    self.in_array = !self.in_array;
                    Some(1)
                }
                [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => {
                    text.find(['\r', '\n']).or(at_end.then_some(text.len()))
                }
                _ => return Ok(true),
            };
            match skipped {
                Some(count) => self.window.advance(count),
                None => self.window.extend()?,
            }
        }
    }
}

fn first_line(text: &str) -> &str {
    text.split(['\r', '\n']).next().unwrap_or(text)
}
