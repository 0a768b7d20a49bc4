//! Checking the sizes in a page's header, since the Parquet library reserves memory by them.

use hudi_error::{Error, Result};

const DICTIONARY_PAGE: i64 = 2;
/// A page may claim this size whatever it takes in the file.
const ANY_PAGE: i64 = 16 << 20;
/// Beyond that it may grow this many times, which is more than Zstandard can do.
const GREATEST_RATIO: i64 = 40_000;

/// Checks the header with which `bytes` begin. The file has `available` bytes from there on.
pub(crate) fn check_header(bytes: &[u8], available: u64) -> Result<()> {
    let mut fields = Fields(bytes);
    let damaged = || Error::malformed("a page's header is damaged");
    let mut next = || fields.next_number().ok_or_else(damaged);
    let (kind, decoded, stored) = (next()?, next()?, next()?);
    if !u64::try_from(stored).is_ok_and(|stored| stored <= available) {
        return Err(Error::malformed(format!("a page claims {stored} bytes, and the file has {available} left")));
    }
    if decoded > ANY_PAGE.max(stored.saturating_mul(GREATEST_RATIO)) {
        return Err(Error::malformed(format!("a page of {stored} bytes claims to hold {decoded}")));
    }
    if kind == DICTIONARY_PAGE {
        let _checksum = fields.next_number();
        let values = fields.enter_struct().and_then(|()| fields.next_number()).ok_or_else(damaged)?;
        if !(0..=decoded.max(1)).contains(&values) {
            return Err(Error::malformed(format!("a dictionary of {decoded} bytes claims {values} values")));
        }
    }
    Ok(())
}

/// Thrift's compact encoding. A field begins with one byte: how far its id is past the last, then its type.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    /// Takes a field only if it is an integer and has the next id.
    fn next_number(&mut self) -> Option<i64> {
        let [0x15 | 0x16, rest @ ..] = self.0 else { return None };
        let length = rest.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let zigzag = rest[..length].iter().rev().fold(0, |value, byte| value << 7 | i64::from(byte & 0x7F));
        self.0 = &rest[length..];
        Some((zigzag >> 1) ^ -(zigzag & 1))
    }

    fn enter_struct(&mut self) -> Option<()> {
        let (first, rest) = self.0.split_first()?;
        (first & 0x0F == 0x0C).then(|| self.0 = rest)
    }
}

#[cfg(test)]
mod tests {
    use super::check_header;

    const BILLION: [u8; 5] = [0x80, 0xA8, 0xD6, 0xB9, 0x07];

    /// A dictionary's header, with its numbers in zigzag form.
    fn verdict(decoded: &[u8], stored: &[u8], values: &[u8]) -> String {
        let header = [&[0x15, 4, 0x15], decoded, &[0x15], stored, &[0x15, 9, 0x3C, 0x15], values].concat();
        check_header(&header, 100).map_or_else(|error| error.to_string(), |()| "sound".to_owned())
    }

    #[test]
    fn a_size_or_count_that_the_file_cannot_hold_is_refused() {
        assert_eq!(verdict(&[80], &[60], &[10]), "sound");
        assert_eq!(verdict(&[80], &[60], &BILLION), "a dictionary of 40 bytes claims 1000000000 values");
        assert_eq!(verdict(&[80], &[60], &[1]), "a dictionary of 40 bytes claims -1 values");
        assert_eq!(verdict(&BILLION, &[60], &[10]), "a page of 30 bytes claims to hold 1000000000");
        assert_eq!(verdict(&[80], &BILLION, &[10]), "a page claims 1000000000 bytes, and the file has 100 left");
        assert_eq!(verdict(&[80], &[60], &[]), "a page's header is damaged");
    }
}
