//! Requests about one object, and their repetition.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use hudi_error::{Error, Result};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutPayload};

use super::Folder;
use crate::{Version, join, runtime};

/// The waits between the attempts at one request.
pub(super) const PAUSES: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(100), Duration::from_millis(500)];

/// A failure that took longer than this has been through the client's own retries, or its time limit.
const QUICK: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Object {
    folder: Arc<Folder>,
    name: String,
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) path: Path,
}

impl Object {
    pub(super) fn new(folder: &Arc<Folder>, name: &str) -> Result<Self> {
        // `Path::from` would escape `%`, and partition folders must keep their names.
        let path = Path::parse(join(&folder.prefix, name));
        let path = path.map_err(|cause| Error::invalid_input(cause).in_file(&folder.location))?;
        Ok(Self { folder: folder.clone(), name: name.to_owned(), store: folder.store.get()?, path })
    }

    pub(super) fn get(&self) -> Result<(Bytes, Version)> {
        self.repeat(|| async {
            let reply = self.store.get(&self.path).await?;
            let version = Version { tag: reply.meta.e_tag.clone(), generation: reply.meta.version.clone() };
            Ok((reply.bytes().await?, version))
        })
    }

    pub(super) fn put(&self, payload: &PutPayload) -> Result<()> {
        self.repeat(|| self.store.put(&self.path, payload.clone())).map(drop)
    }

    /// Makes a request that does no harm when it arrives twice.
    ///
    /// The client retries busy servers and refused connections, but not every connection that breaks half way.
    pub(super) fn repeat<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let mut pauses = PAUSES.into_iter();
        loop {
            let start = Instant::now();
            match (runtime::wait(request())?, pauses.next()) {
                (Err(object_store::Error::Generic { .. }), Some(pause)) if start.elapsed() < QUICK => {
                    std::thread::sleep(pause);
                }
                (outcome, _) => return outcome.map_err(|cause| self.failed(&cause)),
            }
        }
    }

    pub(super) fn failed(&self, cause: &object_store::Error) -> Error {
        self.folder.wording.error(cause).in_file(self)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.folder.location, &self.name))
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
