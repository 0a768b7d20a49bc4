//! The first rows as a table for people.

use std::io::Write;

use arrow::datatypes::Schema;
use arrow::error::ArrowError;
use arrow::record_batch::RecordBatch;
use comfy_table::{CellAlignment, Table, presets};

use super::printer::Printer;

const SHOWN_ROWS: usize = 100;
const SHOWN_CHARACTERS: usize = 200;

pub(super) struct Preview {
    table: Table,
}

impl Preview {
    pub(super) fn new(schema: &Schema) -> Self {
        let mut table = Table::new();
        table.load_preset(presets::ASCII_FULL_CONDENSED);
        table.set_header(schema.fields().iter().map(|field| shown(field.name())));
        for (column, field) in table.column_iter_mut().zip(schema.fields()) {
            if field.data_type().is_numeric() {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self { table }
    }

    pub(super) fn add(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        let batch = batch.slice(0, batch.num_rows().min(SHOWN_ROWS - self.table.row_count()));
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let printers = batch.columns().iter().map(Printer::new).collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            self.table.add_row(printers.iter().map(|printer| {
                if printer.is_null(row) {
                    return "NULL".to_owned();
                }
                let mut text = Vec::new();
                printer.write_plain(row, &mut text);
                shown(&String::from_utf8_lossy(&text))
            }));
        }
        Ok(())
    }

    /// `rows` counts all rows, shown or not.
    pub(super) fn write(mut self, rows: u64, sink: &mut impl Write) -> Result<(), ArrowError> {
        if self.table.column_count() > 0 {
            writeln!(sink, "{}", self.table)?;
        }
        let count =
            |rows: u64, adjective: &str| format!("{rows} {adjective}{}", if rows == 1 { "row" } else { "rows" });
        match rows - self.table.row_count() as u64 {
            0 => writeln!(sink, "{}", count(rows, ""))?,
            more => writeln!(sink, "{} not shown, {rows} in all; --format csv prints every row", count(more, "more "))?,
        }
        Ok(())
    }
}

/// The text on one line, with nothing that a terminal would act on.
fn shown(text: &str) -> String {
    let mut shown = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(SHOWN_CHARACTERS) {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if characters.next().is_some() {
        shown.push_str("...");
    }
    shown
}
