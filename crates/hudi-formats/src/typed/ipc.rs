//! Arrow IPC files and streams.

use std::io::{BufRead, BufReader};

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::{FileReader, StreamReader};
use arrow::record_batch::RecordBatch;

use super::guard::{damaged, guard};
use crate::detect::ARROW_FILE_MAGIC;
use crate::error::Result;
use crate::input::Batches;
use crate::source::{Cursor, Source};

const FORMAT: &str = "Arrow";
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub(super) struct IpcBatches {
    source: Source,
    /// Opened for the first batch.
    reader: Option<Reader>,
}

enum Reader {
    File(FileReader<BufReader<Cursor>>),
    Stream(StreamReader<BufReader<Cursor>>),
}

impl Reader {
    fn open(source: &Source) -> Result<Self> {
        let bytes = BufReader::new(source.open()?);
        let head = source.bytes(0, 8)?;
        if head == ARROW_FILE_MAGIC {
            return guard(FORMAT, || FileReader::try_new(bytes, None)).map(Self::File);
        }
        // A stream that is cut between two batches would otherwise read as a shorter one.
        if !source.ends_with(&END_OF_STREAM)? {
            return Err(damaged(FORMAT, "it has no end-of-stream marker"));
        }
        guard(FORMAT, || StreamReader::try_new(bytes, None)).map(Self::Stream)
    }
}

impl IpcBatches {
    pub(super) fn open(source: &Source) -> Result<(Self, SchemaRef)> {
        let schema = match Reader::open(source)? {
            Reader::File(reader) => reader.schema(),
            Reader::Stream(reader) => reader.schema(),
        };
        Ok((Self { source: source.clone(), reader: None }, schema))
    }
}

impl Batches for IpcBatches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => self.reader.insert(Reader::open(&self.source)?),
        };
        match reader {
            Reader::File(reader) => guard(FORMAT, || reader.next().transpose()),
            Reader::Stream(reader) => {
                let batch = guard(FORMAT, || reader.next().transpose())?;
                if batch.is_none() && !reader.get_mut().fill_buf()?.is_empty() {
                    return Err(damaged(FORMAT, "bytes follow the end of the stream"));
                }
                Ok(batch)
            }
        }
    }
}
