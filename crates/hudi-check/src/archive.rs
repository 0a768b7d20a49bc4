//! Both kinds of archive.

use hudi_error::{Error, Result};
use hudi_log::Frame;
use hudi_timeline::ArchivedAction;

use crate::problem::Problem;
use crate::subject::Subject;

/// The archived actions, or none if the archive is damaged: a part of it would tell a false history.
pub(crate) fn check(subject: &Subject) -> Result<Vec<ArchivedAction>> {
    let (dir, mut is_whole) = (subject.config().archive_dir(), true);
    for entry in subject.store.storage().list(&dir)? {
        let path = format!("{dir}/{}", entry.name);
        if entry.name.starts_with(".commits_.archive.") {
            is_whole &= subject.attempt(Problem::BadArchive, &path, whole_frames(subject, &path))?.is_some();
        } else if entry.name == "_version_" {
            let text = subject.store.storage().read(&path)?;
            if String::from_utf8_lossy(&text).trim().parse::<u64>().is_err() {
                subject.found(Problem::BadArchiveVersion, &path, "it does not hold the number of a manifest");
            }
        }
    }
    let actions = subject.attempt(Problem::BadArchive, &dir, subject.store.archived_actions())?;
    Ok(actions.filter(|_| is_whole).unwrap_or_default())
}

fn whole_frames(subject: &Subject, path: &str) -> Result<()> {
    let source = subject.store.storage().open(path)?;
    if source.size() == 0 {
        return Err(Error::malformed("the file is empty"));
    }
    hudi_log::scan(source.size(), |range| source.read_range(range))?.into_iter().try_for_each(|frame| match frame {
        Frame::Block(_) => Ok(()),
        Frame::Torn(torn) => Err(Error::malformed("a block of archived instants is torn").at_offset(torn.start)),
    })
}
