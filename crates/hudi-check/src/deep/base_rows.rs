//! The rows of a base file: their meta columns, and their keys against the footer.

use arrow::array::{Array, AsArray, RecordBatch};
use hudi_error::Result;
use hudi_fs_layout::FileSlice;
use hudi_parquet::{BloomFilter, ParquetFile};

use super::{Deep, key_bytes, problem_of};
use crate::base_files;
use crate::census::KnownFile;
use crate::findings::Tally;
use crate::problem::Problem;

/// Gives the slice's base file if it can be opened, and the memory that its keys take.
pub(super) fn check(deep: &Deep<'_>, slice: &FileSlice) -> Result<(Option<ParquetFile>, usize)> {
    let Some(file) = slice.base.as_ref().and_then(|base| deep.census.file(slice, &base.name)) else {
        return Ok((None, 0));
    };
    let Some(parquet) = base_files::open(deep.subject, file)? else { return Ok((None, 0)) };
    let has_meta = deep.subject.has_meta() && base_files::has_meta_columns(&parquet);
    let (filter, may_have_moved) = (parquet.bloom_filter().ok().flatten(), deep.origins.of(slice).may_hold_updates);
    let (mut tally, mut bytes) = (Tally::default(), 0);
    let scan = parquet.scan(deep.snapshot.schema().stored()).with_lineage(deep.snapshot.lineage(file.name.instant()));
    let outcome = scan.batches().and_then(|mut batches| {
        batches.try_for_each(|batch| {
            let batch = batch?;
            bytes += key_bytes(&batch);
            if has_meta {
                meta_columns(deep, file, &batch, &mut tally);
                summaries(&batch, filter.as_ref(), parquet.key_range(), &mut tally);
                deep.keys.check_keys(file, &batch, &mut tally);
            }
            deep.keys.check_partitions(file, &batch, may_have_moved, &mut tally);
            Ok(())
        })
    });
    tally.report(&deep.subject.findings, &file.path);
    let is_read = deep.subject.attempt(problem_of(&outcome, Problem::BadBaseFile), &file.path, outcome)?.is_some();
    Ok((is_read.then_some(parquet), bytes))
}

fn meta_columns(deep: &Deep<'_>, file: &KnownFile<'_>, batch: &RecordBatch, tally: &mut Tally) {
    let columns = [0, 1, 2, 3, 4].map(|index| batch.column(index).as_string::<i32>());
    let own_name = file.name.to_string();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    for row in 0..batch.num_rows() {
        let [time, sequence, key, partition, name] = columns.map(|column| column.value(row));
        let mut bad = |what: &str, value: &str| {
            tally.add(Problem::BadMetaColumns, || format!("the row with key `{key}` has {what} `{value}`"));
        };
        if let Some(index) = columns.iter().position(|column| column.is_null(row)) {
            bad("a null in", hudi_schema::meta::COLUMNS[index]);
        } else if partition != file.partition.as_str() {
            bad("the _hoodie_partition_path of another folder,", partition);
        } else if !is_number(time) || time > file.name.instant().as_str() {
            bad("a _hoodie_commit_time that is not at or before the file's instant,", time);
        } else if sequence.split('_').count() != 3 || !sequence.split('_').all(is_number) {
            bad("the ill-formed _hoodie_commit_seqno", sequence);
        } else if name != own_name && deep.subject.binds_writers() {
            tally
                .add(Problem::WrongFileName, || format!("the row with key `{key}` has the _hoodie_file_name `{name}`"));
        }
    }
}

fn summaries(batch: &RecordBatch, filter: Option<&BloomFilter>, range: Option<(&str, &str)>, tally: &mut Tally) {
    let is_after = |a: &str, b: &str| a.encode_utf16().gt(b.encode_utf16());
    for key in batch.column(hudi_schema::meta::RECORD_KEY_INDEX).as_string::<i32>().iter().flatten() {
        if filter.is_some_and(|filter| !filter.might_contain(key)) {
            tally.add(Problem::BadFilter, || format!("the bloom filter misses the key `{key}`"));
        }
        if let Some((min, max)) = range.filter(|(min, max)| is_after(min, key) || is_after(key, max)) {
            tally.add(Problem::BadRange, || format!("the key `{key}` lies outside the range from `{min}` to `{max}`"));
        }
    }
}
