//! The sign that a pending write's process is alive.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use hudi_error::{Error, Result};
use hudi_timeline::InstantTime;

use crate::{SIGNATURE, TableStore};

const DIR: &str = ".hoodie/.heartbeat";
const INTERVAL: Duration = Duration::from_secs(20);

/// Renews a write's heartbeat from a thread of its own. Dropping it stops that and deletes the file.
#[derive(Debug)]
pub struct Heartbeat {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Heartbeat {
    /// The age at which Java takes a heartbeat for dead.
    pub const TIMEOUT: Duration = Duration::from_secs(120);
}

impl TableStore {
    /// Starts the heartbeat of the write at `time`.
    pub fn start_heartbeat(&self, time: &InstantTime) -> Result<Heartbeat> {
        let (storage, path) = (self.storage().clone(), format!("{DIR}/{time}"));
        storage.put(&path, SIGNATURE.as_bytes())?;
        let (stop, stopped) = channel();
        // A missed beat is caught by the check before the commit.
        let beat = move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = storage.touch(&path);
            }
            let _ = storage.delete(&path);
        };
        let thread = std::thread::Builder::new().spawn(beat).map_err(Error::internal)?;
        Ok(Heartbeat { running: Some((stop, thread)) })
    }

    /// When the write at `time` last showed that it was alive, if it keeps a heartbeat.
    pub fn last_heartbeat(&self, time: &InstantTime) -> Result<Option<SystemTime>> {
        Ok(self.storage().list(DIR)?.into_iter().find(|entry| entry.name == time.as_str()).map(|entry| entry.modified))
    }

    /// Whether the write at `time` has a heartbeat that this library started. Java's are empty.
    pub fn is_own_heartbeat(&self, time: &InstantTime) -> Result<bool> {
        Ok(self.storage().read_if_present(&format!("{DIR}/{time}"))?.is_some_and(|content| content == SIGNATURE))
    }

    /// Deletes the heartbeat of a dead write.
    pub fn delete_heartbeat(&self, time: &InstantTime) -> Result<()> {
        self.storage().delete(&format!("{DIR}/{time}"))
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
