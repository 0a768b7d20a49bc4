use arrow::datatypes::{DataType, TimeUnit};
use hudi_formats::{parse_schema, parse_type, type_name};

use crate::support::assert_mentions;

#[test]
fn names_types_and_nullability() {
    let schema =
        parse_schema("a BIGINT, `b ``c` Decimal(9, 2), \"d\": timestamp NOT NULL, e timestamp_ntz(3)").unwrap();
    let fields: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| (field.name().as_str(), field.data_type().clone(), field.is_nullable()))
        .collect();
    let expected = [
        ("a", DataType::Int64, true),
        ("b `c", DataType::Decimal128(9, 2), true),
        ("d", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), false),
        ("e", DataType::Timestamp(TimeUnit::Millisecond, None), true),
    ];
    assert_eq!(fields, expected);
}

#[test]
fn type_names_parse_back() {
    for name in ["fixed(16)", "time", "time(3)", "timestamp(3)", "map<string,array<struct<x:int,`y z`:date>>>"] {
        assert_eq!(type_name(&parse_type(name).unwrap()), name);
    }
}

#[test]
fn mistakes_are_named() {
    let deep = format!("a {}int{}", "array<".repeat(10_000), ">".repeat(10_000));
    for (text, part) in [
        ("", "expected a column name"),
        ("a", "expected a type"),
        ("a lng", "\"lng\" is not a type"),
        ("a int b int", "expected a comma"),
        ("a int, a long", "named twice"),
        ("a decimal(39,2)", "precision"),
        ("a decimal(2,3)", "precision"),
        ("a timestamp(9)", "3 or 6"),
        ("a array<int", "expected \">\""),
        ("`a int", "not closed"),
        (&deep, "nested"),
    ] {
        assert_mentions(&parse_schema(text).unwrap_err().to_string(), &[part]);
    }
}
