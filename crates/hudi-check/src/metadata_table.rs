//! Whether every commit reached the metadata table, from which Java lists files.

use hudi_error::Result;
use hudi_timeline::{Instant, Timeline, keys};

use crate::history::History;
use crate::problem::Problem;
use crate::subject::Subject;

pub(crate) fn check(subject: &Subject, history: &History) -> Result<()> {
    if subject.config().properties().list(keys::METADATA_PARTITIONS).is_empty() {
        return Ok(());
    }
    let list = |dir| subject.store.storage().list(dir);
    let entries = [list(".hoodie/metadata/.hoodie")?, list(".hoodie/metadata/.hoodie/timeline")?].concat();
    let mirror = Timeline::from_file_names(entries.iter().map(|entry| &*entry.name));
    // It was built from a listing, or has archived its own commits, up to this time. Java rebuilds an empty one.
    let Some(first) = mirror.completed_writes().map(Instant::requested).next() else { return Ok(()) };
    for commit in history.timeline().completed_writes().filter(|commit| commit.requested() > first) {
        if !mirror.is_committed(commit.requested()) {
            let what = "the metadata table does not have this commit, so Java does not see its files";
            subject.found(Problem::SkippedMetadataTable, &subject.store.instant_path(commit), what);
        }
    }
    Ok(())
}
