//! Noticing that a cleaner, an archiver or a restore has changed what a snapshot relies on.

use hudi_error::{Error, ErrorKind, Result};
use hudi_state::TableStore;
use hudi_timeline::{Action, CleanPlan, Instant, RestorePlan, Timeline};

use crate::Snapshot;

const MOST_ATTEMPTS: usize = 10;

/// Gives `work` the active timeline, and a newer one for as long as it misses files and the table has moved on.
pub fn on_settled_timeline<T>(store: &TableStore, work: impl Fn(Timeline) -> Result<T>) -> Result<T> {
    let mut timeline = store.settled_timeline()?;
    for _ in 1..MOST_ATTEMPTS {
        match work(timeline.clone()) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Inconsistent | ErrorKind::Conflict) =>
            {
                let earlier = std::mem::replace(&mut timeline, store.settled_timeline()?);
                if earlier == timeline {
                    return Err(error);
                }
            }
            other => return other,
        }
    }
    work(timeline)
}

/// `timeline` as it will be after a restore that has begun, so that nobody sees one half done.
pub(crate) fn after_restore(store: &TableStore, timeline: Timeline) -> Result<Timeline> {
    let Some(restore) = timeline.of(Action::Restore).rfind(|restore| !restore.is_completed()) else {
        return Ok(timeline);
    };
    let targets = match store.load(&restore.as_requested(), RestorePlan::decode) {
        Err(error) if matches!(error.kind(), ErrorKind::Malformed | ErrorKind::NotFound) => return Ok(timeline),
        plan => plan?.targets,
    };
    let is_target = |it: &Instant| it.action().is_write() && targets.iter().any(|at| at.requested() == it.requested());
    Ok(timeline.instants().iter().map(|it| if is_target(it) { it.as_inflight() } else { it.clone() }).collect())
}

impl Snapshot {
    /// Fails with a conflict if the listings made so far may lack files of this snapshot.
    ///
    /// Only a recent commit says which files it wrote, so the loss of an older file would not show otherwise.
    pub fn check_not_overtaken(&self) -> Result<()> {
        let (store, known) = (self.store(), self.view().timeline());
        let now = store.timeline()?;
        let is_upgraded = !store.config().version().has_completion_times()
            && TableStore::open(store.storage().clone())?.config().version().has_completion_times();
        let last = known.completed_writes().next_back();
        let is_intact = !is_upgraded && last.is_none_or(|last| now.write_at(last.requested()) == Some(last));
        let has_moved = now.completed_writes().any(|commit| known.write_at(commit.requested()) != Some(commit));
        // A clean deletes only what was superseded before the commit that it names.
        let is_harmless = |clean: &Instant| {
            let retained =
                store.load(&clean.as_requested(), CleanPlan::decode).ok().and_then(|it| it.earliest_retained);
            retained.is_some_and(|commit| known.is_committed(commit.requested()))
        };
        let mut cleans = now.of(Action::Clean).filter(|clean| has_moved && known.state_of(clean).is_none());
        if is_intact && cleans.all(is_harmless) {
            return Ok(());
        }
        Err(Error::conflict("the table was cleaned, archived, restored or upgraded while its files were listed"))
    }
}
