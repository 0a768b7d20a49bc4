//! Write stats, against themselves and against the listing.

use hudi_fs_layout::{FileName, PartitionPath};
use hudi_timeline::{InstantTime, WriteStat};

use crate::census::{Census, KnownFile, Standing};
use crate::findings::Tally;
use crate::history::History;
use crate::problem::Problem;
use crate::subject::Subject;

pub(crate) fn check(subject: &Subject, history: &History, census: &Census<'_>) {
    for commit in history.active_commits() {
        let mut tally = Tally::default();
        for (partition, stats) in &commit.metadata.partition_to_write_stats {
            stats.iter().filter(|stat| !stat.path.is_empty()).for_each(|stat| agreement(partition, stat, &mut tally));
        }
        tally.report(&subject.findings, &subject.store.instant_path(&commit.instant));
    }
    let (last_clean, mut earlier) = (history.last_clean(), None::<&KnownFile<'_>>);
    for file in census.files() {
        presence(subject, file, last_clean);
        if file.name.is_base() && matches!(file.standing, Standing::Live | Standing::Old) {
            let is_same_group =
                |it: &&KnownFile<'_>| it.partition == file.partition && it.name.file_id() == file.name.file_id();
            succession(subject, file, earlier.filter(is_same_group));
            earlier = Some(file);
        }
    }
}

fn agreement(partition: &str, stat: &WriteStat, tally: &mut Tally) {
    let path = &stat.path;
    let Ok(name) = stat.file_name().parse::<FileName>() else {
        return tally.add(Problem::BadStat, || format!("it names {path}, which readers do not take for a data file"));
    };
    let is_in_partition = partition.parse().is_ok_and(|it: PartitionPath| it.join(&name) == *path);
    if !is_in_partition || stat.partition_path != partition || stat.file_id != name.file_id().as_str() {
        tally.add(Problem::BadStat, || {
            format!("the partition or file id in the stat of {path} is not that of its path")
        });
    }
    if stat.prev_commit.is_empty() {
        tally.add(Problem::WrongStat, || format!("the stat of {path} has no prevCommit"));
    }
}

/// Whether the file exists, with the size that its last commit gave it.
fn presence(subject: &Subject, file: &KnownFile<'_>, last_clean: Option<&InstantTime>) {
    let Some((commit, stat)) = file.stats.iter().max_by_key(|(_, stat)| stat.file_size_in_bytes) else { return };
    let problem = match (file.standing, commit.is_active) {
        (Standing::Live, true) => Problem::LostFile,
        (Standing::Live, false) => Problem::LostArchivedFile,
        (Standing::Old, true) => Problem::LostOldFile,
        _ => return,
    };
    let (by, written) = (commit.instant.requested(), stat.file_size_in_bytes.max(0) as u64);
    match file.size {
        None if file.standing == Standing::Old && last_clean > Some(by) => {}
        None => subject.found(problem, &file.path, format!("commit {by} wrote this file, but it is missing")),
        // A later write may have appended to a log.
        Some(size) if size < written || (file.name.is_base() && size > written) => {
            subject.found(problem, &file.path, format!("commit {by} wrote {written} bytes, but the file has {size}"));
        }
        Some(_) => {}
    }
}

/// Whether a base file's stat names the base file before it.
fn succession(subject: &Subject, file: &KnownFile<'_>, earlier: Option<&KnownFile<'_>>) {
    let Some((_, stat)) = file.stats.first().filter(|(commit, _)| commit.is_active) else { return };
    let Some(expected) = earlier.map(|it| it.name.instant().as_str()) else { return };
    // A later time is that of a file between the two, of which no record is left.
    let named = stat.prev_commit.as_str();
    let is_between = named > expected && named < file.name.instant().as_str();
    if !named.is_empty() && named != expected && !is_between {
        let what = format!("its stat has prevCommit {named}, but it supersedes the base file of {expected}");
        subject.found(Problem::WrongStat, &file.path, what);
    }
}
