//! A wrapper that makes one chosen call go wrong, to test what happens after it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use hudi_error::{Error, Result};

use crate::{Entry, Sink, Source, Storage, Turn, Version};

/// How the chosen call goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It fails, and later calls work.
    Error,
    /// It takes effect but reports a failure, and later calls work.
    LostReply,
    /// It fails, and so does every later call, as if the process had died.
    Crash,
}

/// Storage that injects a [`Fault`] into its n-th call that changes something.
#[derive(Clone, Debug)]
pub struct FaultyStorage {
    inner: Arc<dyn Storage>,
    fault: Fault,
    at: u64,
    calls: Arc<AtomicU64>,
}

impl FaultyStorage {
    /// Wraps `inner`, counting its changes from 0.
    pub fn new(inner: Arc<dyn Storage>, fault: Fault, at: u64) -> Self {
        Self { inner, fault, at, calls: Arc::default() }
    }

    /// Whether the chosen call has been reached.
    pub fn has_struck(&self) -> bool {
        self.calls.load(Ordering::SeqCst) > self.at
    }

    fn change<T>(&self, path: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let number = self.calls.fetch_add(1, Ordering::SeqCst);
        if number < self.at || (number > self.at && self.fault != Fault::Crash) {
            return call();
        }
        if self.fault == Fault::LostReply {
            call()?;
        }
        Err(Error::storage(format!("injected {:?}", self.fault)).in_file(path))
    }
}

impl Storage for FaultyStorage {
    fn location(&self) -> String {
        self.inner.location()
    }

    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        self.inner.list(dir)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.inner.open(path)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        let inner = self.change(path, || self.inner.create(path))?;
        Ok(Box::new(FaultySink { inner, storage: self.clone(), path: path.to_owned() }))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.change(path, || self.inner.put(path, bytes))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.change(path, || self.inner.put_if_absent(path, bytes))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.change(path, || self.inner.delete(path))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.change(dir, || self.inner.delete_dir(dir))
    }

    fn create_dir(&self, dir: &str) -> Result<()> {
        self.change(dir, || self.inner.create_dir(dir))
    }

    fn touch(&self, path: &str) -> Result<()> {
        self.change(path, || self.inner.touch(path))
    }

    fn renew(&self, path: &str) -> Result<()> {
        self.change(path, || self.inner.renew(path))
    }

    fn has_versions(&self) -> bool {
        self.inner.has_versions()
    }

    fn read_versioned(&self, path: &str) -> Result<Option<(Bytes, Version)>> {
        self.inner.read_versioned(path)
    }

    fn put_if_version(&self, path: &str, bytes: &[u8], version: &Version) -> Result<bool> {
        self.change(path, || self.inner.put_if_version(path, bytes, version))
    }

    fn check_conditional_puts(&self, dir: &str) -> Result<()> {
        self.inner.check_conditional_puts(dir)
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        self.inner.read(path)
    }

    fn take_turn(&self) -> Result<Option<Box<dyn Turn>>> {
        self.inner.take_turn()
    }
}

struct FaultySink {
    inner: Box<dyn Sink>,
    storage: FaultyStorage,
    path: String,
}

impl Sink for FaultySink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // Half first, so that a fault leaves a torn file.
        let (head, tail) = bytes.split_at(bytes.len() / 2);
        self.inner.write(head)?;
        self.storage.change(&self.path, || self.inner.write(tail))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { inner, storage, path } = *self;
        storage.change(&path, || inner.finish())
    }
}
