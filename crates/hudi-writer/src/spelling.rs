//! Learning how a table spells its keys, where Java's releases differ. A wrong guess would double rows.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::DataType;
use hudi_error::{Error, Result};
use hudi_fs_layout::FileSlice;
use hudi_reader::Snapshot;
use hudi_schema::{KeyGenerator, KeySpelling, meta, type_at};
use hudi_timeline::TableConfig;

const SAMPLED_PARTITIONS: usize = 4;
const SAMPLED_FILES: usize = 8;
const SAMPLED_ROWS: usize = 64;

/// The table's key generator, spelling keys as the stored rows do.
pub(crate) fn key_generator(config: &TableConfig, snapshot: Option<&Snapshot>) -> Result<KeyGenerator> {
    let generator = KeyGenerator::new(config)?;
    let Some(snapshot) = snapshot else { return Ok(generator) };
    let has_several_spellings = |field: &String| {
        let kind = type_at(snapshot.schema().user(), field);
        matches!(kind, Ok(DataType::Timestamp(..) | DataType::Binary | DataType::FixedSizeBinary(_)))
    };
    if !generator.may_name_single_field() && !generator.fields().iter().any(has_several_spellings) {
        return Ok(generator);
    }
    let sample = sample(snapshot)?;
    let explains = |candidate: &KeyGenerator, rows: &RecordBatch| {
        candidate.keys(rows).is_ok_and(|keys| keys == *rows.column(meta::RECORD_KEY_INDEX).as_string::<i32>())
    };
    let mut candidates =
        [generator.clone()].into_iter().chain(KeySpelling::ALL.map(|spelling| generator.spelled(spelling)));
    candidates.find(|candidate| sample.iter().all(|rows| explains(candidate, rows))).ok_or_else(|| {
        let examples: Vec<_> =
            sample.iter().map(|rows| rows.column(meta::RECORD_KEY_INDEX).as_string::<i32>().value(0)).collect();
        Error::unsupported(format!(
            "the stored keys (such as `{}`) have no one spelling that this writer knows, so a write could double rows",
            examples.join("`, `")
        ))
    })
}

/// The first rows of a few base files.
fn sample(snapshot: &Snapshot) -> Result<Vec<RecordBatch>> {
    let mut slices: Vec<FileSlice> = Vec::new();
    for partition in snapshot.recent_partitions().take(SAMPLED_PARTITIONS) {
        slices.extend_from_slice(snapshot.list(partition)?.slices());
    }
    let rows = first_rows(snapshot, &slices)?;
    if rows.is_empty() { first_rows(snapshot, snapshot.list_all()?.slices()) } else { Ok(rows) }
}

fn first_rows(snapshot: &Snapshot, slices: &[FileSlice]) -> Result<Vec<RecordBatch>> {
    let (mut sample, positions) = (Vec::new(), Vec::from_iter(0..SAMPLED_ROWS as u64));
    for slice in slices {
        if let Some(base) = snapshot.open_base(slice)? {
            sample
                .extend(base.scan(snapshot.schema().stored()).at_positions(&positions).batches()?.next().transpose()?);
        }
        if sample.len() == SAMPLED_FILES {
            break;
        }
    }
    Ok(sample)
}
