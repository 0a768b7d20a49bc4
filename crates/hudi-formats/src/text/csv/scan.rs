//! The first pass over a CSV file: checks its rows, profiles its columns and notices rows that are not data.

use encoding_rs::Encoding;

use super::record::Record;
use super::{Layout, Rows};
use crate::error::{Error, ErrorKind, Place, Result, quote};
use crate::options::{DecimalSeparator, InputOptions};
use crate::scalar::number::respell;
use crate::scalar::{is_one_of, looks_missing};
use crate::schema::spell;
use crate::source::Source;
use crate::text::profile::{Context, Members};
use crate::text::window::Window;
use crate::text::{Findings, Syntax};

/// The name that Spark gives to a first column without one, such as the index that pandas and R write.
const INDEX_COLUMN: &str = "_c0";

/// Reads the file with standard quoting, and if that fails with backslash escapes.
pub(in crate::text) fn scan(
    source: &Source,
    encoding: &'static Encoding,
    options: &InputOptions,
    columns: &Members,
) -> Result<Findings> {
    let attempt = |backslash| scan_with(source, encoding, options, columns.clone(), backslash);
    attempt(false).or_else(|error| match error.kind() {
        ErrorKind::Malformed => attempt(true).map_err(|_| error),
        _ => Err(error),
    })
}

fn scan_with(
    source: &Source,
    encoding: &'static Encoding,
    options: &InputOptions,
    mut columns: Members,
    backslash: bool,
) -> Result<Findings> {
    let mut warnings = Vec::new();
    if backslash {
        warnings.push(format!("{}: a backslash inside quotes is read as an escape", source.name()));
    }
    let mut layout = Layout::detect(source, encoding, options, columns.names(), backslash, &mut warnings)?;
    let header_place = source.place().with_line(layout.header_line);
    if layout.header.first().is_some_and(String::is_empty) && has_index(Window::open(source, encoding)?, &layout)? {
        layout.header[0] = INDEX_COLUMN.to_owned();
        warnings.push(format!("{header_place}: the first column has no name and is read as {INDEX_COLUMN}"));
    }
    for (position, name) in layout.header.iter().filter(|name| !name.is_empty()).enumerate() {
        if columns.position(name).map_err(|error| error.at(&header_place))? != position {
            return Err(Error::malformed("the header has this name twice; rename one")
                .in_column(name)
                .at(&header_place));
        }
    }

    let context = Context::new(options, Some(layout.delimiter()));
    let mut rows = Rows::new(Window::open(source, encoding)?, &layout, &options.null_texts);
    let mut oddities = Oddities::default();
    while rows.advance()? {
        oddities.notice(&rows)?;
        for (value, (name, profile)) in rows.values().zip(columns.iter_mut()) {
            profile.observe(&value, rows.place(), &context).map_err(|error| error.in_column(name).at(rows.place()))?;
        }
    }
    oddities.report(&columns, rows.count, &mut warnings)?;
    Ok(Findings { syntax: Syntax::Csv(layout), columns, rows: rows.count, warnings })
}

/// Whether the first row has a value in its first cell.
fn has_index(mut window: Window, layout: &Layout) -> Result<bool> {
    let mut record = Record::default();
    while record.read(&mut window, layout.dialect)? {
        if record.line > layout.header_line && !record.is_blank() {
            return Ok(!record.first().is_empty());
        }
    }
    Ok(false)
}

#[derive(Default)]
struct Oddities {
    /// The first row's place and trimmed cells.
    first: Option<(Place, Vec<String>)>,
    /// The latest row if it reads like totals, and whether it has blank cells.
    totals: Option<(Place, bool)>,
    /// The first unquoted cell with spaces around it in each column.
    padded: Vec<Option<(Place, String)>>,
    /// The first empty cell of each column in a row that quotes every cell.
    quoted_empty: Vec<Option<Place>>,
}

impl Oddities {
    fn notice(&mut self, rows: &Rows) -> Result<()> {
        let texts = || rows.named_cells().map(|cell| cell.text.trim());
        let header = &rows.layout.header;
        if header.len() > 1
            && rows.record.cells().map(|cell| cell.text.trim_start_matches('\u{feff}').trim()).eq(header)
        {
            let message = "the header is repeated here; remove the line, or give the joined files one by one";
            return Err(Error::malformed(message).at(rows.place()));
        }
        if self.first.is_none() {
            self.first = Some((rows.place().clone(), texts().map(str::to_owned).collect()));
            self.padded.resize(header.len(), None);
            self.quoted_empty.resize(header.len(), None);
        }
        let is_number =
            |text| [DecimalSeparator::Point, DecimalSeparator::Comma].iter().any(|&mark| respell(text, mark).is_some());
        let label = rows.record.first().trim_end_matches(':');
        let is_totals = is_one_of(label, &["total", "totals", "grand total", "sum"])
            && texts().skip(1).all(|text| text.is_empty() || is_number(text))
            && texts().any(is_number);
        self.totals = is_totals.then(|| (rows.place().clone(), texts().any(str::is_empty)));
        if rows.is_all_quoted() && !rows.null_texts.iter().any(String::is_empty) {
            for (_, place) in rows.named_cells().zip(&mut self.quoted_empty).filter(|(cell, _)| cell.text.is_empty()) {
                place.get_or_insert_with(|| rows.place().clone());
            }
        }
        for (cell, padded) in rows.named_cells().zip(&mut self.padded) {
            if let Some(text) = rows.bare_text(cell).filter(|text| text.starts_with(' ') || text.ends_with(' ')) {
                padded.get_or_insert_with(|| (rows.place().clone(), quote(text)));
            }
        }
        Ok(())
    }

    fn report(self, columns: &Members, rows: u64, warnings: &mut Vec<String>) -> Result<()> {
        let not_data = |what: &str, name: &str, place: &Place| {
            let message = format!(
                "this looks like a row of {what}; remove the line, or if it is data pass --schema '{} string'",
                spell(name)
            );
            Err(Error::new(ErrorKind::Ambiguous, message).in_column(name).at(place))
        };
        if let (Some((place, has_blanks)), Some((name, profile))) = (&self.totals, columns.iter().next())
            && rows > 1
            && !profile.is_declared()
        {
            if *has_blanks || profile.has_one_stray_text() {
                return not_data("totals", name, place);
            }
            warnings.push(format!("{place}: this looks like a row of totals and is read as data"));
        }
        if let Some((place, texts)) = self.first.as_ref().filter(|(_, texts)| rows > 2 && texts.len() > 1) {
            let filled = || texts.iter().zip(columns.iter()).filter(|(text, _)| !text.is_empty());
            let is_unit = |text: &str| !text.contains(|c: char| c.is_ascii_digit());
            if filled().all(|(text, (_, profile))| is_unit(text) && profile.has_one_stray_text())
                && let Some((_, (name, _))) = filled().find(|(text, _)| !looks_missing(text))
            {
                return not_data("units", name, place);
            }
        }
        if let Some(((place, text), name)) = first_in_text_column(&self.padded, columns) {
            warnings.push(format!("{place}, column {name}: the spaces around {text} are kept; --trim removes them"));
        }
        if let Some((place, name)) = first_in_text_column(&self.quoted_empty, columns) {
            warnings.push(format!("{place}, column {name}: \"\" is read as an empty string; --null '' makes it null"));
        }
        Ok(())
    }
}

/// Of the findings for each column, the first that is in a column of text, with that column's quoted name.
fn first_in_text_column<'a, T>(findings: &'a [Option<T>], columns: &Members) -> Option<(&'a T, String)> {
    let mut in_text = findings.iter().zip(columns.iter()).filter(|(_, (_, profile))| profile.holds_text());
    in_text.find_map(|(finding, (name, _))| Some((finding.as_ref()?, quote(name))))
}
