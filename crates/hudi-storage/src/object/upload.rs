//! A streamed file: one put if it is small, and otherwise parts, each sent while the next is filled.

use hudi_error::{Error, Result};
use object_store::{MultipartUpload, ObjectStoreExt, PutPayload};
use tokio::task::JoinHandle;

use super::request::Object;
use crate::{Sink, runtime};

/// Every part but the last has exactly this size, as some stores demand.
const PART_BYTES: usize = 8 << 20;

pub(super) struct Upload {
    object: Object,
    buffer: Vec<u8>,
    size: u64,
    parts: Option<Box<dyn MultipartUpload>>,
    under_way: Option<JoinHandle<object_store::Result<()>>>,
}

impl Upload {
    pub(super) fn new(object: Object) -> Self {
        Self { object, buffer: Vec::new(), size: 0, parts: None, under_way: None }
    }

    fn send_part(&mut self) -> Result<()> {
        self.await_part()?;
        let object = &self.object;
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => none.insert(object.repeat(|| object.store.put_multipart(&object.path))?),
        };
        self.under_way = Some(runtime::handle()?.spawn(parts.put_part(std::mem::take(&mut self.buffer).into())));
        Ok(())
    }

    fn await_part(&mut self) -> Result<()> {
        let Some(part) = self.under_way.take() else { return Ok(()) };
        let sent = runtime::wait(part)?.map_err(|cause| Error::internal(cause).in_file(&self.object))?;
        sent.map_err(|cause| self.object.failed(&cause))
    }

    /// The name is this writer's alone, so an object of the right size shows that only the reply was lost.
    fn has_arrived(&self) -> bool {
        let object = &self.object;
        object.repeat(|| object.store.head(&object.path)).is_ok_and(|stored| stored.size == self.size)
    }
}

impl Sink for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        while !bytes.is_empty() {
            if self.buffer.len() == PART_BYTES {
                self.send_part()?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(PART_BYTES - self.buffer.len()));
            self.buffer.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.parts.is_none() {
            let payload = PutPayload::from(std::mem::take(&mut self.buffer));
            return self.object.put(&payload);
        }
        self.send_part()?;
        self.await_part()?;
        if let Some(parts) = &mut self.parts
            && let Err(cause) = runtime::wait(parts.complete())?
            && !self.has_arrived()
        {
            return Err(self.object.failed(&cause));
        }
        self.parts = None;
        Ok(())
    }
}

impl Drop for Upload {
    /// The parts of an unfinished upload are in no listing, but are charged for.
    fn drop(&mut self) {
        let _ = self.await_part();
        if let Some(mut parts) = self.parts.take() {
            let _ = runtime::wait(parts.abort());
        }
    }
}
