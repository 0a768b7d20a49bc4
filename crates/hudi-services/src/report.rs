//! What a service did.

use hudi_timeline::InstantTime;
use serde::Serialize;

/// One thing that a service did or planned, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// `compaction`, `clustering`, `clean`, `archive`, `savepoint`, `restore`, `rollback` or `upgrade`.
    pub service: &'static str,
    /// Its time on the timeline, if it has one.
    pub instant: Option<InstantTime>,
    /// Whether it was carried out.
    pub completed: bool,
    /// The file groups that a compaction or a clustering reads.
    pub file_groups: usize,
    /// The files that a clean deletes, relative to the table.
    pub files: Vec<String>,
    /// The actions that are archived, undone or upgraded, or the savepoint that is deleted.
    pub instants: Vec<InstantTime>,
}

impl Report {
    pub(crate) fn new(service: &'static str, instant: Option<&InstantTime>, completed: bool) -> Self {
        Self { service, instant: instant.cloned(), completed, ..Self::default() }
    }
}
