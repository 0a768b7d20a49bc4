//! A bound on what decoding may produce beyond the bytes that it reads.
//!
//! One byte can stand for a null `fixed` of 64 KiB or a long enum symbol, and no bytes for any number of nulls.

use hudi_error::{Error, Result};

use crate::cursor::Cursor;

const PER_CHUNK: usize = 256 << 20;
const PER_BYTE_READ: usize = 32;
/// The least that a value costs, which bounds time as well as memory.
const LEAST_COST: usize = 8;
/// Only the count limits how many array items of no bytes there are, so they cost more.
const EMPTY_ITEM_COST: usize = 4096;

/// How many more bytes one chunk may be padded with.
pub(crate) struct Allowance(usize);

impl Allowance {
    pub(crate) fn new() -> Self {
        Self(PER_CHUNK)
    }

    #[inline]
    pub(crate) fn earn(&mut self, datum: &[u8]) {
        self.0 = self.0.saturating_add(datum.len().saturating_mul(PER_BYTE_READ));
    }

    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        let rest = self.0.checked_sub(bytes.max(LEAST_COST));
        self.0 = rest.ok_or_else(|| Error::unsupported("the rows are too large for the few bytes that encode them"))?;
        Ok(())
    }

    /// Calls `item` for each item of an array or a map.
    pub(crate) fn items<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut item: impl FnMut(&mut Cursor<'a>, &mut Self) -> Result<()>,
    ) -> Result<()> {
        cursor.items(|cursor| {
            let before = cursor.0.len();
            item(cursor, self)?;
            if cursor.0.len() == before { self.spend(EMPTY_ITEM_COST) } else { Ok(()) }
        })
    }
}
