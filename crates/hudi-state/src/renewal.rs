//! A thread that keeps a lock or a heartbeat fresh.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use hudi_error::{Error, Result};

/// Repeats a job until it is dropped. Dropping it waits for a run that is under way.
#[derive(Debug)]
pub(crate) struct Renewal {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Renewal {
    /// Failures are ignored: the check before a commit catches a lapse.
    pub(crate) fn every(interval: Duration, job: impl Fn() -> Result<()> + Send + 'static) -> Result<Self> {
        let (stop, stopped) = channel();
        let repeat = move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let _ = job();
            }
        };
        let thread = std::thread::Builder::new().spawn(repeat).map_err(Error::internal)?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
