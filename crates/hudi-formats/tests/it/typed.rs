use std::sync::Arc;

use arrow::array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, StringArray, StringViewArray, UInt8Array,
};
use arrow::record_batch::RecordBatch;
use hudi_formats::{BATCH_BYTES, BATCH_ROWS, OutputFormat, RowWriter};
use parquet::arrow::ArrowWriter;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::{Buffer, Files, assert_mentions, assert_refused, declared, inferring, print, read};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap()
}

fn sample(rows: i32) -> RecordBatch {
    let labels = Arc::new(StringArray::from(vec!["x", "y"]));
    batch(vec![
        ("id", Arc::new(Int64Array::from_iter_values(0..rows.into()))),
        ("small", Arc::new(UInt8Array::from_iter((0..rows).map(|row| u8::try_from(row).ok())))),
        ("view", Arc::new(StringViewArray::from_iter_values((0..rows).map(|row| row.to_string())))),
        ("label", Arc::new(DictionaryArray::new(Int32Array::from_iter_values((0..rows).map(|row| row % 2)), labels))),
    ])
}

fn parquet(batch: &RecordBatch, properties: WriterProperties) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn every_format(batch: &RecordBatch) -> [Vec<u8>; 3] {
    let file = Buffer::default();
    let mut writer = RowWriter::for_file(OutputFormat::Arrow, batch.schema(), Box::new(file.clone())).unwrap();
    writer.write(batch).unwrap();
    writer.finish().unwrap();
    assert!(file.bytes().starts_with(b"ARROW1"));
    [print(OutputFormat::Parquet, batch), print(OutputFormat::Arrow, batch), file.bytes()]
}

fn batch_rows(bytes: &[u8]) -> Vec<usize> {
    let files = Files::new("a", bytes);
    files.open(&inferring()).remove(0).map(|batch| batch.unwrap().num_rows()).collect()
}

#[test]
fn types_are_kept_whatever_the_extension() {
    let batch = sample(40_000);
    for bytes in every_format(&batch) {
        assert_eq!(read("a.csv", &bytes, &inferring()).batch, batch);
        assert!(batch_rows(&bytes).iter().all(|&rows| rows <= BATCH_ROWS));
    }
    for bytes in every_format(&sample(0)) {
        assert_eq!(read("a", &bytes, &inferring()).batch, sample(0));
    }
}

#[test]
fn many_columns_and_row_groups_keep_their_order() {
    let names: Vec<String> = (0..150).map(|index| format!("c{index}")).collect();
    let column = |start: i32| Arc::new(Int32Array::from_iter_values(start..start + 25)) as ArrayRef;
    let batch = batch(names.iter().map(String::as_str).zip((0..).map(column)).collect());
    let bytes = parquet(&batch, WriterProperties::builder().set_max_row_group_row_count(Some(10)).build());
    assert_eq!(read("a.parquet", &bytes, &inferring()).batch, batch);
    assert_eq!(Files::new("a", bytes).open(&inferring())[0].row_count_hint(), Some(25));
}

#[test]
fn large_values_make_short_batches() {
    let value = "x".repeat(BATCH_BYTES / 80);
    let plain = batch(vec![("a", Arc::new(StringArray::from_iter_values([&value; 200])))]);
    let packed = DictionaryArray::new(Int32Array::from(vec![0; 200]), Arc::new(StringArray::from(vec![value])));
    let without_sizes = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None).build();
    for bytes in [parquet(&plain, without_sizes), print(OutputFormat::Arrow, &batch(vec![("a", Arc::new(packed))]))] {
        let rows = batch_rows(&bytes);
        assert!(rows.iter().sum::<usize>() == 200 && rows.iter().all(|&rows| rows <= 100), "{rows:?}");
    }
}

#[test]
fn int96_is_an_instant_in_microseconds() {
    let schema =
        Arc::new(parse_message_type("message m { required int96 t; required group s { required int96 u; } }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        let julian_day_of_9999_12_31 = 5_373_484;
        column
            .typed::<Int96Type>()
            .write_batch(&[Int96::from(vec![1000, 0, julian_day_of_9999_12_31])], None, None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let read = read("a.parquet", writer.into_inner().unwrap(), &inferring());
    assert_eq!(read.types(), "t:timestamp,s:struct<u:timestamp>");
    assert_eq!(read.json(), r#"{"t":"9999-12-31T00:00:00.000001Z","s":{"u":"9999-12-31T00:00:00.000001Z"}}"#);
}

#[test]
fn declared_types_cast_without_loss() {
    let batch = batch(vec![
        ("N", Arc::new(Int64Array::from(vec![1, 1 << 40]))),
        ("f", Arc::new(Float64Array::from(vec![0.5, 1.25]))),
        ("s", Arc::new(StringArray::from(vec!["2024-01-02", "13/01/2024"]))),
    ]);
    let bytes = print(OutputFormat::Parquet, &batch);
    let rows = [r#"{"n":"1","f":0.50,"s":"2024-01-02"}"#, r#"{"n":"1099511627776","f":1.25,"s":"2024-01-13"}"#];
    assert_eq!(read("a", &bytes, &declared("n string, f decimal(5,2), s date")).json(), rows.join("\n"));
    assert_refused("a", &bytes, &declared("n int"), &["a, row 2, column \"n\"", "1099511627776"]);
    assert_refused("a", &bytes, &declared("f decimal(5,1)"), &["row 2, column \"f\"", "1.25"]);
    assert_refused("a", &bytes, &declared("s long"), &["row 1, column \"s\""]);
    assert_refused("a", &bytes, &declared("n timestamp"), &["column \"n\"", "cannot become"]);
}

#[test]
fn a_cut_off_file_is_refused() {
    for (bytes, name) in every_format(&sample(3)).iter().zip(["a.parquet", "a.arrows", "a.arrow"]) {
        for length in (1..bytes.len()).rev().step_by(7).chain([bytes.len() - 8]) {
            assert_refused(name, &bytes[..length], &inferring(), &[name, "cut off"]);
        }
    }
}

#[test]
fn damage_never_panics() {
    for bytes in every_format(&sample(3)) {
        for position in 0..bytes.len() {
            let mut bytes = bytes.clone();
            bytes[position] ^= 0x55;
            if let Err(message) = Files::new("a.bin", bytes).try_read(&inferring()) {
                assert_mentions(&message, &["a.bin"]);
            }
        }
    }
}
