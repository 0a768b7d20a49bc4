//! Finding the blocks in a log file, and framing new ones.

use std::ops::Range;

use bytes::Bytes;
use hudi_error::{Error, Result};

use crate::Header;
use crate::cursor::Cursor;

const MAGIC: &[u8] = b"#HUDI#";
const FORMAT_VERSION: i32 = 1;
/// The magic and the size.
const PREFIX: u64 = 14;
/// The version, the type, two entry counts, the content's length and the total.
const MIN_SIZE: u64 = 32;
const FIRST_READ: u64 = 16 << 10;
const MAX_HEADER: u64 = 64 << 20;

/// What a block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockKind {
    /// No content: the header tells readers to cancel an instant's blocks.
    Command,
    /// Keys to delete.
    Delete,
    /// A type that Java uses in memory for torn bytes.
    Corrupt,
    /// Rows as Avro datums.
    Avro,
    /// Rows as a whole HFile.
    HFile,
    /// Rows as a whole Parquet file.
    Parquet,
    /// Change records.
    Changes,
    /// A number that no release defines.
    Unknown(i32),
}

const KINDS: [BlockKind; 7] = {
    use BlockKind::{Avro, Changes, Command, Corrupt, Delete, HFile, Parquet};
    [Command, Delete, Corrupt, Avro, HFile, Parquet, Changes]
};

impl BlockKind {
    /// Its number in a frame.
    pub fn code(self) -> i32 {
        match self {
            Self::Unknown(code) => code,
            known => KINDS.iter().take_while(|kind| **kind != known).count() as i32,
        }
    }

    fn from_code(code: i32) -> Self {
        usize::try_from(code).ok().and_then(|index| KINDS.get(index).copied()).unwrap_or(Self::Unknown(code))
    }
}

/// A whole block, with its content not yet read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Where it lies in the file.
    pub range: Range<u64>,
    /// What it holds.
    pub kind: BlockKind,
    /// Its header.
    pub header: Header,
    /// Where its content lies in the file.
    pub content: Range<u64>,
}

/// A stretch of a log file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// A block.
    Block(Block),
    /// Bytes that are not one, such as a killed writer leaves. Whether that is damage depends on the commits.
    Torn(Range<u64>),
}

/// The frames of a log of `length` bytes. `read` gives exactly the bytes of a range within it.
pub fn scan(length: u64, read: impl Fn(Range<u64>) -> Result<Bytes>) -> Result<Vec<Frame>> {
    let (mut frames, mut offset) = (Vec::new(), 0);
    while offset < length {
        let start = offset;
        if let Some(end) = frame_end(start, length, &read)? {
            frames.push(Frame::Block(block(start..end, &read).map_err(|error| error.at_offset(start))?));
            offset = end;
            continue;
        }
        offset = next_magic(start + 1, length, &read)?;
        match frames.last_mut() {
            Some(Frame::Torn(earlier)) => earlier.end = offset,
            _ => frames.push(Frame::Torn(start..offset)),
        }
    }
    Ok(frames)
}

/// Where the frame at `start` ends, if its two sizes agree.
fn frame_end(start: u64, length: u64, read: &impl Fn(Range<u64>) -> Result<Bytes>) -> Result<Option<u64>> {
    let Some(room) = (length - start).checked_sub(PREFIX) else { return Ok(None) };
    let prefix = read(start..start + PREFIX)?;
    let Some(size) = prefix.strip_prefix(MAGIC).map(|rest| Cursor(rest).i64()).transpose()? else { return Ok(None) };
    if !(MIN_SIZE..=room).contains(&(size as u64)) {
        return Ok(None);
    }
    let end = start + PREFIX + size as u64;
    Ok((Cursor(&read(end - 8..end)?).i64()? == size + MAGIC.len() as i64).then_some(end))
}

fn next_magic(mut from: u64, length: u64, read: &impl Fn(Range<u64>) -> Result<Bytes>) -> Result<u64> {
    while length - from >= MAGIC.len() as u64 {
        let window = read(from..length.min(from + FIRST_READ))?;
        if let Some(found) = window.windows(MAGIC.len()).position(|bytes| bytes == MAGIC) {
            return Ok(from + found as u64);
        }
        from += (window.len() + 1).saturating_sub(MAGIC.len()).max(1) as u64;
    }
    Ok(length)
}

fn block(range: Range<u64>, read: &impl Fn(Range<u64>) -> Result<Bytes>) -> Result<Block> {
    let (start, end) = (range.start + PREFIX, range.end - 8);
    let mut wanted = FIRST_READ;
    loop {
        let window = read(start..end.min(start + wanted))?;
        let mut cursor = Cursor(&window);
        let (version, kind) = (cursor.i32()?, BlockKind::from_code(cursor.i32()?));
        if version != FORMAT_VERSION {
            return Err(Error::unsupported(format!("log format version {version} is not supported")));
        }
        let (header, declared) = match Header::decode(&mut cursor).and_then(|header| Ok((header, cursor.i64()?))) {
            Err(_) if start + wanted < end && wanted < MAX_HEADER => {
                wanted *= 8;
                continue;
            }
            other => other?,
        };
        let first = start + (window.len() - cursor.0.len()) as u64;
        let last = first.saturating_add(declared as u64);
        if last > end - 4 {
            return Err(Error::malformed(format!("the content's length, {declared}, does not fit the block")));
        }
        Header::decode(&mut Cursor(&read(last..end.min(last + MAX_HEADER))?))?;
        return Ok(Block { range, kind, header, content: first..last });
    }
}

/// A whole block.
pub fn encode_block(kind: BlockKind, header: &Header, content: &[u8]) -> Vec<u8> {
    let (header, footer) = (header.encode(), Header::default().encode());
    let size = (8 + header.len() + 8 + content.len() + footer.len() + 8) as u64;
    let parts: [&[u8]; 9] = [
        MAGIC,
        &size.to_be_bytes(),
        &FORMAT_VERSION.to_be_bytes(),
        &kind.code().to_be_bytes(),
        &header,
        &(content.len() as u64).to_be_bytes(),
        content,
        &footer,
        &(size + MAGIC.len() as u64).to_be_bytes(),
    ];
    parts.concat()
}
