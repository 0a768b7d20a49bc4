//! A value that is made anew after a `fork`, since threads and connections do not survive one.

use std::sync::{Mutex, PoisonError};

use hudi_error::Result;

pub(crate) struct PerProcess<T> {
    make: Box<dyn Fn() -> Result<T> + Send + Sync>,
    held: Mutex<Option<(u32, T)>>,
}

impl<T: Clone> PerProcess<T> {
    pub(crate) fn new(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self { make: Box::new(make), held: Mutex::new(None) }
    }

    pub(crate) fn get(&self) -> Result<T> {
        self.get_in(std::process::id())
    }

    fn get_in(&self, process: u32) -> Result<T> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = held.as_ref().filter(|(maker, _)| *maker == process) {
            return Ok(value.clone());
        }
        let value = (self.make)()?;
        // Dropping the parent's value would close connections that the parent still uses.
        std::mem::forget(held.replace((process, value.clone())));
        Ok(value)
    }
}

impl<T> std::fmt::Debug for PerProcess<T> {
    /// A client's own description may hold its keys.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PerProcess")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::PerProcess;

    #[test]
    fn each_process_makes_its_own_value_once() {
        let made = AtomicU32::new(0);
        let value = PerProcess::new(move || Ok(made.fetch_add(1, Ordering::SeqCst)));
        assert_eq!([7, 7, 8, 8].map(|process| value.get_in(process).ok()), [0, 0, 1, 1].map(Some));
    }
}
