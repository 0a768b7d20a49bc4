//! The bytes of an input, readable any number of times and from several threads.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::{Error, ErrorKind, Place, Result};

/// A named input. A regular file is opened only while it is read, so that there can be thousands of them.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    name: Arc<str>,
    content: Content,
    len: u64,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    Spooled(Arc<File>),
}

impl Source {
    /// Standard input (`-`) and pipes are copied to a temporary file that has no name.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let stdin = path == Path::new("-");
        let name: Arc<str> = if stdin { "stdin".into() } else { path.display().to_string().into() };
        let found = if stdin { spool(&mut io::stdin().lock()) } else { inspect(path) };
        let (content, len) = found.map_err(|error| error.at(&Place { file: name.clone(), row: None, line: None }))?;
        Ok(Self { name, content, len })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn place(&self) -> Place {
        Place { file: self.name.clone(), row: None, line: None }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// The file's extension in lower case, or nothing.
    pub(crate) fn extension(&self) -> String {
        Path::new(self.name()).extension().map(|text| text.to_string_lossy().to_lowercase()).unwrap_or_default()
    }

    pub(crate) fn open(&self) -> Result<Cursor> {
        let file = match &self.content {
            Content::File(path) => Arc::new(File::open(path)?),
            Content::Spooled(file) => file.clone(),
        };
        Ok(Cursor { file, position: 0, len: self.len })
    }

    /// Up to `count` bytes from `start`.
    pub(crate) fn bytes(&self, start: u64, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.at(start).take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn ends_with(&self, suffix: &[u8]) -> Result<bool> {
        let count = suffix.len() as u64;
        Ok(self.bytes(self.len.saturating_sub(count), count)? == suffix)
    }
}

fn inspect(path: &Path) -> Result<(Content, u64)> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        let example = path.join("*.parquet");
        let message = format!("this is a folder; name the files in it, as in {}", example.display());
        Err(Error::new(ErrorKind::Unsupported, message))
    } else if metadata.is_file() {
        Ok((Content::File(path.to_owned()), metadata.len()))
    } else {
        spool(&mut file)
    }
}

fn spool(reader: &mut impl Read) -> Result<(Content, u64)> {
    let copied = tempfile::tempfile().and_then(|mut file| Ok((io::copy(reader, &mut file)?, file)));
    let (len, file) = copied.map_err(|error| {
        let folder = std::env::temp_dir();
        Error::new(ErrorKind::Io, format!("cannot copy it to a temporary file in {}: {error}", folder.display()))
    })?;
    Ok((Content::Spooled(Arc::new(file)), len))
}

/// A position in a source. Clones move independently, and none sees bytes appended after the source was found.
#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    file: Arc<File>,
    position: u64,
    len: u64,
}

impl Cursor {
    fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = usize::try_from(self.len.saturating_sub(self.position)).unwrap_or(usize::MAX);
        let wanted = buffer.len().min(left);
        if wanted == 0 {
            return Ok(0);
        }
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*self.file, &mut buffer[..wanted], self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&*self.file, &mut buffer[..wanted], self.position)?;
        if count == 0 {
            return Err(io::Error::other("the file became shorter while it was being read"));
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| io::Error::other("an offset points outside the file"))?;
        Ok(self.position)
    }
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes at offset {start} are past the end of the file")));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
