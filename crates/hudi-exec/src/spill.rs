//! Batches kept in memory or in a scratch file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use hudi_error::{Classify, Error, Result};

use crate::{Resources, batch_bytes};

/// A scratch file that many threads append batches to. It is made on first use.
#[derive(Debug)]
pub struct SpillFile {
    dir: PathBuf,
    file: OnceLock<Result<File>>,
    end: AtomicU64,
}

impl SpillFile {
    /// An empty file in the folder that `resources` names.
    pub fn new(resources: &Resources) -> Arc<Self> {
        Arc::new(Self { dir: resources.spill_dir().to_owned(), file: OnceLock::new(), end: AtomicU64::new(0) })
    }

    /// Moves `batch` to the file.
    pub fn append(self: &Arc<Self>, batch: &RecordBatch) -> Result<Piece> {
        let bytes = batch_bytes(batch);
        let mut writer =
            StreamWriter::try_new(Vec::with_capacity(bytes + bytes / 8 + 4096), batch.schema_ref()).or_internal()?;
        writer.write(batch).or_internal()?;
        let encoded = writer.into_inner().or_internal()?;
        let offset = self.end.fetch_add(encoded.len() as u64, Ordering::Relaxed);
        self.file()?.write_all_at(&encoded, offset).map_err(|cause| self.failed(&cause))?;
        Ok(Piece {
            rows: batch.num_rows(),
            bytes,
            place: Place::Disk { file: self.clone(), offset, len: encoded.len() },
        })
    }

    fn load(&self, offset: u64, len: usize) -> Result<RecordBatch> {
        let mut encoded = MutableBuffer::from_len_zeroed(len);
        self.file()?.read_exact_at(&mut encoded, offset).map_err(|cause| self.failed(&cause))?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(encoded)).or_internal()?;
        batch.ok_or_else(|| Error::internal("a spilled batch is missing"))
    }

    fn file(&self) -> Result<&File> {
        let opened = self.file.get_or_init(|| tempfile::tempfile_in(&self.dir).map_err(|cause| self.failed(&cause)));
        opened.as_ref().map_err(Error::clone)
    }

    fn failed(&self, cause: &std::io::Error) -> Error {
        Error::storage(format!("a spill file failed: {cause}")).in_file(self.dir.display())
    }
}

/// One batch, in memory or in a [`SpillFile`].
#[derive(Clone, Debug)]
pub struct Piece {
    rows: usize,
    bytes: usize,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Memory(RecordBatch),
    Disk { file: Arc<SpillFile>, offset: u64, len: usize },
}

impl Piece {
    /// A piece in memory.
    pub fn new(batch: RecordBatch) -> Self {
        Self { rows: batch.num_rows(), bytes: batch_bytes(&batch), place: Place::Memory(batch) }
    }

    /// Its number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its size when loaded.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The batch, if it is in memory.
    pub fn resident(&self) -> Option<&RecordBatch> {
        match &self.place {
            Place::Memory(batch) => Some(batch),
            Place::Disk { .. } => None,
        }
    }

    /// Moves it to `file`, unless it is on disk already.
    pub fn spill(&mut self, file: &Arc<SpillFile>) -> Result<()> {
        if let Place::Memory(batch) = &self.place {
            *self = file.append(batch)?;
        }
        Ok(())
    }

    /// The batch, read back if need be.
    pub fn load(&self) -> Result<RecordBatch> {
        match &self.place {
            Place::Memory(batch) => Ok(batch.clone()),
            Place::Disk { file, offset, len } => file.load(*offset, *len),
        }
    }
}
