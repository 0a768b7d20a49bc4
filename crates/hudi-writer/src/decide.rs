//! The second stage: within one partition, combine rows by key, find the keys, and decide each row's fate.

use std::collections::HashMap;

use arrow::array::{Array, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::UInt8Type;
use hudi_error::{Classify, Result};
use hudi_exec::Piece;
use hudi_fs_layout::FileSlice;
use hudi_index::{Found, KeyScan, KeySet, Location};
use hudi_schema::{RowKind, Version};
use rayon::prelude::*;

use crate::shuffle::PartitionRows;

/// What a key costs while it is being looked up, beside its text and its order key.
const KEY_OVERHEAD: usize = 112;

/// An input row that changes a stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Change {
    /// Where the stored row is in the base file, or [`Change::ONLY_IN_LOGS`].
    pub(crate) position: u64,
    /// The input row's number in its partition.
    pub(crate) row: u32,
    pub(crate) is_delete: bool,
    /// Whether it brings back a key that the logs had deleted.
    pub(crate) revives: bool,
    /// Whether the group has another row with this key, which is newer and stays.
    pub(crate) spares_a_copy: bool,
}

impl Change {
    pub(crate) const ONLY_IN_LOGS: u64 = u64::MAX;
}

/// The changes to one file group.
#[derive(Debug, Default)]
pub(crate) struct GroupChanges {
    /// Sorted by position.
    pub(crate) changes: Vec<Change>,
    /// Whether logging them would give the wrong rows, so that the group needs a new base file.
    pub(crate) defies_logging: bool,
}

pub(crate) struct Decision {
    /// One for each slice.
    pub(crate) groups: Vec<GroupChanges>,
    /// Which rows are new.
    pub(crate) inserts: BooleanBuffer,
}

/// The row of the input that stands for a key.
#[derive(Clone, Copy)]
struct Winner<'a> {
    row: u32,
    version: Version<'a>,
}

/// Decides for `rows`, given the partition's `slices` if keys are to be looked up in them.
///
/// If the keys take more than `memory`, they are dealt with one class of their hash at a time.
pub(crate) fn decide(
    rows: &PartitionRows,
    slices: &[FileSlice],
    scan: &KeyScan<'_>,
    memory: usize,
) -> Result<Decision> {
    let mut groups: Vec<_> = slices.iter().map(|_| GroupChanges::default()).collect();
    if rows.versions.is_empty() {
        return Ok(Decision { groups, inserts: BooleanBuffer::new_set(rows.count) });
    }
    let mut inserts = BooleanBufferBuilder::new(rows.count);
    inserts.append_n(rows.count, false);
    let classes = (rows.versions.iter().map(Piece::bytes).sum::<usize>() + rows.count * KEY_OVERHEAD).div_ceil(memory);
    for class in 0..classes {
        let versions = load_class(rows, class, classes)?;
        let (keys, winners) = combine(&versions);
        let found = slices.par_iter().map(|slice| scan.find(slice, &keys)).collect::<Result<Vec<_>>>()?;
        let compacted = slices.par_iter().zip(&found).map(|(slice, found)| once_compacted(slice, found, scan, &keys));
        let is_settled = place(&winners, &found, &compacted.collect::<Result<Vec<_>>>()?, &mut groups);
        for (winner, _) in
            winners.iter().zip(is_settled).filter(|(winner, settled)| !settled && winner.version.kind == RowKind::Row)
        {
            inserts.set_bit(winner.row as usize, true);
        }
    }
    groups.par_iter_mut().for_each(|group| group.changes.sort_unstable());
    Ok(Decision { groups, inserts: inserts.finish() })
}

/// The versions of the rows whose key is in one class, and those rows' numbers.
fn load_class(rows: &PartitionRows, class: usize, classes: usize) -> Result<Vec<(RecordBatch, Vec<u32>)>> {
    let hasher = ahash::RandomState::with_seeds(5, 6, 7, 8);
    let starts = rows.versions.iter().scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.rows() as u32)));
    let load = |(piece, start): (&Piece, u32)| {
        let batch = piece.load()?;
        if classes == 1 {
            return Ok((batch, (start..start + piece.rows() as u32).collect()));
        }
        let keys = batch.column(0).as_string::<i32>();
        let is_member =
            BooleanBuffer::collect_bool(keys.len(), |row| hasher.hash_one(keys.value(row)) as usize % classes == class);
        let numbers = is_member.set_indices_u32().map(|row| start + row).collect();
        Ok((filter_record_batch(&batch, &BooleanArray::new(is_member, None)).or_internal()?, numbers))
    };
    rows.versions.iter().zip(starts).collect::<Vec<_>>().into_par_iter().map(load).collect()
}

/// One row for each key. The later of two wins a tie.
fn combine(versions: &[(RecordBatch, Vec<u32>)]) -> (KeySet<'_>, Vec<Winner<'_>>) {
    let count = versions.iter().map(|(_, numbers)| numbers.len()).sum();
    let (mut keys, mut winners) = (KeySet::with_capacity(count), Vec::<Winner<'_>>::with_capacity(count));
    for (batch, numbers) in versions {
        let (key, order) = (batch.column(0).as_string::<i32>(), batch.column(1).as_binary::<i32>());
        for (row, (number, kind)) in
            numbers.iter().zip(batch.column(2).as_primitive::<UInt8Type>().values()).enumerate()
        {
            let new =
                Winner { row: *number, version: Version { kind: RowKind::from_code(*kind), order: order.value(row) } };
            match winners.get_mut(keys.insert(key.value(row))) {
                None => winners.push(new),
                Some(old) if new.version.supersedes(old.version) => *old = new,
                Some(_) => {}
            }
        }
    }
    (keys, winners)
}

/// What a pending compaction will put in the slice's next base file, if there is one and a deleted key could return.
fn once_compacted(slice: &FileSlice, found: &Found, scan: &KeyScan<'_>, keys: &KeySet<'_>) -> Result<Option<Found>> {
    let has_deleted = |_: &_| found.locations().any(|location| location.current.kind != RowKind::Row);
    let Some(compaction) = slice.pending_compaction.as_ref().filter(has_deleted) else { return Ok(None) };
    let mut planned = slice.clone();
    planned.logs.retain(|log| log.name.instant() < compaction);
    scan.find(&planned, keys).map(Some)
}

/// Adds each winner that changes a stored row to that row's group. It gives, by key, whether the key needs no insert.
fn place(
    winners: &[Winner<'_>],
    found: &[Found],
    compacted: &[Option<Found>],
    groups: &mut [GroupChanges],
) -> Vec<bool> {
    let mut is_settled = vec![false; winners.len()];
    let mut last_seen_in = vec![usize::MAX; if found.is_empty() { 0 } else { winners.len() }];
    let (mut deleted, mut doubled) = (Vec::new(), vec![HashMap::new(); found.len()]);
    let first_changes: Vec<_> = groups.iter().map(|group| group.changes.len()).collect();
    for (index, (found, group)) in found.iter().zip(groups.iter_mut()).enumerate() {
        for location in found.locations() {
            let winner = winners[location.key];
            if std::mem::replace(&mut last_seen_in[location.key], index) == index {
                doubled[index].insert(winner.row, false);
            }
            if location.current.kind != RowKind::Row {
                deleted.push((index, location));
                continue;
            }
            is_settled[location.key] = true;
            if winner.version.supersedes(location.current) {
                group.changes.push(change(winner, &location, false));
            }
        }
    }
    revive(winners, &deleted, compacted, groups, &mut is_settled);
    for (index, doubled) in doubled.into_iter().enumerate().filter(|(_, doubled)| !doubled.is_empty()) {
        mark_doubled(winners, &found[index], doubled, &mut groups[index], first_changes[index]);
    }
    is_settled
}

/// Settles the keys that logs have `deleted`, each with its group's index, unless they are to be inserted anew.
fn revive(
    winners: &[Winner<'_>],
    deleted: &[(usize, Location<'_>)],
    compacted: &[Option<Found>],
    groups: &mut [GroupChanges],
    is_settled: &mut [bool],
) {
    // A logged delete holds back an older row, as in Java.
    for (_, location) in deleted {
        is_settled[location.key] |= !winners[location.key].version.supersedes(location.current);
    }
    let next_bases: Vec<_> = compacted.iter().map(|found| found.as_ref().map(live_rows)).collect();
    // A key that is still in a base file returns to that group, since Java's index would find it there.
    for (index, location) in deleted {
        let winner = winners[location.key];
        let Some((_, base)) =
            location.base.filter(|_| !is_settled[location.key] && winner.version.kind == RowKind::Row)
        else {
            continue;
        };
        // Logs merge with each other first, so a logged row that is older than the base row would bring that one back.
        let would_lose = !winner.version.supersedes(base);
        // Under a compaction the group can only take a log, which must suit its next base file too: if that lacks the
        // key, Java's index would miss the row.
        let can_return = next_bases[*index].as_ref().is_none_or(|next_base| {
            !would_lose && next_base.get(&location.key).is_some_and(|row| winner.version.supersedes(*row))
        });
        if can_return {
            is_settled[location.key] = true;
            groups[*index].defies_logging |= would_lose;
            groups[*index].changes.push(change(winner, location, true));
        }
    }
}

fn live_rows(found: &Found) -> HashMap<usize, Version<'_>> {
    found.locations().filter(|it| it.current.kind == RowKind::Row).map(|it| (it.key, it.current)).collect()
}

/// Marks those of the group's changes from `first` on whose key it has twice. `doubled` has their input rows.
fn mark_doubled(
    winners: &[Winner<'_>],
    found: &Found,
    mut doubled: HashMap<u32, bool>,
    group: &mut GroupChanges,
    first: usize,
) {
    for location in found.locations().filter(|location| location.current.kind == RowKind::Row) {
        let winner = winners[location.key];
        doubled.entry(winner.row).and_modify(|spares| *spares |= !winner.version.supersedes(location.current));
    }
    for change in &mut group.changes[first..] {
        if let Some(spares) = doubled.get(&change.row) {
            // Merging by key would reach only the first of two rows that an insert gave the same key.
            (group.defies_logging, change.spares_a_copy) = (true, *spares);
        }
    }
}

fn change(winner: Winner<'_>, location: &Location<'_>, revives: bool) -> Change {
    let position = location.base.map_or(Change::ONLY_IN_LOGS, |(position, _)| position);
    Change { position, row: winner.row, is_delete: winner.version.kind != RowKind::Row, revives, spares_a_copy: false }
}
