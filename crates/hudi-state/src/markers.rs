//! Markers: the record, made before each data file, from which a failed write is rolled back.

use std::time::SystemTime;

use hudi_error::Result;
use hudi_fs_layout::{FileName, PartitionPath};
use hudi_timeline::InstantTime;

use crate::TableStore;

const DIR: &str = ".hoodie/.temp";

/// How a marked file relates to its file group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkerKind {
    /// The first base file of a group, or from table version 8 a log.
    Create,
    /// A later base file.
    Merge,
    /// A log, before table version 8.
    Append,
}

/// What the markers of one write say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Markers {
    /// The files that it may have made.
    pub files: Vec<(PartitionPath, FileName)>,
    /// When it last made a marker.
    pub last_change: Option<SystemTime>,
}

impl TableStore {
    /// Notes that the write at `time` is about to make a file.
    pub fn mark(&self, time: &InstantTime, partition: &PartitionPath, name: &FileName, kind: MarkerKind) -> Result<()> {
        let kind = match kind {
            MarkerKind::Create => "CREATE",
            MarkerKind::Merge => "MERGE",
            MarkerKind::Append => "APPEND",
        };
        self.storage().put_if_absent(&format!("{DIR}/{time}/{}.marker.{kind}", partition.join(name)), &[]).map(drop)
    }

    /// The markers of the write at `time`: files of their own, or the lists that Java's timeline server keeps.
    pub fn markers(&self, time: &InstantTime) -> Result<Markers> {
        let (mut markers, mut dirs) = (Markers::default(), vec![String::new()]);
        while let Some(dir) = dirs.pop() {
            for entry in self.storage().list(&hudi_storage::join(&format!("{DIR}/{time}"), &dir))? {
                let path = hudi_storage::join(&dir, &entry.name);
                if entry.is_dir {
                    dirs.push(path);
                    continue;
                }
                markers.last_change = markers.last_change.max(Some(entry.modified));
                if path.strip_prefix("MARKERS").is_some_and(|number| number.parse::<u32>().is_ok()) {
                    let list = self.storage().read(&format!("{DIR}/{time}/{path}"))?;
                    markers.files.extend(String::from_utf8_lossy(&list).lines().filter_map(marked_file));
                } else {
                    markers.files.extend(marked_file(&path));
                }
            }
        }
        Ok(markers)
    }

    /// The times that have markers.
    pub fn marked_times(&self) -> Result<Vec<InstantTime>> {
        Ok(self.storage().list(DIR)?.iter().filter_map(|entry| entry.name.parse().ok()).collect())
    }

    /// Deletes the markers of the write at `time`.
    pub fn delete_markers(&self, time: &InstantTime) -> Result<()> {
        self.storage().delete_dir(&format!("{DIR}/{time}"))
    }
}

fn marked_file(marker: &str) -> Option<(PartitionPath, FileName)> {
    let (path, _kind) = marker.rsplit_once(".marker.")?;
    let (partition, name) = path.rsplit_once('/').unwrap_or(("", path));
    Some((partition.parse().ok()?, name.parse().ok()?))
}
