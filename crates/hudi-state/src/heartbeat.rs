//! The sign that a pending write's process is alive.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hudi_error::Result;
use hudi_storage::Storage;
use hudi_timeline::InstantTime;

use crate::owner::{self, Owner};
use crate::renewal::Renewal;
use crate::{Environment, TableStore};

const DIR: &str = ".hoodie/.heartbeat";
const INTERVAL: Duration = Duration::from_secs(20);

/// Renews a write's heartbeat from a thread of its own. Dropping it stops that and deletes the file.
#[derive(Debug)]
pub struct Heartbeat {
    storage: Arc<dyn Storage>,
    path: String,
    owner: Owner,
    renewal: Option<Renewal>,
}

impl Heartbeat {
    /// The age at which Java takes a heartbeat for dead.
    pub const TIMEOUT: Duration = Duration::from_secs(120);
}

impl TableStore {
    /// Starts the heartbeat of the write at `time`.
    pub fn start_heartbeat(&self, time: &InstantTime, environment: &dyn Environment) -> Result<Heartbeat> {
        let (storage, path) = (self.storage().clone(), path(time));
        let mut heartbeat =
            Heartbeat { storage: storage.clone(), path: path.clone(), owner: Owner::new(environment), renewal: None };
        storage.put(&path, heartbeat.owner.as_bytes())?;
        heartbeat.renewal = Some(Renewal::every(INTERVAL, move || storage.renew(&path))?);
        Ok(heartbeat)
    }

    /// When the write at `time` last showed that it was alive, if it keeps a heartbeat.
    pub fn last_heartbeat(&self, time: &InstantTime) -> Result<Option<SystemTime>> {
        Ok(self.storage().list(DIR)?.into_iter().find(|entry| entry.name == time.as_str()).map(|entry| entry.modified))
    }

    /// Whether the write at `time` has a heartbeat that this library started. Java's are empty.
    pub fn is_own_heartbeat(&self, time: &InstantTime) -> Result<bool> {
        Ok(self.storage().read_if_present(&path(time))?.is_some_and(|name| owner::is_ours(&name)))
    }

    /// Whether the write at `time` has a heartbeat that provably nobody keeps: its process has ended, or is this one
    /// and failed to delete it. Without a heartbeat nothing is proven.
    pub fn is_provably_dead(&self, time: &InstantTime, environment: &dyn Environment) -> Result<bool> {
        Ok(self.storage().read_if_present(&path(time))?.is_some_and(|name| owner::is_gone(&name, environment)))
    }

    /// Deletes the heartbeat of a dead write.
    pub fn delete_heartbeat(&self, time: &InstantTime) -> Result<()> {
        self.storage().delete(&path(time))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        self.renewal = None;
        // A service that was taken for dead is run by another process under the same time.
        let released = match self.storage.read_if_present(&self.path) {
            Ok(Some(name)) if name == self.owner.as_str() => self.storage.delete(&self.path),
            other => other.map(drop),
        };
        if released.is_err() {
            self.owner.disown();
        }
    }
}

fn path(time: &InstantTime) -> String {
    format!("{DIR}/{time}")
}
