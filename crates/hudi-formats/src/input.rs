//! Opens input files as streams of batches.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::record_batch::{RecordBatch, RecordBatchReader};

use crate::error::{Error, ErrorKind, Result};
use crate::options::{InputFormat, InputOptions};
use crate::source::Source;
use crate::text::{Survey, TextFile};
use crate::{detect, typed};

/// Opens each path, in order. `-` is standard input.
///
/// Text files are read to their end here, and a column gets one type that holds its values in all of them. A value
/// that does not fit a type given in `options` is reported later, by the [`Input`].
pub fn open_inputs(paths: &[PathBuf], options: &InputOptions) -> Result<Vec<Input>> {
    if paths.iter().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Error::new(ErrorKind::InvalidOption, "standard input (-) can be given only once"));
    }
    let mut survey = Survey::new(options);
    let mut inputs = Vec::new();
    for path in paths {
        let source = Source::new(path)?;
        inputs.push(open(&source, options, &mut survey).map_err(|error| error.at(&source.place()))?);
    }
    let mut text_inputs = survey.finish()?.into_iter();
    Ok(inputs.into_iter().filter_map(|input| input.or_else(|| text_inputs.next())).collect())
}

/// Gives `None` for a text file, which joins `survey` until the types are known.
fn open(source: &Source, options: &InputOptions, survey: &mut Survey) -> Result<Option<Input>> {
    if source.len() == 0 {
        let input = Input::new(source, Arc::new(Schema::empty()), Some(0), Box::new(NoBatches));
        return Ok(Some(input.with_warnings(vec![format!("{}: the file is empty", source.name())])));
    }
    match detect::format_of(source, options)? {
        InputFormat::Parquet => typed::open_parquet(source, options).map(Some),
        InputFormat::Arrow => typed::open_arrow(source, options).map(Some),
        InputFormat::Csv => survey.add_csv(source).map(|()| None),
        InputFormat::JsonLines => survey.add_json(source).map(|()| None),
    }
}

/// What each format's reader provides.
pub(crate) trait Batches: Send {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>>;
}

struct NoBatches;

impl Batches for NoBatches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        Ok(None)
    }
}

/// One file as a stream of batches. Its schema has the file's columns in the file's order, all nullable. A column of
/// text that has neither a given type nor a value has Arrow's null type.
///
/// Errors are [`ArrowError::ExternalError`] holding an [`Error`], and the stream ends after one. Parquet is decoded
/// on the current Rayon pool, so do not call `next` while holding a lock that the pool's tasks take.
pub struct Input {
    schema: SchemaRef,
    rows: Option<u64>,
    locator: Locator,
    warnings: Vec<String>,
    batches: Box<dyn Batches>,
}

impl Input {
    pub(crate) fn new(source: &Source, schema: SchemaRef, rows: Option<u64>, batches: Box<dyn Batches>) -> Self {
        Self { schema, rows, locator: Locator { source: source.clone(), text: None }, warnings: Vec::new(), batches }
    }

    pub(crate) fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    pub(crate) fn with_lines_of(mut self, file: Arc<TextFile>) -> Self {
        self.locator.text = Some(file);
        self
    }

    /// The path as it was given, or `stdin`.
    pub fn name(&self) -> &str {
        self.locator.source.name()
    }

    /// The number of rows. It is known for every format but Arrow.
    pub fn row_count_hint(&self) -> Option<u64> {
        self.rows
    }

    /// Describes rows of this input, even after it has been consumed.
    pub fn locator(&self) -> Locator {
        self.locator.clone()
    }

    /// What the user should be told about how the file is read: skipped title lines, a guessed encoding, a column of
    /// numbers kept as text. Each is one line that names the place and, where there is one, the option to use.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("name", &self.name()).field("schema", &self.schema).finish_non_exhaustive()
    }
}

impl Iterator for Input {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.batches.next_batch().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.batches = Box::new(NoBatches);
        }
        next.map(|batch| batch.map_err(|error| error.at(&self.locator.source.place()).into()))
    }
}

impl RecordBatchReader for Input {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// Says where a row of an [`Input`] is, for errors that are found after it was read.
#[derive(Clone, Debug)]
pub struct Locator {
    source: Source,
    text: Option<Arc<TextFile>>,
}

impl Locator {
    /// Describes the row with this index, counted from 0, as `users.csv, row 3 (line 5)`.
    ///
    /// A text file is read again to find the line, so call this only to report an error.
    pub fn describe(&self, row_index: u64) -> String {
        let mut place = self.source.place().with_row(row_index.saturating_add(1));
        place.line = self.text.as_ref().and_then(|file| file.line_of(row_index));
        place.to_string()
    }
}
