//! Splitting an Avro block's content into its records, a bounded number of bytes at a time.

use std::ops::Range;

use bytes::Bytes;
use hudi_error::{Error, Result};

use crate::cursor::Cursor;

pub(crate) const CONTENT_VERSION: i32 = 3;
const CHUNK_BYTES: u64 = 2 << 20;
const CHUNK_RECORDS: usize = 16_384;

/// Some records of a block, each a bare Avro datum.
#[derive(Clone, Debug)]
pub struct RecordChunk {
    bytes: Bytes,
    records: Vec<Range<usize>>,
}

impl RecordChunk {
    /// The records.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.records.iter().map(|range| &self.bytes[range.clone()])
    }
}

/// Reads the content of an Avro block as [`RecordChunk`]s.
#[derive(Debug)]
pub struct RecordReader<R> {
    read: R,
    unread: Range<u64>,
    remaining: u64,
}

impl<R: Fn(Range<u64>) -> Result<Bytes>> RecordReader<R> {
    /// Starts on the `content` of a block. `read` gives exactly the bytes of a range of the file.
    pub fn new(content: Range<u64>, read: R) -> Result<Self> {
        let prefix = read(content.start..content.end.min(content.start + 8))?;
        let mut cursor = Cursor(&prefix);
        let (version, count) = (cursor.i32()?, cursor.i32()?);
        if !(1..=CONTENT_VERSION).contains(&version) {
            return Err(Error::unsupported(format!("Avro blocks of content version {version} are not supported")));
        }
        let unread = content.start + 8..content.end;
        if count as u64 > (unread.end - unread.start) / 4 {
            return Err(Error::malformed(format!(
                "the block claims {count} records in {} bytes",
                unread.end - unread.start
            )));
        }
        Ok(Self { read, unread, remaining: count as u64 })
    }

    /// How many records are still to come.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    fn read_chunk(&mut self, wanted: u64) -> Result<RecordChunk> {
        let Range { start, end } = self.unread;
        let bytes = (self.read)(start..end.min(start + wanted))?;
        let (mut records, mut used) = (Vec::new(), 0);
        while (records.len() as u64) < self.remaining && records.len() < CHUNK_RECORDS {
            let mut cursor = Cursor(&bytes[used..]);
            match cursor.sized() {
                Ok(record) => {
                    records.push(used + 4..used + 4 + record.len());
                    used += 4 + record.len();
                }
                Err(_) if !records.is_empty() => break,
                Err(error) => {
                    let needed = (Cursor(&bytes).i32()? as u64).saturating_add(4);
                    return if needed > wanted && needed <= end - start { self.read_chunk(needed) } else { Err(error) };
                }
            }
        }
        self.unread.start += used as u64;
        self.remaining -= records.len() as u64;
        Ok(RecordChunk { bytes, records })
    }
}

impl<R: Fn(Range<u64>) -> Result<Bytes>> Iterator for RecordReader<R> {
    type Item = Result<RecordChunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.unread.start;
        let chunk = match (self.remaining, self.unread.end - offset) {
            (0, 0) => return None,
            (0, extra) => Err(Error::malformed(format!("{extra} bytes follow the block's last record"))),
            _ => self.read_chunk(CHUNK_BYTES),
        };
        if chunk.is_err() {
            (self.remaining, self.unread.start) = (0, self.unread.end);
        }
        Some(chunk.map_err(|error| error.at_offset(offset)))
    }
}
