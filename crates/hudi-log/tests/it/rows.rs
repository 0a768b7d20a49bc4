//! The row codec, against `apache-avro`.

use apache_avro::Schema;
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use bytes::Bytes;
use hudi_error::{ErrorKind, Result};
use hudi_log::{RecordReader, RowDecoder, encode_rows};
use hudi_schema::avro::Record;
use proptest::collection::{hash_map, vec};
use proptest::option;
use proptest::prelude::*;

const SCHEMA: &str = r#"{"type":"record","name":"row","fields":[
    {"name":"flag","type":["null","boolean"]},
    {"name":"int","type":"int"},
    {"name":"long","type":["long","null"]},
    {"name":"float","type":"float"},
    {"name":"double","type":["null","double"]},
    {"name":"text","type":["null","string"]},
    {"name":"bytes","type":"bytes"},
    {"name":"fixed","type":["null",{"type":"fixed","name":"three","size":3}]},
    {"name":"day","type":{"type":"int","logicalType":"date"}},
    {"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},
    {"name":"price","type":["null",{"type":"fixed","name":"d","size":4,"logicalType":"decimal","precision":9,"scale":2}]},
    {"name":"suit","type":{"type":"enum","name":"suit","symbols":["A","B"]}},
    {"name":"map","type":["null",{"type":"map","values":"int"}]},
    {"name":"list","type":["null",{"type":"array","items":["null",{"type":"record","name":"item","fields":[
        {"name":"id","type":"int"},{"name":"tags","type":{"type":"array","items":"string"}}]}]}]}]}"#;

fn union(null_branch: u32, value: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    let branch = move |value: Option<Value>| match value {
        Some(value) => Value::Union(1 - null_branch, value.into()),
        None => Value::Union(null_branch, Value::Null.into()),
    };
    option::of(value).prop_map(branch).boxed()
}

fn decimal(bytes: &[u8]) -> Value {
    Value::Decimal(apache_avro::Decimal::new(bytes).unwrap())
}

fn record(fields: Vec<(&'static str, BoxedStrategy<Value>)>) -> impl Strategy<Value = Value> {
    let named = fields.into_iter().map(|(name, value)| (Just(name.to_owned()), value));
    named.collect::<Vec<_>>().prop_map(Value::Record)
}

fn row() -> impl Strategy<Value = Value> {
    let (int, text) = (|| any::<i32>().prop_map(Value::Int), || ".{0,5}".prop_map(Value::String));
    let item = record(vec![("id", int().boxed()), ("tags", vec(text(), 0..3).prop_map(Value::Array).boxed())]);
    record(vec![
        ("flag", union(0, any::<bool>().prop_map(Value::Boolean))),
        ("int", int().boxed()),
        ("long", union(1, any::<i64>().prop_map(Value::Long))),
        ("float", any::<f32>().prop_map(Value::Float).boxed()),
        ("double", union(0, any::<f64>().prop_map(Value::Double))),
        ("text", union(0, text())),
        ("bytes", vec(any::<u8>(), 0..5).prop_map(Value::Bytes).boxed()),
        ("fixed", union(0, vec(any::<u8>(), 3).prop_map(|bytes| Value::Fixed(3, bytes)))),
        ("day", any::<i32>().prop_map(Value::Date).boxed()),
        ("at", any::<i64>().prop_map(Value::TimestampMicros).boxed()),
        ("price", union(0, (-999_999_999..=999_999_999).prop_map(|it: i32| decimal(&it.to_be_bytes())))),
        ("suit", prop_oneof![Just(Value::Enum(0, "A".into())), Just(Value::Enum(1, "B".into()))].boxed()),
        ("map", union(0, hash_map(".{0,3}", int(), 0..4).prop_map(Value::Map))),
        ("list", union(0, vec(union(0, item), 0..3).prop_map(Value::Array))),
    ])
}

/// Whether one row of an Arrow column has the given value.
fn holds(column: &dyn Array, row: usize, value: &Value) -> bool {
    match value {
        Value::Union(_, inner) => holds(column, row, inner),
        Value::Null => column.is_null(row),
        _ if column.is_null(row) => false,
        Value::Boolean(flag) => column.as_boolean().value(row) == *flag,
        Value::Int(number) => column.as_primitive::<Int32Type>().value(row) == *number,
        Value::Long(number) => column.as_primitive::<Int64Type>().value(row) == *number,
        Value::Float(number) => column.as_primitive::<Float32Type>().value(row) == *number,
        Value::Double(number) => column.as_primitive::<Float64Type>().value(row) == *number,
        Value::Date(days) => column.as_primitive::<Date32Type>().value(row) == *days,
        Value::TimestampMicros(micros) => column.as_primitive::<TimestampMicrosecondType>().value(row) == *micros,
        Value::Decimal(_) => *value == decimal(&column.as_primitive::<Decimal128Type>().value(row).to_be_bytes()),
        Value::String(text) | Value::Enum(_, text) => column.as_string::<i32>().value(row) == text,
        Value::Bytes(bytes) => column.as_binary::<i32>().value(row) == bytes,
        Value::Fixed(_, bytes) => column.as_fixed_size_binary().value(row) == bytes,
        Value::Record(fields) => {
            fields.iter().all(|(name, value)| holds(column.as_struct().column_by_name(name).unwrap(), row, value))
        }
        Value::Array(values) => {
            let items = column.as_list::<i32>().value(row);
            items.len() == values.len() && values.iter().enumerate().all(|(row, value)| holds(&items, row, value))
        }
        Value::Map(values) => {
            let entries = column.as_map().value(row);
            let mut keys = entries.column(0).as_string::<i32>().iter().flatten().enumerate();
            entries.len() == values.len() && keys.all(|(row, key)| holds(entries.column(1), row, &values[key]))
        }
        other => panic!("{other:?} is not in the schema"),
    }
}

fn content_of(datums: &[Vec<u8>]) -> Vec<u8> {
    let sized = datums.iter().flat_map(|datum| [&(datum.len() as i32).to_be_bytes()[..], datum].concat());
    [3, datums.len() as i32].into_iter().flat_map(i32::to_be_bytes).chain(sized).collect()
}

fn split(content: &[u8]) -> Result<Vec<Vec<u8>>> {
    let bytes = Bytes::copy_from_slice(content);
    let chunks = RecordReader::new(0..bytes.len() as u64, |it| Ok(bytes.slice(it.start as usize..it.end as usize)))?;
    Ok(chunks.collect::<Result<Vec<_>>>()?.iter().flat_map(|chunk| chunk.iter().map(<[u8]>::to_vec)).collect())
}

fn decode(record: &Record, datums: &[Vec<u8>], wanted: impl Fn(usize) -> bool) -> Result<RecordBatch> {
    RowDecoder::new(record.clone(), wanted).decode(datums.iter().map(Vec::as_slice))
}

fn one_field(kind: &str) -> Record {
    Record::parse(&format!(r#"{{"type":"record","name":"r","fields":[{{"name":"f","type":{kind}}}]}}"#)).unwrap()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn rows_decode_and_encode_as_another_library_has_them(rows in vec(row(), 1..6), wanted: [bool; 14]) {
        let (schema, record) = (Schema::parse_str(SCHEMA).unwrap(), Record::parse(SCHEMA).unwrap());
        let writer = GenericDatumWriter::builder(&schema).build().unwrap();
        let datums: Vec<_> = rows.iter().map(|row| writer.write_value_to_vec(row.clone()).unwrap()).collect();

        let batch = decode(&record, &datums, |_| true).unwrap();
        let whole = arrow::array::StructArray::from(batch.clone());
        prop_assert!(rows.iter().enumerate().all(|(index, row)| holds(&whole, index, row)), "{:?}", batch);

        let kept: Vec<_> = (0..wanted.len()).filter(|column| wanted[*column]).collect();
        prop_assert_eq!(decode(&record, &datums, |column| wanted[column]).unwrap(), batch.project(&kept).unwrap());

        prop_assert_eq!(encode_rows(&record, &batch).unwrap(), content_of(&datums));
        prop_assert_eq!(encode_rows(&record, &batch.slice(1, rows.len() - 1)).unwrap(), content_of(&datums[1..]));
    }
}

#[test]
fn records_are_split_across_chunks_of_any_size() {
    let datums = [vec![vec![1; 3]; 20_000], vec![vec![2; 3 << 20], Vec::new()], vec![vec![3; 900 << 10]; 3]].concat();
    assert!(split(&content_of(&datums)).unwrap() == datums);
}

#[test]
fn content_that_is_cut_or_has_more_is_malformed() {
    let content = content_of(&[vec![1; 5], vec![2; 5]]);
    for damaged in (0..content.len()).map(|length| content[..length].to_vec()).chain([[&content[..], &[0]].concat()]) {
        assert_eq!(split(&damaged).unwrap_err().kind(), ErrorKind::Malformed, "{damaged:?}");
    }
}

#[test]
fn a_bad_value_names_its_column() {
    for (kind, datum) in [
        (r#"["null","int"]"#, &b"\x04"[..]),
        (r#""int""#, b"\xff\xff\xff\xff\x7f"),
        (r#""string""#, b"\xfe\xff\xff\xff\x0f"),
        (r#"{"type":"enum","name":"e","symbols":["A"]}"#, b"\x02"),
        (r#"{"type":"array","items":"int"}"#, b"\xfe\xff\xff\xff\x0f\x00"),
    ] {
        let error = decode(&one_field(kind), &[datum.to_vec()], |_| true).unwrap_err();
        assert_eq!((error.kind(), error.column()), (ErrorKind::Malformed, Some("f")), "{kind}");
    }
}

#[test]
fn a_null_in_a_required_column_is_refused_with_its_row() {
    let batch = decode(&one_field(r#"["null","int"]"#), &[vec![2, 2], vec![0]], |_| true).unwrap();
    let error = encode_rows(&one_field(r#""int""#), &batch).unwrap_err();
    assert_eq!((error.kind(), error.row(), error.column()), (ErrorKind::InvalidInput, Some(1), Some("f")));
}

#[test]
fn an_array_may_have_more_nulls_than_bytes_but_not_any_number() {
    let record = one_field(r#"{"type":"array","items":"null"}"#);
    let batch = decode(&record, &[vec![10, 0]], |_| true).unwrap();
    let items = batch.column(0).as_list::<i32>().value(0);
    assert_eq!((items.len(), items.data_type()), (5, &DataType::Null));
    for is_wanted in [true, false] {
        let error = decode(&record, &[b"\xfe\xff\xff\xff\xff\xff\x0f\x00".to_vec()], |_| is_wanted).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn one_byte_cannot_stand_for_64_kib_without_end() {
    let null_fixed = r#"["null",{"type":"fixed","name":"x","size":65535}]"#.to_owned();
    let long_symbol = format!(r#"{{"type":"enum","name":"e","symbols":["{}"]}}"#, "s".repeat(65_535));
    for kind in [null_fixed, long_symbol] {
        let error = decode(&one_field(&kind), &vec![vec![0]; 16_384], |_| true).map(drop).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}
