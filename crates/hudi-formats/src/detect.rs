//! Tells the format of a file: by its magic bytes, then its extension, then the look of its text.

use crate::error::{Error, ErrorKind, Result};
use crate::options::{InputFormat, InputOptions};
use crate::source::Source;
use crate::text::encoding;

const HEAD_BYTES: u64 = 4096;

/// The first bytes of an Arrow IPC file.
pub(crate) const ARROW_FILE_MAGIC: &[u8] = b"ARROW1\0\0";

/// Formats that people try, and what to do with each.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"\x1f\x8b", "is compressed with gzip; pipe it through zcat and give - as the input"),
    (b"\x28\xb5\x2f\xfd", "is compressed with zstd; pipe it through zstdcat and give - as the input"),
    (b"BZh91AY", "is compressed with bzip2; pipe it through bzcat and give - as the input"),
    (b"\xfd7zXZ", "is compressed with xz; pipe it through xzcat and give - as the input"),
    (b"PK\x03\x04", "is a ZIP archive or a spreadsheet; unpack it or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "is a spreadsheet; save it as CSV"),
    (b"Obj\x01", "is Avro; convert it to Parquet, CSV, JSON Lines or Arrow"),
];

pub(crate) fn format_of(source: &Source, options: &InputOptions) -> Result<InputFormat> {
    let head = source.bytes(0, HEAD_BYTES)?;
    if let Some((_, advice)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(Error::new(ErrorKind::Unsupported, format!("the file {advice}")));
    }
    if let Some(format) = options.format {
        return Ok(format);
    }
    // A CSV header may begin with a column named PAR1.
    let text_follows = head.get(4).is_some_and(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    if head.starts_with(b"PAR1") && (!text_follows || source.ends_with(b"PAR1")?) {
        return Ok(InputFormat::Parquet);
    }
    if head.starts_with(ARROW_FILE_MAGIC) || head.starts_with(&[0xff; 4]) {
        return Ok(InputFormat::Arrow);
    }
    let encoding = encoding::evident(&head).or(options.encoding.map(|given| given.0)).unwrap_or(encoding_rs::UTF_8);
    let (text, _) = encoding.decode_with_bom_removal(&head);
    let start: String = first_content(&text).chars().filter(|c| !c.is_whitespace()).take(2).collect();
    match source.extension().parse() {
        Ok(InputFormat::Csv) | Err(_) if matches!(start.as_str(), "{\"" | "{}" | "[{" | "[]") => {
            Ok(InputFormat::JsonLines)
        }
        Ok(format) => Ok(format),
        Err(_) if start.starts_with('{') => Ok(InputFormat::JsonLines),
        Err(_) if text.lines().next().is_some_and(|line| line.contains('\0')) => Err(Error::new(
            ErrorKind::Unsupported,
            "the file is not Parquet, Arrow, CSV or JSON Lines; if it is, name the format with --input-format",
        )),
        Err(_) => Ok(InputFormat::Csv),
    }
}

/// The text after leading comments and code fences.
fn first_content(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.split_once(['\n', '\r']) {
            Some((line, rest)) if ["//", "#", "```"].iter().any(|mark| line.starts_with(mark)) => text = rest,
            _ => return text,
        }
    }
}
