//! The lock under which instants are begun and completed, in the form that Java uses on the same storage.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hudi_error::{Error, Result};

use crate::lease::Lease;
use crate::lock_files::LockFiles;
use crate::owner::Owner;
use crate::renewal::Renewal;
use crate::{Environment, TableStore};

/// A lock that has not been renewed for this long has no owner. Java's second lock file expires as soon.
pub(crate) const EXPIRY: Duration = Duration::from_secs(60);
const RENEWAL: Duration = Duration::from_secs(5);

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// How to take the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LockSettings {
    /// How long to wait for another holder.
    pub patience: Duration,
    /// How long to keep it after taking a time, so that a writer whose clock lags cannot take an earlier one.
    pub clock_skew: Duration,
    /// Whether the caller has the storage's turn. Then no other writer of this library is alive.
    pub has_turn: bool,
    /// Whether the user vouches that no other writer runs. Only then may a store ignore conditional puts.
    pub is_sole_writer: bool,
}

impl Default for LockSettings {
    fn default() -> Self {
        Self { patience: EXPIRY + 2 * RENEWAL, clock_skew: Duration::ZERO, has_turn: false, is_sole_writer: false }
    }
}

/// One writer's hold on one form of the lock.
pub(crate) trait Hold: std::fmt::Debug + Send + Sync {
    /// Takes what can be had without waiting. It gives the file that is in the way, if one is.
    fn take(&self, environment: &dyn Environment) -> Result<Option<&'static str>>;
    /// Puts off its expiry.
    fn renew(&self, now: SystemTime) -> Result<()>;
    /// The file that should name this holder and does not, if there is one.
    fn lost(&self) -> Result<Option<&'static str>>;
    /// Gives up whatever is this holder's.
    fn release(&self) -> Result<()>;
}

/// The table's lock, renewed from a thread of its own. Dropping it releases it.
#[derive(Debug)]
pub struct TableLock<'a> {
    store: &'a TableStore,
    environment: &'a dyn Environment,
    owner: Owner,
    hold: Arc<dyn Hold>,
    since: SystemTime,
    renewal: Option<Renewal>,
    clock_skew: Duration,
}

impl TableStore {
    /// Takes the lock: a lease on an object store, and two files elsewhere.
    ///
    /// One whose owner is provably dead is broken at once, and one that has expired then. Any other is waited for.
    pub fn lock<'a>(&'a self, settings: LockSettings, environment: &'a dyn Environment) -> Result<TableLock<'a>> {
        let (owner, since) = (Owner::new(environment), environment.now());
        let hold: Arc<dyn Hold> = if self.storage().has_versions() {
            Arc::new(Lease::new(self, owner.clone(), settings)?)
        } else {
            Arc::new(LockFiles::new(self.storage().clone(), owner.clone(), settings))
        };
        // It starts now, as the first of two files may be held while the second is waited for.
        let (renewed, start) = (hold.clone(), std::time::Instant::now());
        let renewal = Some(Renewal::every(RENEWAL, move || renewed.renew(since + start.elapsed()))?);
        let mut lock = TableLock { store: self, environment, owner, hold, since, renewal, clock_skew: Duration::ZERO };
        if let Err(error) = lock.wait(settings.patience) {
            // A put that failed may yet arrive.
            let owner = lock.owner.clone();
            drop(lock);
            owner.disown();
            return Err(error);
        }
        lock.clock_skew = settings.clock_skew;
        Ok(lock)
    }
}

impl TableLock<'_> {
    /// Checks that it is still held, and is not about to expire. Java deletes a lock file when it closes, whoever
    /// owns it.
    pub fn verify(&self) -> Result<()> {
        // After a suspension, the thread that renews it may not have run yet.
        if self.age() > RENEWAL {
            self.hold.renew(self.environment.now())?;
        }
        self.hold.lost()?.map_or(Ok(()), |path| {
            Err(Error::conflict("another writer took the table's lock away").in_file(self.store.describe(path)))
        })
    }

    fn wait(&self, patience: Duration) -> Result<()> {
        let (mut slept, mut pause) = (Duration::ZERO, FIRST_PAUSE);
        while let Some(path) = self.hold.take(self.environment)? {
            if slept.max(self.age()) >= patience {
                let cause = "another writer holds the table's lock; if none is running, delete this file";
                return Err(Error::conflict(cause).in_file(self.store.describe(path)));
            }
            self.environment.sleep(pause);
            (slept, pause) = (slept + pause, LONGEST_PAUSE.min(pause * 2));
        }
        Ok(())
    }

    fn age(&self) -> Duration {
        self.environment.now().duration_since(self.since).unwrap_or_default()
    }
}

impl Drop for TableLock<'_> {
    fn drop(&mut self) {
        if !self.clock_skew.is_zero() {
            self.environment.sleep(self.clock_skew);
        }
        self.renewal = None;
        // A lock that stays behind holds up other processes until it expires or this one ends, so try twice.
        if self.hold.release().or_else(|_| self.hold.release()).is_err() {
            self.owner.disown();
        }
    }
}
