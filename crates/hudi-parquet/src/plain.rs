//! Parquet files that are not base files, such as those of the archive.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hudi_error::{Classify, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

const ROW_GROUP_BYTES: usize = 8 << 20;

/// A whole file that holds `batches`.
pub fn encode_plain(schema: &SchemaRef, batches: impl IntoIterator<Item = Result<RecordBatch>>) -> Result<Vec<u8>> {
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false).build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options).or_internal()?;
    for batch in batches {
        writer.write(&batch?).or_internal()?;
        if writer.in_progress_size() > ROW_GROUP_BYTES {
            writer.flush().or_internal()?;
        }
    }
    writer.into_inner().or_internal()
}
