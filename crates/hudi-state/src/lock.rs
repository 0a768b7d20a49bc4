//! The lock under which instants are begun and completed, in the form that Java's file-system lock shares.

use std::time::Duration;

use hudi_error::{Error, Result};

use crate::{Environment, SIGNATURE, TableStore};

/// Java's provider uses the first by default. Flink and Spark's procedures set it up with the second.
const PATHS: [&str; 2] = [".hoodie/lock", ".hoodie/.aux/lock"];

/// A lock is held for a few storage calls, so one this old has no owner. Java's second path expires as soon.
const EXPIRY: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(20);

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
}

impl Default for LockSettings {
    fn default() -> Self {
        Self { patience: EXPIRY + Duration::from_secs(10), clock_skew: Duration::ZERO, has_turn: false }
    }
}

/// The table's lock. Dropping it releases it.
#[derive(Debug)]
pub struct TableLock<'a> {
    store: &'a TableStore,
    owner: String,
    clock_skew: Duration,
}

impl TableStore {
    /// Takes the lock. One left by a dead writer of this library is broken; one of Java's is waited for.
    pub fn lock(&self, settings: LockSettings, environment: &dyn Environment) -> Result<TableLock<'_>> {
        let mut lock = TableLock {
            store: self,
            owner: format!("{SIGNATURE} {}", environment.new_uuid()),
            clock_skew: Duration::ZERO,
        };
        let mut waited = Duration::ZERO;
        for path in PATHS {
            while !self.storage().put_if_absent(path, lock.owner.as_bytes())? {
                if self.is_abandoned(path, settings, environment)? {
                    self.storage().delete(path)?;
                } else if waited >= settings.patience {
                    let cause = "another writer holds the table's lock; if none is running, delete this file";
                    return Err(Error::conflict(cause).in_file(self.describe(path)));
                } else {
                    std::thread::sleep(RETRY);
                    waited += RETRY;
                }
            }
        }
        lock.clock_skew = settings.clock_skew;
        Ok(lock)
    }

    fn is_abandoned(&self, path: &str, settings: LockSettings, environment: &dyn Environment) -> Result<bool> {
        let Some(owner) = self.storage().read_if_present(path)? else { return Ok(false) };
        let is_ours = owner.starts_with(SIGNATURE.as_bytes());
        if is_ours && settings.has_turn {
            return Ok(true);
        }
        let (dir, name) = path.rsplit_once('/').unwrap_or_default();
        let file = self.storage().list(dir)?.into_iter().find(|entry| entry.name == name);
        let age = file.and_then(|file| environment.now().duration_since(file.modified).ok());
        Ok((is_ours || path == PATHS[1]) && age.is_some_and(|age| age > EXPIRY))
    }
}

impl TableLock<'_> {
    /// Checks that it is still held. Java deletes the file when it closes, whoever owns it.
    pub fn verify(&self) -> Result<()> {
        for path in PATHS {
            if !self.owns(path)? {
                return Err(
                    Error::conflict("another writer took the table's lock away").in_file(self.store.describe(path))
                );
            }
        }
        Ok(())
    }

    fn owns(&self, path: &str) -> Result<bool> {
        Ok(self.store.storage().read_if_present(path)?.is_some_and(|owner| owner == self.owner))
    }
}

impl Drop for TableLock<'_> {
    fn drop(&mut self) {
        std::thread::sleep(self.clock_skew);
        // If this fails, the next writer breaks the lock.
        for path in PATHS.iter().rev().filter(|path| self.owns(path).unwrap_or(false)) {
            let _ = self.store.storage().delete(path);
        }
    }
}
