//! Delimited text with a header.

mod layout;
mod record;
mod scan;

pub(super) use self::layout::Layout;
use self::record::{Cell, Record};
pub(super) use self::scan::scan;
use super::value::{Origin, Value};
use super::window::Window;
use crate::error::{Error, Place, Result, quote};

/// The data rows of a file, each checked against the header.
pub(super) struct Rows {
    window: Window,
    layout: Layout,
    null_texts: Vec<String>,
    record: Record,
    place: Place,
    count: u64,
}

impl Rows {
    pub(super) fn new(window: Window, layout: &Layout, null_texts: &[String]) -> Self {
        let (layout, null_texts) = (layout.clone(), null_texts.to_vec());
        Self { place: window.place(0), window, layout, null_texts, record: Record::default(), count: 0 }
    }

    /// Moves to the next row. Gives `false` at the end of the file.
    pub(super) fn advance(&mut self) -> Result<bool> {
        while self.record.read(&mut self.window, self.layout.dialect)? {
            let is_fence = self.layout.fenced && self.record.len() == 1 && self.record.first() == "```";
            if self.record.line > self.layout.header_line && !is_fence && !self.record.is_blank() {
                self.count += 1;
                (self.place.row, self.place.line) = (Some(self.count), Some(self.record.line));
                return self.check_width().map(|()| true).map_err(|error| error.at(&self.place));
            }
        }
        Ok(false)
    }

    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    /// The values of the row's named columns.
    pub(super) fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let is_null = |text: &str| self.null_texts.iter().any(|null| null == text);
        let all_quoted = self.is_all_quoted();
        self.named_cells().map(move |cell| match self.bare_text(cell) {
            None if all_quoted && is_null(cell.text) => Value::Null,
            None => Value::Scalar(cell.text.into(), Origin::Cell),
            Some(text) if text.is_empty() || is_null(text) => Value::Null,
            Some(text) => Value::Scalar(text.into(), Origin::Cell),
        })
    }

    /// Whether the file quotes everything, so that quotes say nothing about nulls.
    fn is_all_quoted(&self) -> bool {
        self.layout.quoted_header && self.record.cells().all(|cell| cell.quoted)
    }

    fn named_cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.record.cells().zip(&self.layout.header).filter(|(_, name)| !name.is_empty()).map(|(cell, _)| cell)
    }

    /// The text of an unquoted cell, without the padding of the layout.
    fn bare_text<'a>(&self, cell: Cell<'a>) -> Option<&'a str> {
        let text = if self.layout.trim_start { cell.text.trim_start() } else { cell.text };
        (!cell.quoted).then(|| if self.layout.trim_end { text.trim_end() } else { text })
    }

    fn check_width(&self) -> Result<()> {
        let (header, found) = (&self.layout.header, self.record.len());
        let ragged = |advice: &str| {
            let cells = if found == 1 { "cell" } else { "cells" };
            Error::malformed(format!("the row has {found} {cells} and the header has {}; {advice}", header.len()))
        };
        if let Some(missing) = header.iter().skip(found).find(|name| !name.is_empty()) {
            return Err(ragged("is the row cut off, or is another --delimiter needed?").in_column(missing));
        }
        let extra_is_empty = || self.record.cells().skip(header.len()).all(|cell| cell.is_blank());
        if found > header.len() && !(found == self.layout.first_width && extra_is_empty()) {
            return Err(ragged("quote a value that holds the delimiter, or name another with --delimiter"));
        }
        let mut cells = (1..).zip(self.record.cells().zip(header));
        match cells.find(|(_, (cell, name))| name.is_empty() && !cell.is_blank()) {
            Some((number, (cell, _))) => Err(Error::malformed(format!(
                "cell {number} holds {}, but the header on line {} has no name for it",
                quote(cell.text),
                self.layout.header_line,
            ))),
            None => Ok(()),
        }
    }
}
