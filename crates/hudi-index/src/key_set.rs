//! The keys being looked for.

use std::sync::OnceLock;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// Distinct keys, numbered from 0 in the order in which they came.
#[derive(Debug, Default)]
pub struct KeySet<'a> {
    keys: Vec<&'a str>,
    table: HashTable<u32>,
    hasher: ahash::RandomState,
    sorted: OnceLock<Vec<&'a str>>,
}

impl<'a> KeySet<'a> {
    /// An empty set with room for this many keys.
    pub fn with_capacity(keys: usize) -> Self {
        // A sparse table turns most absent keys away at the first probe.
        let slots = if keys < 1 << 16 { keys * 4 } else { keys };
        Self { keys: Vec::with_capacity(keys), table: HashTable::with_capacity(slots), ..Self::default() }
    }

    /// Adds a key unless it is there, and gives its number.
    pub fn insert(&mut self, key: &'a str) -> usize {
        let Self { keys, table, hasher, sorted } = self;
        let rehash = |number: &u32| hasher.hash_one(keys[*number as usize]);
        match table.entry(hasher.hash_one(key), |number| keys[*number as usize] == key, rehash) {
            Entry::Occupied(known) => *known.get() as usize,
            Entry::Vacant(place) => {
                place.insert(keys.len() as u32);
                keys.push(key);
                sorted.take();
                keys.len() - 1
            }
        }
    }

    /// A key's number.
    #[inline]
    pub fn find(&self, key: &str) -> Option<usize> {
        self.table
            .find(self.hasher.hash_one(key), |number| self.keys[*number as usize] == key)
            .map(|number| *number as usize)
    }

    /// The keys, by number.
    pub fn keys(&self) -> &[&'a str] {
        &self.keys
    }

    /// Whether any key lies between two bounds, inclusive, in byte order.
    pub fn any_between(&self, low: &[u8], high: &[u8]) -> bool {
        !self.between(low, high).is_empty()
    }

    pub(crate) fn between(&self, low: &[u8], high: &[u8]) -> &[&'a str] {
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted = self.keys.clone();
            sorted.sort_unstable();
            sorted
        });
        let from = &sorted[sorted.partition_point(|key| key.as_bytes() < low)..];
        &from[..from.partition_point(|key| key.as_bytes() <= high)]
    }
}
