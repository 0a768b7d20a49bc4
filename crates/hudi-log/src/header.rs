//! A block's header.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hudi_error::{Classify, Error, Result};
use hudi_timeline::InstantTime;
use roaring::RoaringTreemap;

use crate::cursor::{Cursor, text};

/// The meaning of a header's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeaderKey {
    /// The instant that wrote the block.
    Instant = 0,
    /// The instant that a command is about.
    TargetInstant = 1,
    /// The Avro schema of the rows.
    Schema = 2,
    /// Which command: `0` is a rollback.
    CommandType = 3,
    /// The instants whose blocks this one stands for.
    CompactedInstants = 4,
    /// The base-file rows that the records change.
    Positions = 5,
    /// The writing task's attempt and sequence number.
    BlockIdentifier = 6,
    /// Whether the rows have only the changed columns.
    IsPartial = 7,
    /// The instant of the base file that the positions refer to.
    PositionsBase = 8,
}

/// Numbered text entries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header(BTreeMap<i32, String>);

impl Header {
    /// The header of a block written at `instant`.
    pub fn at(instant: &InstantTime) -> Self {
        Self::default().with(HeaderKey::Instant, instant.as_str())
    }

    /// The header of the command block by which the rollback at `instant` cancels the blocks of `target`.
    pub fn rollback(instant: &InstantTime, target: &InstantTime) -> Self {
        Self::at(instant).with(HeaderKey::TargetInstant, target.as_str()).with(HeaderKey::CommandType, "0")
    }

    /// The same header with one more entry.
    #[must_use]
    pub fn with(mut self, key: HeaderKey, value: impl Into<String>) -> Self {
        self.0.insert(key as i32, value.into());
        self
    }

    /// The same header, saying that the records change these rows, which rise, of the base file written at `base`.
    pub fn with_positions(self, base: &InstantTime, positions: impl IntoIterator<Item = u64>) -> Result<Self> {
        let mut bytes = Vec::new();
        RoaringTreemap::from_sorted_iter(positions).or_internal()?.serialize_into(&mut bytes).or_internal()?;
        Ok(self.with(HeaderKey::Positions, STANDARD.encode(bytes)).with(HeaderKey::PositionsBase, base.as_str()))
    }

    /// An entry's text.
    pub fn get(&self, key: HeaderKey) -> Option<&str> {
        self.0.get(&(key as i32)).map(String::as_str)
    }

    /// An entry that the block must have.
    pub fn require(&self, key: HeaderKey) -> Result<&str> {
        self.get(key)
            .ok_or_else(|| Error::malformed(format!("the block's header lacks entry {} ({key:?})", key as i32)))
    }

    /// Every entry, by number.
    pub fn entries(&self) -> impl Iterator<Item = (i32, &str)> {
        self.0.iter().map(|(key, value)| (*key, value.as_str()))
    }

    /// The instant that wrote the block.
    pub fn instant(&self) -> Result<InstantTime> {
        self.require(HeaderKey::Instant)?.parse()
    }

    /// Whether the rows have only the changed columns.
    pub fn is_partial(&self) -> bool {
        self.get(HeaderKey::IsPartial).is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
    }

    /// The rows that the records change, in order, if the header has them for the base file written at `base`.
    pub fn positions(&self, base: &InstantTime) -> Result<Option<RoaringTreemap>> {
        let text = self.get(HeaderKey::Positions).filter(|_| self.get(HeaderKey::PositionsBase) == Some(base.as_str()));
        let decode =
            |text| RoaringTreemap::deserialize_from(STANDARD.decode(text).or_malformed()?.as_slice()).or_malformed();
        text.map(decode).transpose()
    }

    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        let count = cursor.i32()?;
        let entries =
            (0..cursor.bounded(count.into())?).map(|_| Ok((cursor.i32()?, text(cursor.sized()?)?.to_owned())));
        entries.collect::<Result<_>>().map(Self)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = (self.0.len() as i32).to_be_bytes().to_vec();
        for (key, value) in &self.0 {
            bytes.extend([key.to_be_bytes(), (value.len() as i32).to_be_bytes()].as_flattened());
            bytes.extend(value.as_bytes());
        }
        bytes
    }
}
