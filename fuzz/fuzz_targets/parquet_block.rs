//! A Parquet file: the content of a Parquet block, or a base file.
#![no_main]

use std::sync::Arc;

use bytes::Bytes;
use hudi_fuzz::accepted;
use hudi_parquet::ParquetFile;

// The Parquet library panics on some damage, and the reader reports that as an error. libFuzzer's hook would abort
// at once; without it, only a panic that escapes is a crash.
libfuzzer_sys::fuzz_target!(init: std::panic::set_hook(Box::new(|_| {})), |data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some(file) = accepted(ParquetFile::open(Arc::new(Bytes::copy_from_slice(data)), "block")) else { return };
    accepted(file.bloom_filter());
    for group in file.row_groups() {
        file.text_range(group, "_hoodie_record_key");
    }
    let Some(batches) = accepted(file.scan(file.schema()).batches()) else { return };
    // Run-length encoding lets a few bytes hold billions of rows.
    for batch in batches.take(2).filter_map(accepted) {
        assert_eq!(batch.schema_ref().fields(), file.schema().fields());
    }
}
