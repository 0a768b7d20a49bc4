//! The second pass over a text file, which builds its batches.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::record_batch::{RecordBatch, RecordBatchOptions};
use encoding_rs::Encoding;

use super::column::{Columns, Shared};
use super::window::Window;
use super::{Syntax, csv, json};
use crate::error::{Error, Result};
use crate::input::Batches;
use crate::source::Source;
use crate::{BATCH_BYTES, BATCH_ROWS};

/// All that it takes to read the rows of a text file again.
#[derive(Debug)]
pub(crate) struct TextFile {
    pub(super) source: Source,
    pub(super) encoding: &'static Encoding,
    pub(super) syntax: Syntax,
}

enum Rows {
    Csv(csv::Rows),
    Json(json::Rows),
}

impl TextFile {
    fn rows(&self, null_texts: &[String]) -> Result<Rows> {
        let window = Window::open(&self.source, self.encoding)?;
        Ok(match &self.syntax {
            Syntax::Csv(layout) => Rows::Csv(csv::Rows::new(window, layout, null_texts)),
            Syntax::Json => Rows::Json(json::Rows::new(window)),
        })
    }

    /// The line on which the row with this index begins.
    pub(crate) fn line_of(&self, row_index: u64) -> Option<u64> {
        let mut rows = self.rows(&[]).ok()?;
        let mut line = None;
        for _ in 0..=row_index {
            line = None;
            match &mut rows {
                Rows::Csv(rows) => line = rows.advance().ok()?.then_some(rows.place().line?),
                Rows::Json(rows) => {
                    let found = rows.next(|_, place| {
                        line = place.line;
                        Ok(())
                    });
                    found.ok()?;
                }
            }
            line?;
        }
        line
    }
}

pub(super) struct TextBatches {
    file: Arc<TextFile>,
    schema: SchemaRef,
    columns: Columns,
    shared: Shared,
    /// Opened for the first batch.
    rows: Option<Rows>,
}

impl TextBatches {
    pub(super) fn new(file: Arc<TextFile>, schema: SchemaRef, columns: Columns, null_texts: &[String]) -> Self {
        Self { file, schema, columns, shared: Shared { null_texts: null_texts.to_vec(), bytes: 0 }, rows: None }
    }

    fn push_row(&mut self) -> Result<bool> {
        let rows = match &mut self.rows {
            Some(rows) => rows,
            None => self.rows.insert(self.file.rows(&self.shared.null_texts)?),
        };
        match rows {
            Rows::Json(rows) => rows.next(|members, _| self.columns.push_members(members, &mut self.shared)),
            Rows::Csv(rows) => {
                let found = rows.advance()?;
                if found {
                    self.columns
                        .push_values(rows.values(), &mut self.shared)
                        .map_err(|error| error.at(rows.place()))?;
                }
                Ok(found)
            }
        }
    }
}

impl Batches for TextBatches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.shared.bytes = 0;
        let mut count = 0;
        while count < BATCH_ROWS && self.shared.bytes < BATCH_BYTES && self.push_row()? {
            count += 1;
        }
        if count == 0 {
            return Ok(None);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(count));
        let batch = self
            .columns
            .take()
            .and_then(|arrays| RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options));
        batch.map(Some).map_err(|error| Error::invalid_value(error.to_string()))
    }
}
