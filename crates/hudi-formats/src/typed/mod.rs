//! Parquet and Arrow: files that bring their own types.

mod cast;
mod guard;
mod ipc;
mod parquet;
mod size;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use arrow::record_batch::{RecordBatch, RecordBatchOptions};

use self::ipc::IpcBatches;
use self::parquet::ParquetBatches;
use crate::error::{Error, Place, Result};
use crate::input::{Batches, Input};
use crate::names::Names;
use crate::options::InputOptions;
use crate::source::Source;

pub(crate) fn open_parquet(source: &Source, options: &InputOptions) -> Result<Input> {
    let batches = ParquetBatches::open(source)?;
    let (schema, rows) = (batches.schema(), batches.row_count());
    open(source, Box::new(batches), &schema, rows, options)
}

pub(crate) fn open_arrow(source: &Source, options: &InputOptions) -> Result<Input> {
    let (batches, schema) = IpcBatches::open(source)?;
    open(source, Box::new(batches), &schema, None, options)
}

fn open(
    source: &Source,
    inner: Box<dyn Batches>,
    own: &Schema,
    rows: Option<u64>,
    options: &InputOptions,
) -> Result<Input> {
    let schema = conformed_schema(own, options)?;
    let (options, file) = (options.clone(), source.place());
    let batches = Conformed { inner, schema: schema.clone(), options, file, rows_given: 0, pending: None };
    Ok(Input::new(source, schema, rows, Box::new(batches)))
}

/// The file's columns, nullable, with the known spellings of their names and their declared types.
fn conformed_schema(own: &Schema, options: &InputOptions) -> Result<SchemaRef> {
    let names = Names::from_options(options);
    let mut seen = HashSet::new();
    let mut fields: Vec<Field> = Vec::new();
    for field in own.fields() {
        let name = names.resolve(field.name());
        if !seen.insert(name) {
            return Err(Error::malformed("the file has this name twice").in_column(name));
        }
        let mut field = field.as_ref().clone().with_name(name).with_nullable(true);
        let mut declared = options.declared_schema.iter().flat_map(|schema| schema.fields());
        if let Some(declared) = declared.find(|declared| names.resolve(declared.name()) == name)
            && declared.data_type() != field.data_type()
        {
            cast::check(field.data_type(), declared.data_type()).map_err(|error| error.in_column(name))?;
            field = Field::new(name, declared.data_type().clone(), true);
        }
        fields.push(field);
    }
    Ok(Arc::new(Schema::new(fields)))
}

/// A decoder's batches, cut to size and given the input's schema.
struct Conformed {
    inner: Box<dyn Batches>,
    schema: SchemaRef,
    options: InputOptions,
    file: Place,
    rows_given: u64,
    /// The rest of a batch that was too large.
    pending: Option<RecordBatch>,
}

impl Conformed {
    fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let first = self.file.clone().with_row(self.rows_given + 1);
        let column = |(array, field): (&ArrayRef, &FieldRef)| {
            if array.data_type() == field.data_type() {
                return Ok(array.clone());
            }
            cast::losslessly(array, field, &first, &self.options).map_err(|error| error.in_column(field.name()))
        };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
            .map_err(|error| Error::malformed(error.to_string()))
    }
}

impl Batches for Conformed {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            let Some(batch) = self.pending.take().filter(|batch| batch.num_rows() > 0) else {
                let Some(batch) = self.inner.next_batch()? else { return Ok(None) };
                self.pending = Some(batch);
                continue;
            };
            let rows = size::leading_rows(&batch);
            self.pending = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
            let batch = self.conform(&batch.slice(0, rows))?;
            self.rows_given += rows as u64;
            return Ok(Some(batch));
        }
    }
}
