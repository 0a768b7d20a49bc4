//! Storage that stops for good just before a write would complete, as if its process had died there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hudi_error::{Error, Result};
use hudi_table::storage::{Entry, Sink, Source, Storage, Turn};

#[derive(Debug)]
pub(crate) struct HaltingStorage {
    inner: Arc<dyn Storage>,
    halted: AtomicBool,
}

impl HaltingStorage {
    pub(crate) fn new(inner: Arc<dyn Storage>) -> Self {
        Self { inner, halted: AtomicBool::new(false) }
    }

    pub(crate) fn has_halted(&self) -> bool {
        self.halted.load(Ordering::SeqCst)
    }

    fn alive(&self) -> Result<&dyn Storage> {
        if self.has_halted() { Err(Error::storage("the writer has halted")) } else { Ok(&*self.inner) }
    }
}

impl Storage for HaltingStorage {
    fn location(&self) -> String {
        self.inner.location()
    }

    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        self.alive()?.list(dir)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.alive()?.open(path)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        self.alive()?.create(path)
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.alive()?.put(path, bytes)
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.halted.fetch_or(path.ends_with("commit"), Ordering::SeqCst);
        self.alive()?.put_if_absent(path, bytes)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.alive()?.delete(path)
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.alive()?.delete_dir(dir)
    }

    fn take_turn(&self) -> Result<Option<Box<dyn Turn>>> {
        self.alive()?.take_turn()
    }
}
