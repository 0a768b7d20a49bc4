//! Splits delimited text into cells, remembering which were quoted: that tells a null from an empty string.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::text::window::Window;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    /// Whether `\"` is a quote inside quotes, as Spark writes it. A doubled quote always is.
    pub(super) backslash: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a str,
    pub(super) quoted: bool,
}

impl Cell<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    text: String,
    cells: Vec<(Range<usize>, bool)>,
    /// The line on which the record begins.
    pub(super) line: u64,
}

enum Stop {
    /// The window ends before the record does.
    Incomplete,
    /// The offset of an opening quote, and what is wrong after it.
    Invalid(usize, &'static str),
}

impl Record {
    /// Replaces this with the next record. Gives `false` at the end of the file.
    pub(super) fn read(&mut self, window: &mut Window, dialect: Dialect) -> Result<bool> {
        loop {
            if window.at_end() && window.text().is_empty() {
                return Ok(false);
            }
            self.line = window.line();
            match self.split(window.text(), window.at_end(), dialect) {
                Ok(length) => {
                    window.advance(length);
                    return Ok(true);
                }
                Err(Stop::Incomplete) => window.extend()?,
                Err(Stop::Invalid(offset, problem)) => return Err(Error::malformed(problem).at(&window.place(offset))),
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().map(|(range, quoted)| Cell { text: &self.text[range.clone()], quoted: *quoted })
    }

    pub(super) fn first(&self) -> &str {
        self.cells().next().map_or("", |cell| cell.text.trim())
    }

    /// Whether the line has nothing but delimiters and spaces.
    pub(super) fn is_blank(&self) -> bool {
        self.cells().all(|cell| !cell.quoted && cell.is_blank())
    }

    /// Gives the length of the record in `text`, with its line end.
    fn split(&mut self, text: &str, at_end: bool, dialect: Dialect) -> Result<usize, Stop> {
        self.text.clear();
        self.cells.clear();
        let mut position = 0;
        loop {
            let start = self.text.len();
            let quoted_end = self.quoted(text, position, at_end, dialect)?;
            position = quoted_end.unwrap_or_else(|| {
                let rest = &text[position..];
                let length = rest.bytes().position(|byte| ends_cell(byte, dialect)).unwrap_or(rest.len());
                self.text.push_str(&rest[..length]);
                position + length
            });
            self.cells.push((start..self.text.len(), quoted_end.is_some()));
            match &text.as_bytes()[position..] {
                [] | [b'\r'] if !at_end => return Err(Stop::Incomplete),
                [] => return Ok(position),
                [b'\r', b'\n', ..] => return Ok(position + 2),
                [b'\r' | b'\n', ..] => return Ok(position + 1),
                _ => position += 1,
            }
        }
    }

    /// If the cell at `start` is quoted, appends its text and gives its end.
    fn quoted(&mut self, text: &str, start: usize, at_end: bool, dialect: Dialect) -> Result<Option<usize>, Stop> {
        let bytes = text.as_bytes();
        let skip_spaces = |from: usize| {
            from + bytes[from..].iter().take_while(|&&byte| byte == b' ' && byte != dialect.delimiter).count()
        };
        let open = skip_spaces(start);
        if bytes.get(open) != Some(&b'"') {
            return Ok(None);
        }
        let kept = self.text.len();
        let mut position = open + 1;
        loop {
            let is_special = |&byte: &u8| byte == b'"' || (dialect.backslash && byte == b'\\');
            let Some(length) = bytes[position..].iter().position(is_special) else {
                let problem = "a quote opens here and is never closed; is the file cut off?";
                return Err(if at_end { Stop::Invalid(open, problem) } else { Stop::Incomplete });
            };
            self.text.push_str(&text[position..position + length]);
            position += length;
            let (character, length) = match &bytes[position..] {
                [_, b'"', ..] => ('"', 2),
                [b'\\', b'\\', ..] => ('\\', 2),
                [b'\\', ..] => ('\\', 1),
                _ => break,
            };
            self.text.push(character);
            position += length;
        }
        let end = skip_spaces(position + 1);
        if bytes.get(end).is_none_or(|&byte| ends_cell(byte, dialect)) {
            return Ok(Some(end));
        }
        // Tab-separated files often have no quoting, so there a cell may simply begin with a quotation.
        if dialect.delimiter == b'\t' && !text[open..position].contains(['\t', '\n', '\r', '\\']) {
            self.text.truncate(kept);
            return Ok(None);
        }
        Err(Stop::Invalid(
            open,
            "text follows the closing quote of a cell; close the quote, or double a quote inside it",
        ))
    }
}

fn ends_cell(byte: u8, dialect: Dialect) -> bool {
    byte == dialect.delimiter || byte == b'\n' || byte == b'\r'
}
