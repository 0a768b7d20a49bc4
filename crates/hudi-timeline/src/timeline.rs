//! The active timeline.

use std::collections::BTreeMap;

use crate::{Action, Instant, InstantTime, State};

/// Each action of a table in its furthest state, ordered by requested time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    instants: Vec<Instant>,
    /// The first commit that archiving has not passed.
    start: Option<InstantTime>,
}

impl Timeline {
    /// The timeline of a folder with these files. Names that are not instants are skipped.
    pub fn from_file_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        names.into_iter().filter_map(|name| name.parse().ok()).collect()
    }

    /// Every action.
    pub fn instants(&self) -> &[Instant] {
        &self.instants
    }

    /// The completed actions that wrote data.
    pub fn completed_writes(&self) -> impl DoubleEndedIterator<Item = &Instant> {
        self.instants.iter().filter(|instant| instant.is_completed() && instant.action().is_write())
    }

    /// The actions that have not completed.
    pub fn pending(&self) -> impl Iterator<Item = &Instant> {
        self.instants.iter().filter(|instant| !instant.is_completed())
    }

    /// The instants of one action, in any state.
    pub fn of(&self, action: Action) -> impl DoubleEndedIterator<Item = &Instant> {
        self.instants.iter().filter(move |instant| instant.action() == action)
    }

    /// The state that `instant`'s action has reached here, unless it is absent.
    pub fn state_of(&self, instant: &Instant) -> Option<State> {
        let is_same = |it: &&Instant| {
            it.requested() == instant.requested() && it.action().completes_as() == instant.action().completes_as()
        };
        self.instants.iter().find(is_same).map(Instant::state)
    }

    /// The data-writing action that was requested at `time`, in any state.
    pub fn write_at(&self, time: &InstantTime) -> Option<&Instant> {
        let first = self.instants.partition_point(|instant| instant.requested() < time);
        let same_time = self.instants.iter().skip(first).take_while(|instant| instant.requested() == time);
        same_time.filter(|instant| instant.action().is_write()).max_by_key(|instant| instant.state())
    }

    /// Whether files written at `time` are part of the table: it completed, or it is older than the active timeline.
    pub fn is_committed(&self, time: &InstantTime) -> bool {
        match self.write_at(time) {
            Some(instant) => instant.is_completed(),
            None => self.start.as_ref().is_some_and(|start| time < start),
        }
    }

    /// The greatest requested or completion time, which a new time must exceed.
    pub fn latest_time(&self) -> Option<&InstantTime> {
        self.instants.iter().flat_map(|instant| [instant.requested(), instant.effective_time()]).max()
    }
}

impl FromIterator<Instant> for Timeline {
    fn from_iter<I: IntoIterator<Item = Instant>>(files: I) -> Self {
        let mut furthest = BTreeMap::<_, Instant>::new();
        for file in files {
            let action = furthest.entry((file.requested().clone(), file.action().completes_as()));
            let known = action.or_insert_with(|| file.clone());
            if file.state() > known.state() {
                *known = file;
            }
        }
        let instants: Vec<_> = furthest.into_values().collect();
        let savepoints: Vec<_> = instants.iter().filter(|it| it.action() == Action::Savepoint).collect();
        let commits = || instants.iter().filter(|it| it.action().is_write() && it.is_completed());
        // Java can archive past a savepoint, which leaves that commit behind.
        let unsaved = commits().find(|it| savepoints.iter().all(|savepoint| savepoint.requested() != it.requested()));
        let start = unsaved.or_else(|| commits().next_back()).map(|it| it.requested().clone());
        Self { instants, start }
    }
}
