//! What is printed reads back unchanged, given the schema.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Decimal128Array, FixedSizeBinaryArray, Float32Array, Float64Array, Int32Array,
    Int64Array, ListArray, MapArray, StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};
use arrow::record_batch::RecordBatch;
use hudi_formats::{OutputFormat, parse_schema};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{print, read, table};

const SCHEMA: &str = "s string, b boolean, i int, l long, f float, d double, bin binary, fix fixed(3), day date, \
    t3 time(3), t6 time, ts timestamp, ts3 timestamp(3), ntz timestamp_ntz, money decimal(9,2), wide decimal(38,38), \
    tags array<string>, m map<string,array<double>>, by_day map<date,binary>, \
    o struct<x:decimal(20,0),y:array<struct<z:timestamp,w:float>>>";

fn arrays<T: std::fmt::Debug>(
    value: impl Strategy<Value = T> + 'static,
    rows: usize,
    build: impl Fn(Vec<Option<T>>) -> ArrayRef + 'static,
) -> BoxedStrategy<ArrayRef> {
    vec(weighted(0.8, value), rows).prop_map(build).boxed()
}

fn array(data_type: &DataType, rows: usize) -> BoxedStrategy<ArrayRef> {
    let to = data_type.clone();
    let ints = |range| {
        let to = to.clone();
        arrays(range, rows, move |values| cast(&Int32Array::from(values), &to).unwrap())
    };
    let longs = |range| {
        let to = to.clone();
        arrays(range, rows, move |values| cast(&Int64Array::from(values), &to).unwrap())
    };
    let valid = vec(proptest::bool::weighted(0.8), rows);
    match data_type.clone() {
        DataType::Boolean => arrays(any::<bool>(), rows, |values| Arc::new(BooleanArray::from(values))),
        DataType::Int32 | DataType::Date32 => ints(i32::MIN..=i32::MAX),
        DataType::Time32(_) => ints(0..=86_399_999),
        DataType::Time64(TimeUnit::Microsecond) => longs(0..=86_399_999_999),
        DataType::Int64 | DataType::Timestamp(..) => longs(i64::MIN..=i64::MAX),
        DataType::Float32 => {
            let value = prop_oneof![any::<f32>(), Just(f32::NAN), Just(f32::INFINITY), -9e3_f32..9e3];
            arrays(value, rows, |values| Arc::new(Float32Array::from(values)))
        }
        DataType::Float64 => {
            let value = prop_oneof![any::<f64>(), Just(f64::NAN), Just(f64::NEG_INFINITY), Just(1.234), -9e3..9e3];
            arrays(value, rows, |values| Arc::new(Float64Array::from(values)))
        }
        DataType::Decimal128(precision, _) => {
            let limit = 10_i128.pow(precision.into());
            arrays(1 - limit..limit, rows, move |values| {
                Arc::new(Decimal128Array::from(values).with_data_type(to.clone()))
            })
        }
        DataType::Utf8 => {
            let value = prop_oneof!["[ ,;\"\\\\\r\n\t#a0\u{a0}\u{feff}\0]{0,5}", ".{0,8}", "NULL|null|007|NaN|```|s"];
            arrays(value, rows, |values| Arc::new(StringArray::from(values)))
        }
        DataType::Binary => arrays(vec(any::<u8>(), 0..4), rows, |values| Arc::new(BinaryArray::from_iter(values))),
        DataType::FixedSizeBinary(size) => arrays(any::<[u8; 3]>(), rows, move |values| {
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.into_iter(), size).unwrap())
        }),
        DataType::Struct(fields) => {
            let children: Vec<_> = fields.iter().map(|field| array(field.data_type(), rows)).collect();
            let build = move |(children, valid): (_, Vec<bool>)| {
                Arc::new(StructArray::new(fields.clone(), children, Some(valid.into()))) as ArrayRef
            };
            (children, valid).prop_map(build).boxed()
        }
        DataType::List(item) | DataType::Map(item, _) => {
            let lists = (vec(0_usize..3, rows), valid).prop_flat_map(move |(lengths, valid)| {
                let (offsets, nulls) = (OffsetBuffer::<i32>::from_lengths(lengths.clone()), NullBuffer::from(valid));
                let (item, count) = (item.clone(), lengths.iter().sum());
                match (&to, item.data_type().clone()) {
                    (DataType::Map(..), DataType::Struct(pair)) => array(pair[1].data_type(), count)
                        .prop_map(move |values| {
                            let keys =
                                cast(&Int32Array::from_iter_values((0..).take(count)), pair[0].data_type()).unwrap();
                            let entries = StructArray::new(pair.clone(), vec![keys, values], None);
                            Arc::new(MapArray::new(item.clone(), offsets.clone(), entries, Some(nulls.clone()), false))
                                as ArrayRef
                        })
                        .boxed(),
                    (_, item_type) => array(&item_type, count)
                        .prop_map(move |items| {
                            Arc::new(ListArray::new(item.clone(), offsets.clone(), items, Some(nulls.clone())))
                                as ArrayRef
                        })
                        .boxed(),
                }
            });
            lists.boxed()
        }
        other => panic!("no values for {other}"),
    }
}

fn batches() -> impl Strategy<Value = RecordBatch> {
    (2_usize..8).prop_flat_map(|rows| {
        let schema = parse_schema(SCHEMA).unwrap();
        let columns: Vec<_> = schema.fields().iter().map(|field| array(field.data_type(), rows)).collect();
        columns.prop_map(move |columns| RecordBatch::try_new(schema.clone(), columns).unwrap().slice(1, rows - 1))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_format_and_type(batch in batches()) {
        for format in [OutputFormat::Csv, OutputFormat::JsonLines, OutputFormat::Parquet, OutputFormat::Arrow] {
            let read = read("rows", print(format, &batch), &table(SCHEMA));
            prop_assert_eq!(&read.batch, &batch, "{:?}", format);
            prop_assert!(read.warnings.is_empty(), "{:?}", read.warnings);
        }
    }
}
