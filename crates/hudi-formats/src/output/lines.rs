//! CSV and JSON Lines, formatted in pieces on the current Rayon pool.

use std::io::Write;

use arrow::datatypes::Schema;
use arrow::error::ArrowError;
use arrow::record_batch::RecordBatch;
use rayon::prelude::*;

use super::printer::{Kind, Object, Printer};

const PIECE_ROWS: usize = 1024;

pub(super) fn write_csv_header(schema: &Schema, sink: &mut impl Write) -> Result<(), ArrowError> {
    let mut out = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        let start = out.len();
        out.extend_from_slice(field.name().as_bytes());
        quote_if_needed(&mut out, start);
    }
    if !out.is_empty() {
        out.push(b'\n');
    }
    Ok(sink.write_all(&out)?)
}

pub(super) fn write_csv(batch: &RecordBatch, sink: &mut impl Write) -> Result<(), ArrowError> {
    let printers = batch.columns().iter().map(Printer::new).collect::<Result<Vec<_>, _>>()?;
    write_lines(batch.num_rows(), sink, |row, out| {
        for (index, printer) in printers.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            if !printer.is_null(row) {
                let start = out.len();
                printer.write_plain(row, out);
                if matches!(printer.kind, Kind::Text | Kind::Nested) {
                    quote_if_needed(out, start);
                }
            }
        }
    })
}

pub(super) fn write_json(batch: &RecordBatch, sink: &mut impl Write) -> Result<(), ArrowError> {
    let object = Object::new(batch.schema_ref().fields().iter().map(|field| field.name()), batch.columns())?;
    write_lines(batch.num_rows(), sink, |row, out| object.write(row, out))
}

fn write_lines(
    rows: usize,
    sink: &mut impl Write,
    line: impl Fn(usize, &mut Vec<u8>) + Sync,
) -> Result<(), ArrowError> {
    let piece = |&start: &usize| {
        let mut out = Vec::new();
        for row in start..rows.min(start + PIECE_ROWS) {
            line(row, &mut out);
            out.push(b'\n');
        }
        out
    };
    let starts: Vec<usize> = (0..rows).step_by(PIECE_ROWS).collect();
    for round in starts.chunks(rayon::current_num_threads() * 4) {
        for text in round.par_iter().map(piece).collect::<Vec<_>>() {
            sink.write_all(&text)?;
        }
    }
    Ok(())
}

/// Quotes the cell at `out[start..]` if it holds a special character, or if it is empty or padded: unquoted, that
/// could be taken for a null or for layout.
fn quote_if_needed(out: &mut Vec<u8>, start: usize) {
    let cell = &out[start..];
    let is_padded = || match (cell.first(), cell.last()) {
        (Some(first), Some(last)) if first.is_ascii_graphic() && last.is_ascii_graphic() => false,
        _ => cell.is_empty() || String::from_utf8_lossy(cell).trim().len() != cell.len(),
    };
    if cell.iter().any(|byte| matches!(byte, b',' | b'"' | b'\r' | b'\n')) || is_padded() {
        let cell = out.split_off(start);
        out.push(b'"');
        for byte in cell {
            out.push(byte);
            if byte == b'"' {
                out.push(byte);
            }
        }
        out.push(b'"');
    }
}
