//! A read-only view of a table in which damaged files have stand-ins, so that the lower layers can open it.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use hudi_error::{Error, Result};
use hudi_storage::{Entry, Sink, Source, Storage};

#[derive(Debug)]
pub(crate) struct Overlay {
    under: Arc<dyn Storage>,
    stand_ins: RwLock<HashMap<String, Bytes>>,
}

impl Overlay {
    pub(crate) fn new(under: Arc<dyn Storage>) -> Self {
        Self { under, stand_ins: RwLock::default() }
    }

    /// From now on, reading `path` gives `bytes`.
    pub(crate) fn stand_in(&self, path: &str, bytes: impl Into<Bytes>) {
        self.stand_ins.write().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned(), bytes.into());
    }
}

fn refuse<T>(path: &str) -> Result<T> {
    Err(Error::internal("a check does not write").in_file(path))
}

impl Storage for Overlay {
    fn location(&self) -> String {
        self.under.location()
    }

    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        self.under.list(dir)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let stand_in = self.stand_ins.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned();
        stand_in.map_or_else(|| self.under.open(path), |bytes| Ok(Arc::new(bytes)))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        refuse(path)
    }

    fn put(&self, path: &str, _: &[u8]) -> Result<()> {
        refuse(path)
    }

    fn put_if_absent(&self, path: &str, _: &[u8]) -> Result<bool> {
        refuse(path)
    }

    fn delete(&self, path: &str) -> Result<()> {
        refuse(path)
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        refuse(dir)
    }
}
