//! Time, ids and processes, which are passed in so that a test can replay a run.

use std::time::{Duration, SystemTime};

use crate::process;

/// The clock, the source of unique ids, and what is known of other processes.
pub trait Environment: Send + Sync + std::fmt::Debug {
    /// The present.
    fn now(&self) -> SystemTime;
    /// A UUID, in its 36-character form, that has not been given before.
    fn new_uuid(&self) -> String;

    /// This process's identity, which goes into its locks and heartbeats.
    fn process(&self) -> String {
        process::identity()
    }

    /// Whether the process with this identity has provably ended. One on another machine never has.
    fn is_dead(&self, process: &str) -> bool {
        process::is_dead(process)
    }

    /// Lets time pass.
    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// The system's clock, and random ids.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemEnvironment;

impl Environment for SystemEnvironment {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn new_uuid(&self) -> String {
        // Ids that begin with four zeros are how the bucket index is recognised.
        std::iter::repeat_with(|| uuid::Uuid::new_v4().to_string())
            .find(|id| !id.starts_with("0000"))
            .unwrap_or_default()
    }
}
