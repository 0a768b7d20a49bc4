//! The lock on a file system: the two files that Java's `FileSystemBasedLockProvider` may be set to use.

use std::sync::Arc;
use std::time::SystemTime;

use hudi_error::Result;
use hudi_storage::Storage;

use crate::lock::{EXPIRY, Hold};
use crate::owner::{self, Owner};
use crate::{Environment, LockSettings};

/// Java's default, which never expires.
const MAIN: &str = ".hoodie/lock";
/// What Flink and Spark's procedures set up, which expires.
const AUXILIARY: &str = ".hoodie/.aux/lock";
const PATHS: [&str; 2] = [MAIN, AUXILIARY];

#[derive(Debug)]
pub(crate) struct LockFiles {
    storage: Arc<dyn Storage>,
    owner: Owner,
    has_turn: bool,
}

impl LockFiles {
    pub(crate) fn new(storage: Arc<dyn Storage>, owner: Owner, settings: LockSettings) -> Self {
        Self { storage, owner, has_turn: settings.has_turn }
    }

    fn take_file(&self, path: &str, environment: &dyn Environment) -> Result<bool> {
        match self.storage.read_if_present(path)? {
            Some(holder) if holder == self.owner.as_str() => return Ok(true),
            Some(holder) if !self.break_file(path, &holder, environment)? => return Ok(false),
            _ => {}
        }
        match self.storage.put_if_absent(path, self.owner.as_bytes()) {
            Err(_) if self.owns(path).unwrap_or(false) => Ok(true),
            other => other,
        }
    }

    /// Deletes the file if `holder` has abandoned it, and tells whether it did.
    ///
    /// Of two writers that both found it abandoned, the slower would delete the lock that the quicker has taken since.
    /// So a writer first takes a second lock, `PATH.break`, and looks again. That one is broken in the same way.
    fn break_file(&self, path: &str, holder: &[u8], environment: &dyn Environment) -> Result<bool> {
        let guard = format!("{path}.break");
        if !self.is_abandoned(path, holder, environment)? || !self.take_file(&guard, environment)? {
            return Ok(false);
        }
        // Java's files are all empty, so only the age tells one from the next.
        let is_unchanged = self.is_abandoned(path, holder, environment)?
            && self.storage.read_if_present(path)?.is_some_and(|current| current == holder);
        if is_unchanged {
            self.storage.delete(path)?;
        }
        self.storage.delete(&guard).map(|()| is_unchanged)
    }

    fn is_abandoned(&self, path: &str, holder: &[u8], environment: &dyn Environment) -> Result<bool> {
        let is_ours = owner::is_ours(holder);
        if is_ours && (self.has_turn || owner::is_gone(holder, environment)) {
            return Ok(true);
        }
        if !is_ours && path == MAIN {
            return Ok(false);
        }
        let (dir, name) = path.rsplit_once('/').unwrap_or_default();
        let file = self.storage.list(dir)?.into_iter().find(|entry| entry.name == name);
        Ok(file.and_then(|file| environment.now().duration_since(file.modified).ok()).is_some_and(|age| age > EXPIRY))
    }

    fn owns(&self, path: &str) -> Result<bool> {
        Ok(self.storage.read_if_present(path)?.is_some_and(|holder| holder == self.owner.as_str()))
    }

    /// The first file that `is_held` denies.
    fn first_without(is_held: impl Fn(&str) -> Result<bool>) -> Result<Option<&'static str>> {
        for path in PATHS {
            if !is_held(path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}

impl Hold for LockFiles {
    fn take(&self, environment: &dyn Environment) -> Result<Option<&'static str>> {
        Self::first_without(|path| self.take_file(path, environment))
    }

    fn renew(&self, _now: SystemTime) -> Result<()> {
        PATHS.iter().try_for_each(|path| if self.owns(path)? { self.storage.renew(path) } else { Ok(()) })
    }

    fn lost(&self) -> Result<Option<&'static str>> {
        Self::first_without(|path| self.owns(path))
    }

    fn release(&self) -> Result<()> {
        let release = |path| if self.owns(path)? { self.storage.delete(path) } else { Ok(()) };
        release(AUXILIARY).and(release(MAIN))
    }
}
