//! Remembering how far a consumer of incremental queries has got.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use hudi_error::{Error, Result};
use hudi_timeline::InstantTime;

/// A local file that holds one time.
///
/// Query [since](crate::Query::since) its time and [resumably](crate::Query::resumable), store the rows, and only
/// then [`save`](Self::save) the result's [`through`](crate::Rows::through).
#[derive(Clone, Debug)]
pub struct Checkpoint(PathBuf);

impl Checkpoint {
    /// The checkpoint in the file at `path`, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The saved time, if there is one.
    pub fn load(&self) -> Result<Option<InstantTime>> {
        let text = match std::fs::read_to_string(&self.0) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && self.folder().is_dir() => return Ok(None),
            other => other.map_err(|cause| self.failed(&cause))?,
        };
        let invalid = |_| Error::invalid_input("a checkpoint must hold an instant's digits").in_file(self.0.display());
        text.trim().parse().map(Some).map_err(invalid)
    }

    /// Replaces the saved time, atomically and durably.
    pub fn save(&self, time: &InstantTime) -> Result<()> {
        let save = || {
            let mut staged = tempfile::NamedTempFile::new_in(self.folder())?;
            writeln!(staged, "{time}")?;
            staged.as_file().sync_all()?;
            staged.persist(&self.0)?;
            File::open(self.folder())?.sync_all()
        };
        save().map_err(|cause| self.failed(&cause))
    }

    fn folder(&self) -> &Path {
        self.0.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn failed(&self, cause: &std::io::Error) -> Error {
        Error::storage(cause).in_file(self.0.display())
    }
}
