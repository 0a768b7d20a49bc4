//! Time and ids, which are passed in so that a test can replay a run.

use std::time::SystemTime;

/// The clock and the source of unique ids.
pub trait Environment: Send + Sync + std::fmt::Debug {
    /// The present.
    fn now(&self) -> SystemTime;
    /// A UUID, in its 36-character form, that has not been given before.
    fn new_uuid(&self) -> String;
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
