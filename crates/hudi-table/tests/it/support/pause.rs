//! Storage that lets a test step in at each call.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hudi_table::Result;
use hudi_table::storage::{Entry, Sink, Source, Storage, Version};

use super::Fixture;

pub(crate) trait Hook: Send + Sync {
    /// It may fail before or after it makes the `call`, or pass other work in between.
    fn around(&self, verb: &str, path: &str, call: &mut dyn FnMut() -> Result<()>) -> Result<()>;

    fn listed(&self, _dir: &str, _entries: &mut [Entry]) {}
}

/// It has no turns, as on a remote store.
#[derive(Clone)]
pub(crate) struct Hooked {
    pub(crate) inner: Arc<dyn Storage>,
    pub(crate) hook: Arc<dyn Hook>,
    pub(crate) has_versions: bool,
}

impl Hooked {
    fn call<T>(&self, verb: &str, path: &str, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        let mut value = None;
        self.hook.around(verb, path, &mut || call().map(|result| value = Some(result)))?;
        Ok(value.unwrap())
    }
}

impl std::fmt::Debug for Hooked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl Storage for Hooked {
    fn location(&self) -> String {
        self.inner.location()
    }

    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        let mut entries = self.call("list", dir, || self.inner.list(dir))?;
        self.hook.listed(dir, &mut entries);
        Ok(entries)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        self.call("open", path, || self.inner.open(path))
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        self.call("read", path, || self.inner.read(path))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        let inner = self.call("create", path, || self.inner.create(path))?;
        Ok(Box::new(HookedSink { inner: Some(inner), storage: self.clone(), path: path.to_owned() }))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.call("put", path, || self.inner.put(path, bytes))
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        self.call("put", path, || self.inner.put_if_absent(path, bytes))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.call("delete", path, || self.inner.delete(path))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.call("delete", dir, || self.inner.delete_dir(dir))
    }

    fn has_versions(&self) -> bool {
        self.has_versions
    }

    fn read_versioned(&self, path: &str) -> Result<Option<(Bytes, Version)>> {
        self.call("read", path, || self.inner.read_versioned(path))
    }

    fn put_if_version(&self, path: &str, bytes: &[u8], version: &Version) -> Result<bool> {
        self.call("put", path, || self.inner.put_if_version(path, bytes, version))
    }
}

struct HookedSink {
    inner: Option<Box<dyn Sink>>,
    storage: Hooked,
    path: String,
}

impl Sink for HookedSink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.inner.as_mut().unwrap().write(bytes)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let mut inner = self.inner.take();
        self.storage.call("finish", &self.path, || inner.take().unwrap().finish())
    }
}

type Interlude = Box<dyn FnOnce() + Send>;

struct Once(&'static str, &'static str, Mutex<Option<Interlude>>);

impl Hook for Once {
    fn around(&self, verb: &str, path: &str, call: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let interlude = self.2.lock().unwrap().take_if(|_| verb == self.0 && path.contains(self.1));
        interlude.into_iter().for_each(|interlude| interlude());
        call()
    }
}

/// The same table, on which `interlude` runs just before the first call of this `verb` on a path with this `part`.
pub(crate) fn before_call(
    fixture: &Fixture,
    (verb, part): (&'static str, &'static str),
    interlude: impl FnOnce(&Fixture) + Send + 'static,
) -> Fixture {
    let (inner, other) = (fixture.storage.clone(), fixture.clone());
    let hook = Arc::new(Once(verb, part, Mutex::new(Some(Box::new(move || interlude(&other))))));
    fixture.through(Arc::new(Hooked { has_versions: inner.has_versions(), inner, hook }))
}
