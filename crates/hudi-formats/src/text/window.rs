//! A sliding window of decoded text, which parsers extend until it holds a whole record.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::error::{Error, Place, Result};
use crate::source::{Cursor, Source};

const CHUNK_BYTES: usize = 1 << 16;
const MAX_RECORD_BYTES: usize = 128 << 20;

pub(super) struct Window {
    reader: Cursor,
    decoder: Decoder,
    bytes: Vec<u8>,
    text: String,
    start: usize,
    at_end: bool,
    line: u64,
    file: Place,
}

impl Window {
    pub(super) fn open(source: &Source, encoding: &'static Encoding) -> Result<Self> {
        Ok(Self {
            reader: source.open()?,
            decoder: encoding.new_decoder_with_bom_removal(),
            bytes: Vec::new(),
            text: String::new(),
            start: 0,
            at_end: false,
            line: 1,
            file: source.place(),
        })
    }

    /// The text that is decoded and not yet consumed.
    pub(super) fn text(&self) -> &str {
        &self.text[self.start..]
    }

    /// Whether [`Self::text`] reaches to the end of the file.
    pub(super) fn at_end(&self) -> bool {
        self.at_end
    }

    /// The line on which [`Self::text`] begins.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// The place that is `offset` bytes into [`Self::text`].
    pub(super) fn place(&self, offset: usize) -> Place {
        self.file.clone().with_line(self.line + line_ends(&self.text().as_bytes()[..offset]))
    }

    /// Consumes `count` bytes, which must not end between a CR and its LF.
    pub(super) fn advance(&mut self, count: usize) {
        self.line += line_ends(&self.text().as_bytes()[..count]);
        self.start += count;
    }

    /// Decodes more text. The amount doubles for a long record, so parsing it again each time stays linear.
    pub(super) fn extend(&mut self) -> Result<()> {
        self.text.drain(..self.start);
        self.start = 0;
        if self.text.len() >= MAX_RECORD_BYTES {
            let message = format!("the row is longer than {} MiB; is a quote not closed?", MAX_RECORD_BYTES >> 20);
            return Err(Error::malformed(message).at(&self.place(0)));
        }
        let wanted = self.text.len().max(CHUNK_BYTES);
        self.bytes.clear();
        self.at_end = self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
        let mut bytes = self.bytes.as_slice();
        loop {
            self.text.reserve(bytes.len() + 16);
            match self.decoder.decode_to_string_without_replacement(bytes, &mut self.text, self.at_end) {
                (DecoderResult::InputEmpty, _) => return Ok(()),
                (DecoderResult::OutputFull, read) => bytes = &bytes[read..],
                (DecoderResult::Malformed(..), _) => {
                    let name = self.decoder.encoding().name();
                    let message = format!("the text is not valid {name}; the file is damaged or in another encoding");
                    return Err(Error::malformed(message).at(&self.place(self.text.len())));
                }
            }
        }
    }
}

/// Counts LF, CRLF and lone CR.
fn line_ends(bytes: &[u8]) -> u64 {
    let mut count = bytes.iter().filter(|&&byte| byte == b'\n').count();
    if bytes.contains(&b'\r') {
        count += bytes.split(|&byte| byte == b'\r').skip(1).filter(|after| after.first() != Some(&b'\n')).count();
    }
    count as u64
}
