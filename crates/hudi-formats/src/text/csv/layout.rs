//! Finds the delimiter and the header from the first lines of a file.

use std::cmp::Reverse;

use encoding_rs::Encoding;

use super::record::{Dialect, Record};
use crate::error::{Error, Result, quote};
use crate::names::Names;
use crate::options::{Delimiter, InputOptions};
use crate::scalar::moment::Moment;
use crate::scalar::number::Plain;
use crate::source::Source;
use crate::text::window::Window;

const SAMPLE_ROWS: usize = 64;
const SAMPLE_BYTES: usize = 1 << 20;

/// How the rows of one file are laid out.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(super) dialect: Dialect,
    /// The line on which the header begins.
    pub(super) header_line: u64,
    /// The header's cells, trimmed. Some may be empty.
    pub(super) header: Vec<String>,
    /// The cells in the first row. Exports that end each row but not the header with a delimiter have one more.
    pub(super) first_width: usize,
    /// Whether the spaces before unquoted cells are layout and not text.
    pub(super) trim_start: bool,
    /// The same for the spaces after them.
    pub(super) trim_end: bool,
    /// Whether every name in the header is quoted.
    pub(super) quoted_header: bool,
    /// Whether the table is inside a Markdown code fence.
    pub(super) fenced: bool,
}

impl Layout {
    pub(super) fn detect(
        source: &Source,
        encoding: &'static Encoding,
        options: &InputOptions,
        names: &Names,
        backslash: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let sample = |delimiter| Sample::read(Window::open(source, encoding)?, Dialect { delimiter, backslash }, names);
        let given = options.delimiter.or(announced_delimiter(Window::open(source, encoding)?)?);
        let usual = if source.extension() == "tsv" { b'\t' } else { b',' };
        let mut best = sample(given.map_or(usual, |delimiter| delimiter.0))?;
        for delimiter in b",;\t|".iter().filter(|&&delimiter| given.is_none() && delimiter != usual) {
            let other = sample(*delimiter)?;
            if other.score() > best.score() {
                best = other;
            }
        }
        if let (true, Some(error)) = (best.rows.is_empty(), best.error.take()) {
            return Err(error);
        }
        let layout = best.layout(options);
        if let Some(title) = best.rows[..best.header].first() {
            warnings.push(format!(
                "{}: this is taken as the header, and the lines above it are skipped, starting with {}",
                source.place().with_line(layout.header_line),
                quote(title.record.first()),
            ));
        }
        Ok(layout)
    }

    pub(crate) fn delimiter(&self) -> u8 {
        self.dialect.delimiter
    }
}

/// The delimiter of a first line such as `sep=;`, which is there for Excel.
fn announced_delimiter(mut window: Window) -> Result<Option<Delimiter>> {
    window.extend()?;
    let line = window.text().split(['\r', '\n']).next().unwrap_or("").trim_matches('"');
    Ok(line.strip_prefix("sep=").and_then(|rest| rest.get(..1)?.parse().ok()))
}

struct Row {
    record: Record,
    /// The cells that are not blank.
    filled: usize,
    /// The cells that are known column names.
    known: usize,
    blank_follows: bool,
}

impl Row {
    fn is_remark(&self) -> bool {
        let first = self.record.first();
        first.starts_with("# ") || first.starts_with("//") || first.ends_with(':')
    }

    fn could_be_names(&self) -> bool {
        let is_value = |text: &str| Plain::parse(text).is_some() || Moment::parse(text).is_some();
        !self.record.cells().any(|cell| is_value(cell.text.trim()))
    }

    /// Whether this is a title, a remark or a row of group names above a table that fills `width` columns.
    fn is_title(&self, width: usize) -> bool {
        let unnamed_index = self.record.first().is_empty() && self.filled + 1 == width;
        let sparse = self.filled == 1 || (self.record.len() >= width && self.filled * 2 <= width);
        let set_apart = self.blank_follows || self.is_remark();
        self.filled < width && !unnamed_index && (sparse || set_apart)
    }
}

/// The first rows of a file as one delimiter splits them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Row>,
    header: usize,
    fenced: bool,
    error: Option<Error>,
}

impl Sample {
    fn read(mut window: Window, dialect: Dialect, names: &Names) -> Result<Self> {
        let mut sample = Self { dialect, rows: Vec::new(), header: 0, fenced: false, error: None };
        let (mut record, mut bytes) = (Record::default(), 0);
        while sample.rows.len() < SAMPLE_ROWS && (bytes < SAMPLE_BYTES || sample.rows.len() < 2) {
            match record.read(&mut window, dialect) {
                Ok(true) => {}
                end => {
                    sample.error = end.err();
                    break;
                }
            }
            let filled = record.cells().filter(|cell| !cell.is_blank()).count();
            if record.first().starts_with("```") && (sample.rows.is_empty() || sample.fenced) {
                sample.fenced = true;
            } else if filled == 0 {
                sample.rows.iter_mut().rev().take(1).for_each(|row| row.blank_follows = true);
            } else if record.line > 1 || !record.first().starts_with("sep=") {
                bytes += record.cells().map(|cell| cell.text.len()).sum::<usize>();
                let known = record.cells().filter(|cell| names.find(cell.text).is_some()).count();
                sample.rows.push(Row { record: record.clone(), filled, known, blank_follows: false });
            }
        }
        sample.header = sample.header_by_names().or_else(|| sample.header_by_shape()).unwrap_or(0);
        Ok(sample)
    }

    /// The first row with the most known names, if what is above it cannot be a header with its rows.
    fn header_by_names(&self) -> Option<usize> {
        let (index, header) = self.rows.iter().enumerate().min_by_key(|(_, row)| Reverse(row.known))?;
        let is_above = |row: &Row| row.filled < header.filled || row.is_remark() || row.blank_follows;
        let is_whole = index == 0 || header.known > 1 || header.could_be_names();
        (header.known > 0 && is_whole && self.rows[..index].iter().all(is_above)).then_some(index)
    }

    /// The first row that is not a title, if it holds no numbers or dates.
    fn header_by_shape(&self) -> Option<usize> {
        let widths = || self.rows.iter().map(|row| row.record.len());
        let usual = widths().max_by_key(|&width| (widths().filter(|&other| other == width).count(), width))?;
        let width = self.rows.iter().filter(|row| row.record.len() == usual).map(|row| row.filled).max()?;
        let is_comment = |row: &Row| row.record.first().starts_with('#') && row.record.len() != usual;
        let index = self.rows.iter().position(|row| !row.is_title(width) && !is_comment(row))?;
        self.rows[index].could_be_names().then_some(index)
    }

    /// Higher for a more likely delimiter.
    fn score(&self) -> Option<impl Ord + use<>> {
        let header = self.rows.get(self.header)?;
        let width = header.record.len();
        let even = self.error.is_none() && self.rows[self.header..].iter().all(|row| row.record.len() == width);
        // Below a title, only an even table is evidence: one column of text may hold any punctuation.
        let splits = width > 1 && (self.header == 0 || even || self.dialect.delimiter == b',');
        Some((header.known, splits, even && splits, Reverse(self.header), width))
    }

    fn layout(&self, options: &InputOptions) -> Layout {
        let header = self.rows.get(self.header).map(|row| &row.record);
        let cells = || header.into_iter().flat_map(Record::cells);
        let bare = || cells().filter(|cell| !cell.quoted && !cell.is_blank());
        Layout {
            dialect: self.dialect,
            header_line: header.map_or(u64::MAX, |record| record.line),
            header: cells().map(|cell| cell.text.trim().to_owned()).collect(),
            first_width: self.rows.get(self.header + 1).map_or(0, |row| row.record.len()),
            trim_start: options.trim
                || bare().filter(|cell| cell.text.starts_with(' ')).count() * 2 >= bare().count().max(1),
            trim_end: options.trim
                || bare().filter(|cell| cell.text.ends_with(' ')).count() * 2 >= bare().count().max(1),
            quoted_header: cells().all(|cell| cell.quoted),
            fenced: self.fenced,
        }
    }
}
