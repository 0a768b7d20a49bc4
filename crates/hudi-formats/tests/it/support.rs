use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use arrow::compute::concat_batches;
use arrow::datatypes::DataType;
use arrow::record_batch::{RecordBatch, RecordBatchReader};
use hudi_formats::{Error, Input, InputOptions, OutputFormat, RowWriter, open_inputs, parse_schema, type_name};
use tempfile::TempDir;

pub(crate) fn options(change: impl FnOnce(&mut InputOptions)) -> InputOptions {
    let mut options = InputOptions::default();
    change(&mut options);
    options
}

pub(crate) fn inferring() -> InputOptions {
    InputOptions::default()
}

pub(crate) fn table(schema: &str) -> InputOptions {
    options(|options| options.table_schema = Some(parse_schema(schema).unwrap()))
}

pub(crate) fn declared(schema: &str) -> InputOptions {
    options(|options| options.declared_schema = Some(parse_schema(schema).unwrap()))
}

/// Files in a temporary folder.
pub(crate) struct Files(TempDir, Vec<std::path::PathBuf>);

impl Files {
    pub(crate) fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap(), Vec::new()).and(name, content)
    }

    pub(crate) fn and(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        self.1.push(path);
        self
    }

    pub(crate) fn open(&self, options: &InputOptions) -> Vec<Input> {
        open_inputs(&self.1, options).unwrap()
    }

    /// A message without the folder's path.
    pub(crate) fn shorten(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.0.path().display()), "")
    }

    pub(crate) fn try_read(&self, options: &InputOptions) -> Result<Vec<Read>, String> {
        let read = |input: Input| {
            let schema = input.schema();
            let warnings = input.warnings().iter().map(|warning| self.shorten(warning)).collect();
            let batches = input.collect::<Result<Vec<_>, _>>().map_err(Error::from)?;
            Ok(Read { batch: concat_batches(&schema, &batches).unwrap(), warnings })
        };
        let all = open_inputs(&self.1, options).and_then(|inputs| inputs.into_iter().map(read).collect());
        all.map_err(|error| self.shorten(&error.to_string()))
    }
}

#[derive(Debug)]
pub(crate) struct Read {
    pub(crate) batch: RecordBatch,
    pub(crate) warnings: Vec<String>,
}

impl Read {
    /// As in `id:long,name:string`.
    pub(crate) fn types(&self) -> String {
        let name = type_name(&DataType::Struct(self.batch.schema().fields().clone()));
        name["struct<".len()..name.len() - 1].to_owned()
    }

    pub(crate) fn json(&self) -> String {
        String::from_utf8(print(OutputFormat::JsonLines, &self.batch)).unwrap().trim_end().to_owned()
    }

    #[track_caller]
    pub(crate) fn assert_warns(&self, parts: &[&str]) {
        assert_mentions(&self.warnings.join("\n"), parts);
    }
}

#[track_caller]
pub(crate) fn read(name: &str, content: impl AsRef<[u8]>, options: &InputOptions) -> Read {
    Files::new(name, content).try_read(options).unwrap().remove(0)
}

#[track_caller]
pub(crate) fn assert_refused(name: &str, content: impl AsRef<[u8]>, options: &InputOptions, parts: &[&str]) {
    assert_mentions(&Files::new(name, content).try_read(options).unwrap_err(), parts);
}

#[track_caller]
pub(crate) fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// A CSV file whose one column, `v`, has these cells.
pub(crate) fn column(cells: &[&str]) -> String {
    cells.iter().fold("v\n".to_owned(), |text, cell| format!("{text}\"{}\"\n", cell.replace('"', "\"\"")))
}

/// The JSON of the values of `v`, with spaces between them.
pub(crate) fn values(read: &Read) -> String {
    read.json().lines().map(|line| &line["{\"v\":".len()..line.len() - 1]).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Default)]
pub(crate) struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn print(format: OutputFormat, batch: &RecordBatch) -> Vec<u8> {
    let buffer = Buffer::default();
    let mut writer = RowWriter::new(format, batch.schema(), Box::new(buffer.clone())).unwrap();
    writer.write(batch).unwrap();
    assert_eq!(writer.finish().unwrap(), batch.num_rows() as u64);
    buffer.bytes()
}
