//! One writer's dealings with the timeline.

use std::time::Duration;

use hudi_error::Result;
use hudi_state::{Environment, LockSettings, TableLock, TableStore};
use hudi_timeline::{Instant, InstantTime, Timeline};

use crate::WriteSettings;

/// The difference between clocks that Java allows for.
const CLOCK_SKEW: Duration = Duration::from_millis(200);

pub(crate) struct Session<'a> {
    pub(crate) store: &'a TableStore,
    pub(crate) environment: &'a dyn Environment,
    pub(crate) settings: &'a WriteSettings,
    /// Whether no other writer of this library can be running.
    pub(crate) has_turn: bool,
}

/// The table's lock, with the timeline as it stands under it and a time above all that is on it.
pub(crate) struct Locked<'a> {
    store: &'a TableStore,
    lock: TableLock<'a>,
    pub(crate) timeline: Timeline,
    pub(crate) time: InstantTime,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        store: &'a TableStore,
        environment: &'a dyn Environment,
        settings: &'a WriteSettings,
        has_turn: bool,
    ) -> Self {
        Self { store, environment, settings, has_turn }
    }

    pub(crate) fn lock(&self) -> Result<Locked<'a>> {
        let mut settings = LockSettings::default();
        settings.has_turn = self.has_turn;
        settings.is_sole_writer = self.settings.is_sole_writer;
        settings.patience = self.settings.lock_wait.unwrap_or(settings.patience);
        settings.clock_skew = if self.settings.shares_with_java { CLOCK_SKEW } else { Duration::ZERO };
        let lock = self.store.lock(settings, self.environment)?;
        let timeline = self.store.timeline()?;
        let time = InstantTime::after(timeline.latest_time(), self.environment.now(), self.store.config().zone())?;
        Ok(Locked { store: self.store, lock, timeline, time })
    }
}

impl Locked<'_> {
    /// Completes `pending` at this time, and releases the lock.
    pub(crate) fn complete(self, pending: &Instant, content: &[u8]) -> Result<Instant> {
        let completed = pending.as_completed(self.store.config().version().has_completion_times().then_some(self.time));
        self.lock.verify()?;
        self.store.publish(&completed, content).map(|()| completed)
    }
}
