//! Partition folders and the names of data files.

use hudi_error::Result;
use hudi_fs_layout::{FileName, PARTITION_METADATA, PartitionPath};
use hudi_timeline::{InstantTime, Properties, TableType};

use crate::census::{Census, Standing};
use crate::problem::Problem;
use crate::subject::Subject;

pub(crate) fn check(subject: &Subject, census: &Census<'_>) -> Result<()> {
    let mut partitions = Vec::new();
    for file in census.stored() {
        match file.standing {
            Standing::Stray => {
                let what = format!("commit {} does not name it, so a losing attempt left it", file.name.instant());
                subject.found(Problem::Stray, &file.path, what);
            }
            Standing::Live => {
                name_fault(subject, &file.name)
                    .into_iter()
                    .for_each(|it| subject.found(Problem::BadName, &file.path, it));
                partitions.push(&file.partition);
            }
            Standing::Old => partitions.push(&file.partition),
            Standing::Uncommitted => {}
        }
    }
    partitions.dedup();
    subject.each("partitions", partitions, |partition| metadata(subject, partition)).map(drop)
}

fn metadata(subject: &Subject, partition: &PartitionPath) -> Result<()> {
    let path = partition.join(PARTITION_METADATA);
    let bad = |what: &str| subject.found(Problem::BadPartitionMetadata, &path, what);
    let Some(bytes) = subject.store.storage().read_if_present(&path)? else {
        if !subject.store.is_partition(partition.as_str())? {
            bad("it is missing, so Java passes over the folder's committed files");
        }
        return Ok(());
    };
    let (stored, depth) = (Properties::parse(&bytes).unwrap_or_default(), partition.depth());
    if stored.get("commitTime").is_none_or(|time| time.parse::<InstantTime>().is_err()) {
        bad("it has no commitTime");
    } else if stored.get("partitionDepth").and_then(|it| it.parse().ok()) != Some(depth) {
        bad(&format!("its partitionDepth must be {depth}"));
    }
    Ok(())
}

fn name_fault(subject: &Subject, name: &FileName) -> Option<&'static str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<_> = name.file_id().as_str().split('-').collect();
    let is_uuid = parts.iter().take(5).map(|part| part.len()).eq([8, 4, 4, 4, 12])
        && parts.iter().take(5).all(|part| part.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let text = name.to_string();
    let token = text.split('_').nth(if name.is_base() { 1 } else { 2 }).unwrap_or_default();
    if !is_uuid || parts.len() > 6 || parts.get(5).is_some_and(|number| !is_number(number)) {
        Some("its file id is not a UUID and a number")
    } else if token.split('-').count() != 3 || !token.split('-').all(is_number) {
        Some("its write token is not three numbers")
    } else if name.log_version() == Some(0) {
        Some("log versions start at 1")
    } else if name.log_version().is_some() && subject.config().table_type() == TableType::CopyOnWrite {
        Some("a copy-on-write table has a log file")
    } else {
        None
    }
}
