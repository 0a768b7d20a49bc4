//! The checks that read every row of the current file slices.

mod base_rows;
mod doubles;
mod keys;
mod log_rows;
mod origins;

use arrow::array::{AsArray, RecordBatch, StringArray};
use hudi_error::{Error, ErrorKind, Result};
use hudi_fs_layout::FileSlice;
use hudi_reader::Snapshot;
use hudi_schema::{column_at, meta};

use self::keys::KeyRules;
use self::origins::Origins;
use crate::census::Census;
use crate::history::History;
use crate::problem::Problem;
use crate::subject::Subject;

/// What the checks of rows share.
struct Deep<'a> {
    subject: &'a Subject,
    census: &'a Census<'a>,
    snapshot: &'a Snapshot,
    keys: KeyRules,
    origins: Origins<'a>,
}

/// Without a `snapshot` there is no schema to read rows in, and a finding has said why.
pub(crate) fn check(
    subject: &Subject,
    history: &History,
    census: &Census<'_>,
    snapshot: Option<&Snapshot>,
) -> Result<()> {
    let Some(snapshot) = snapshot else { return Ok(()) };
    let deep =
        Deep { subject, census, snapshot, keys: KeyRules::new(subject, snapshot), origins: Origins::new(history) };
    let read = subject.each("reading", census.slices.iter().collect(), |slice| {
        let (base, base_bytes) = base_rows::check(&deep, slice)?;
        let key_bytes = base_bytes + log_rows::check(&deep, slice, base.as_ref())?;
        let is_whole = base.is_some() == slice.base.is_some()
            && slice.files().all(|file| !subject.findings.is_unreadable(&slice.path_of(file)));
        Ok(is_whole.then_some((slice, key_bytes)))
    })?;
    deep.keys.report_spellings(subject);
    if history.lost_replacements || !subject.knows_settings {
        return Ok(());
    }
    doubles::check(&deep, read.into_iter().flatten().collect())
}

/// A slice that can be read, and about how much memory a table of its keys takes.
type Weighed<'a> = (&'a FileSlice, usize);

/// About how much memory a table of the keys of `batch` takes.
fn key_bytes(batch: &RecordBatch) -> usize {
    const PER_KEY: usize = 96;
    batch.num_rows() * PER_KEY + stored_keys(batch).map_or(0, |keys| keys.value_data().len())
}

fn stored_keys(batch: &RecordBatch) -> Result<StringArray> {
    let column = column_at(batch, meta::RECORD_KEY)?;
    column.as_string_opt().cloned().ok_or_else(|| Error::inconsistent("the record keys are not text"))
}

/// A failure to read rows: `undecodable`, unless they decode and do not fit the table's schema.
fn problem_of<T>(outcome: &Result<T>, undecodable: Problem) -> Problem {
    match outcome.as_ref().map_err(Error::kind) {
        Err(ErrorKind::Inconsistent | ErrorKind::InvalidInput | ErrorKind::Unsupported) => Problem::WrongType,
        _ => undecodable,
    }
}
