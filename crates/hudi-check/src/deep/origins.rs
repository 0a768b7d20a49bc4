//! How each file group came by its rows, which decides whether a repeated key or a misplaced row is a fault.

use std::collections::HashMap;

use hudi_fs_layout::FileSlice;
use hudi_timeline::InstantTime;

use crate::history::{Commit, History};

/// The operations that look keys up first, or add none.
const KEEP_KEYS_UNIQUE: [&str; 6] = ["UPSERT", "UPSERT_PREPPED", "DELETE", "DELETE_PREPPED", "COMPACT", "LOG_COMPACT"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Origin<'a> {
    /// When the group was first known to exist.
    born: &'a InstantTime,
    /// The last time at which it may rightly have been given a key that the partition already had.
    last_blind_write: Option<&'a InstantTime>,
    /// Whether any of its rows may have been updated.
    pub(super) may_hold_updates: bool,
}

#[derive(Debug)]
pub(super) struct Origins<'a>(HashMap<(&'a str, &'a str), Origin<'a>>);

impl<'a> Origins<'a> {
    pub(super) fn new(history: &'a History) -> Self {
        let (mut groups, mut busy_until) = (HashMap::new(), None);
        let mut commits = history.commits.values().peekable();
        while let Some(commit) = commits.next() {
            let (start, end) = (commit.instant.requested(), commit.instant.effective_time());
            // Two writers that run at once can both insert one key.
            let overlaps =
                busy_until > Some(start) || commits.peek().is_some_and(|next| next.instant.requested() < end);
            busy_until = busy_until.max(Some(end));
            let is_blind = overlaps || !KEEP_KEYS_UNIQUE.contains(&operation(commit));
            for (partition, stats) in &commit.metadata.partition_to_write_stats {
                for stat in stats {
                    let origin = groups.entry((partition.as_str(), stat.file_id.as_str())).or_insert_with(|| {
                        let is_new = stat.prev_commit == "null" && operation(commit) != "CLUSTER";
                        if is_new {
                            Origin { born: start, last_blind_write: None, may_hold_updates: false }
                        } else {
                            Origin::unknown(start)
                        }
                    });
                    origin.last_blind_write = origin.last_blind_write.max(is_blind.then_some(end));
                    origin.may_hold_updates |= stat.num_update_writes > 0;
                }
            }
        }
        Self(groups)
    }

    pub(super) fn of<'s>(&'s self, slice: &'s FileSlice) -> Origin<'s> {
        let known = self.0.get(&(slice.partition.as_str(), slice.file_id.as_str()));
        known.copied().unwrap_or(Origin::unknown(&slice.base_instant))
    }
}

fn operation(commit: &Commit) -> &str {
    commit.metadata.operation_type.as_deref().unwrap_or_default()
}

impl<'a> Origin<'a> {
    /// A group to which anything may have happened until `time`.
    fn unknown(time: &'a InstantTime) -> Self {
        Self { born: time, last_blind_write: Some(time), may_hold_updates: true }
    }

    /// Whether both groups, which may be the same one, can hold a key without any writer being at fault.
    ///
    /// The second copy came when both existed, so it takes a write since then that did not look keys up.
    pub(super) fn may_share_keys(self, other: Self) -> bool {
        self.last_blind_write.max(other.last_blind_write) >= Some(self.born.max(other.born))
    }
}
