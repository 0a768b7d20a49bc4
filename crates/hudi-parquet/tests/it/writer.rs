use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use hudi_parquet::{BaseFileWriter, Chunk, FileLayout, ParquetFile, WriterSettings};
use hudi_schema::TableSchema;
use hudi_storage::{ObjectStorage, Storage};

#[test]
fn the_keys_of_a_written_row_group_do_not_keep_their_batch_alive() {
    let storage = ObjectStorage::in_memory();
    let layout = FileLayout::new(&TableSchema::empty("t"), WriterSettings::default()).unwrap();
    let mut writer = BaseFileWriter::new(storage.create("a.parquet").unwrap(), "a.parquet", &layout).unwrap();
    let batch = StringArray::from(vec!["a", "c", "b", "d"]);
    writer.write_row_group(2, None, |_| Ok(Chunk::Values(vec![Arc::new(batch.slice(1, 2)) as ArrayRef]))).unwrap();
    assert_eq!(batch.values().strong_count(), 1);
    writer.finish().unwrap();
    let file = ParquetFile::open(storage.open("a.parquet").unwrap(), "a.parquet").unwrap();
    assert_eq!(file.key_range(), Some(("b", "c")));
}
