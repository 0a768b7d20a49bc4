//! Who holds a lock or keeps a heartbeat, written as `hudi-table TOKEN PROCESS`.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Environment, SIGNATURE};

/// How many disowned names are remembered. A lock that is forgotten expires by age.
const MEMORY: usize = 4096;

/// One holding of a lock or heartbeat by this process.
#[derive(Clone, Debug)]
pub(crate) struct Owner(String);

impl Owner {
    pub(crate) fn new(environment: &dyn Environment) -> Self {
        // Replayed runs repeat their ids, and share the memory of disowned names.
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Self(format!("{SIGNATURE} {}.{serial:08x} {}", environment.new_uuid(), environment.process()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Records that this holding is over, though the storage may still show it.
    pub(crate) fn disown(&self) {
        let mut disowned = disowned();
        disowned.truncate(MEMORY - 1);
        disowned.push_front(self.0.clone());
    }
}

/// Whether this library wrote `name`.
pub(crate) fn is_ours(name: &[u8]) -> bool {
    name.starts_with(SIGNATURE.as_bytes())
}

/// Whether `name` provably holds nothing: its process has ended, or is this one and has let go.
pub(crate) fn is_gone(name: &[u8], environment: &dyn Environment) -> bool {
    let Some(name) = str::from_utf8(name).ok().filter(|_| is_ours(name)) else { return false };
    let Some(process) = name.splitn(3, ' ').nth(2) else { return false };
    let is_disowned = disowned().iter().any(|it| it == name);
    (is_disowned && process == environment.process()) || environment.is_dead(process)
}

fn disowned() -> MutexGuard<'static, VecDeque<String>> {
    static DISOWNED: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
    DISOWNED.lock().unwrap_or_else(PoisonError::into_inner)
}
