//! Every data file that is on storage or that a commit names, and its standing in the table.

use std::collections::{BTreeMap, HashSet};

use hudi_error::Result;
use hudi_fs_layout::{DataFile, FileName, FileSlice, PartitionPath};
use hudi_timeline::WriteStat;

use crate::history::{Commit, History};
use crate::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// In the newest slice of a group that is not retired.
    Live,
    /// Committed, and since superseded or retired.
    Old,
    /// A base file that its own commit does not name.
    Stray,
    /// Of a write that has not completed.
    Uncommitted,
}

#[derive(Debug)]
pub(crate) struct KnownFile<'a> {
    pub(crate) partition: PartitionPath,
    pub(crate) name: FileName,
    pub(crate) path: String,
    /// `None` if it is not on storage.
    pub(crate) size: Option<u64>,
    pub(crate) standing: Standing,
    /// The stats that name it, oldest first. Only a log that was appended to has several.
    pub(crate) stats: Vec<(&'a Commit, &'a WriteStat)>,
}

#[derive(Debug)]
pub(crate) struct Census<'a> {
    /// Within a partition, a group's files are together and in order of time.
    pub(crate) partitions: BTreeMap<PartitionPath, BTreeMap<FileName, KnownFile<'a>>>,
    /// The current slices, by partition. They include files that should be there and are not.
    pub(crate) slices: Vec<FileSlice>,
}

impl<'a> Census<'a> {
    pub(crate) fn take(subject: &Subject, history: &'a History) -> Result<Self> {
        let mut census = Self { partitions: BTreeMap::new(), slices: Vec::new() };
        for (partition, files) in subject.store.list_partitions()? {
            files.into_iter().for_each(|file| census.entry(&partition, file.name).size = Some(file.size));
        }
        for commit in history.commits.values() {
            for (partition, stats) in &commit.metadata.partition_to_write_stats {
                let Ok(partition) = partition.parse() else { continue };
                for (name, stat) in stats.iter().filter_map(|stat| Some((stat.file_name().parse().ok()?, stat))) {
                    census.entry(&partition, name).stats.push((commit, stat));
                }
            }
        }
        let archived = history.commits.values().filter(|commit| !commit.is_active);
        let long_retired: HashSet<_> = archived.flat_map(|commit| commit.metadata.replaced_groups()).collect();
        for (partition, files) in &mut census.partitions {
            files.retain(|name, file| {
                file.size.is_some() || !long_retired.contains(&(partition.as_str(), name.file_id().as_str()))
            });
            files.values_mut().for_each(|file| file.standing = standing_by_name(history, file));
            let candidates = files.values().filter(|file| file.standing != Standing::Stray);
            let candidates: Vec<_> =
                candidates.map(|it| DataFile::new(it.name.clone(), it.size.unwrap_or(0))).collect();
            for slice in history.view.slices(partition, &candidates) {
                for member in slice.files() {
                    files.entry(member.name.clone()).and_modify(|file| file.standing = Standing::Live);
                }
                census.slices.push(slice);
            }
        }
        Ok(census)
    }

    fn entry(&mut self, partition: &PartitionPath, name: FileName) -> &mut KnownFile<'a> {
        self.partitions.entry(partition.clone()).or_default().entry(name).or_insert_with_key(|name| KnownFile {
            partition: partition.clone(),
            name: name.clone(),
            path: partition.join(name),
            size: None,
            standing: Standing::Old,
            stats: Vec::new(),
        })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &KnownFile<'a>> {
        self.partitions.values().flat_map(BTreeMap::values)
    }

    /// The files that are on storage.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &KnownFile<'a>> {
        self.files().filter(|file| file.size.is_some())
    }

    /// One of the files of `slice`.
    pub(crate) fn file(&self, slice: &FileSlice, name: &FileName) -> Option<&KnownFile<'a>> {
        self.partitions.get(&slice.partition)?.get(name)
    }
}

fn standing_by_name(history: &History, file: &KnownFile<'_>) -> Standing {
    let time = file.name.instant();
    if !history.timeline().is_committed(time) {
        Standing::Uncommitted
    } else if file.name.is_base() && file.stats.is_empty() && history.commits.get(time).is_some_and(|it| it.is_active) {
        Standing::Stray
    } else {
        Standing::Old
    }
}
