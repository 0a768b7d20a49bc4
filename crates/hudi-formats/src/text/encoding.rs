//! Works out the encoding of a text file.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Error, ErrorKind, Result};
use crate::options::InputOptions;
use crate::source::Source;

const CHUNK_BYTES: u64 = 1 << 18;

/// Western European words have few accented letters in a row. Cyrillic, Greek and Asian text has long runs.
const LONGEST_WESTERN_RUN: usize = 3;

/// The encoding that the first bytes show: a byte-order mark, or the zero bytes of UTF-16.
pub(crate) fn evident(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).or(match head {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    })
}

pub(super) fn detect(source: &Source, options: &InputOptions, warnings: &mut Vec<String>) -> Result<&'static Encoding> {
    let head = source.bytes(0, 4)?;
    if head == [0xff, 0xfe, 0, 0] || head == [0, 0, 0xfe, 0xff] {
        return Err(Error::new(ErrorKind::Unsupported, "the file is UTF-32; save it as UTF-8"));
    }
    if let Some(encoding) = evident(&head).or(options.encoding.map(|given| given.0)) {
        return Ok(encoding);
    }
    let census = Census::take(source)?;
    let Some(offset) = census.first_invalid else { return Ok(UTF_8) };
    let place = source.place().with_line(line_at(source, offset)?);
    if census.has_utf8 || census.longest_run > LONGEST_WESTERN_RUN {
        let message = "the text is not valid UTF-8; if the file is not damaged or cut off, name its encoding with \
                       --encoding, such as windows-1252, windows-1251, shift_jis or gbk";
        return Err(Error::new(ErrorKind::Ambiguous, message).at(&place));
    }
    warnings.push(format!("{place}: the text is not UTF-8 and is read as Windows-1252; --encoding names another"));
    Ok(WINDOWS_1252)
}

/// What a file's bytes outside ASCII look like.
#[derive(Default)]
struct Census {
    first_invalid: Option<u64>,
    has_utf8: bool,
    longest_run: usize,
}

impl Census {
    fn take(source: &Source) -> Result<Self> {
        let mut census = Self::default();
        let mut reader = source.open()?;
        let (mut bytes, mut offset) = (Vec::new(), 0);
        loop {
            let at_end = reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)? == 0;
            // The last character may continue in the next chunk, so it waits for that.
            let last_start =
                bytes.iter().rposition(|byte| byte & 0xc0 != 0x80).filter(|start| bytes.len() - start <= 4);
            let end = last_start.filter(|_| !at_end).unwrap_or(bytes.len());
            census.count(&bytes[..end], offset);
            if at_end {
                return Ok(census);
            }
            bytes.drain(..end);
            offset += end as u64;
        }
    }

    fn count(&mut self, bytes: &[u8], offset: u64) {
        if bytes.is_ascii() {
            return;
        }
        match std::str::from_utf8(bytes) {
            Ok(_) => self.has_utf8 = true,
            Err(error) => {
                self.first_invalid.get_or_insert(offset + error.valid_up_to() as u64);
                self.has_utf8 |= bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
                self.longest_run = bytes.split(u8::is_ascii).map(<[u8]>::len).fold(self.longest_run, usize::max);
            }
        }
    }
}

fn line_at(source: &Source, offset: u64) -> Result<u64> {
    let mut line = 1;
    for start in (0..offset).step_by(CHUNK_BYTES as usize) {
        let bytes = source.bytes(start, CHUNK_BYTES.min(offset - start))?;
        line += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
    }
    Ok(line)
}
