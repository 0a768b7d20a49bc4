//! Storage on any [`ObjectStore`].

use std::future::Future;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use hudi_error::{Error, ErrorKind, Result};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutMode, PutPayload};

use crate::{Entry, Sink, Source, Storage, check_range};

const PART_BYTES: usize = 8 << 20;

/// The whole of an [`ObjectStore`], which must support conditional puts. Wrap it in a `PrefixStore` for a folder.
#[derive(Clone, Debug)]
pub struct ObjectStorage {
    store: Arc<dyn ObjectStore>,
    location: String,
}

impl ObjectStorage {
    /// Storage on `store`, known to other engines as `location`.
    pub fn new(store: Arc<dyn ObjectStore>, location: impl Into<String>) -> Self {
        Self { store, location: location.into() }
    }

    /// Empty storage in this process's memory.
    pub fn in_memory() -> Self {
        Self::new(Arc::new(object_store::memory::InMemory::new()), "memory:/table")
    }

    fn object(&self, path: &str) -> Result<Object> {
        // `Path::from` would escape `%`, and partition folders must keep their names.
        let path = Path::parse(path).map_err(Error::invalid_input)?;
        Ok(Object { store: self.store.clone(), path })
    }
}

#[derive(Debug)]
struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl Object {
    fn run<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::storage)?;
        runtime.block_on(request).map_err(|cause| {
            let absent = matches!(cause, object_store::Error::NotFound { .. });
            Error::new(if absent { ErrorKind::NotFound } else { ErrorKind::Storage }, cause).in_file(&self.path)
        })
    }
}

impl Storage for ObjectStorage {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        let dir = self.object(dir)?;
        let listing = dir.run(self.store.list_with_delimiter(Some(&dir.path)))?;
        let name = |path: &Path| path.filename().unwrap_or_default().to_owned();
        let files = listing.objects.iter().map(|it| Entry::file(name(&it.location), it.size, it.last_modified.into()));
        let mut entries: Vec<_> = files.chain(listing.common_prefixes.iter().map(|it| Entry::dir(name(it)))).collect();
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let object = self.object(path)?;
        let size = object.run(self.store.head(&object.path))?.size;
        Ok(Arc::new(ObjectSource { object, size }))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        Ok(Box::new(ObjectSink { object: self.object(path)?, buffer: Vec::new(), upload: None }))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let object = self.object(path)?;
        object.run(self.store.put(&object.path, bytes.to_vec().into())).map(drop)
    }

    fn put_if_absent(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        let object = self.object(path)?;
        object.run(async {
            match self.store.put_opts(&object.path, bytes.to_vec().into(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                other => other.map(|_| true),
            }
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        let object = self.object(path)?;
        match object.run(self.store.delete(&object.path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        let dir = self.object(dir)?;
        let paths = Box::pin(self.store.list(Some(&dir.path)).map_ok(|object| object.location));
        dir.run(self.store.delete_stream(paths).try_for_each(async |_| Ok(())))
    }
}

#[derive(Debug)]
struct ObjectSource {
    object: Object,
    size: u64,
}

impl Source for ObjectSource {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        check_range(&range, self.size)?;
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        self.object.run(self.object.store.get_range(&self.object.path, range))
    }
}

struct ObjectSink {
    object: Object,
    buffer: Vec<u8>,
    upload: Option<Box<dyn MultipartUpload>>,
}

impl Sink for ObjectSink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let object = &self.object;
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= PART_BYTES {
            let upload = match &mut self.upload {
                Some(upload) => upload,
                none => none.insert(object.run(object.store.put_multipart(&object.path))?),
            };
            object.run(upload.put_part(std::mem::take(&mut self.buffer).into()))?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { object, buffer, upload } = *self;
        let rest = PutPayload::from(buffer);
        let Some(mut upload) = upload else { return object.run(object.store.put(&object.path, rest)).map(drop) };
        if rest.content_length() > 0 {
            object.run(upload.put_part(rest))?;
        }
        object.run(upload.complete()).map(drop)
    }
}
