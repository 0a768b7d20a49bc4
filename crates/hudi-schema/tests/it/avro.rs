use arrow::datatypes::TimeUnit;
use hudi_error::ErrorKind;
use hudi_schema::avro::{AvroType, Fixed, Record, RecordField};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

fn record(name: &str, kinds: impl IntoIterator<Item = Json>) -> Json {
    let fields = kinds.into_iter().enumerate().map(|(index, kind)| json!({"name": format!("f{index}"), "type": kind}));
    json!({"type": "record", "name": name, "fields": fields.collect::<Json>()})
}

fn any_type() -> impl Strategy<Value = AvroType> {
    use AvroType as A;
    let mut leaves = vec![A::Boolean, A::Int, A::Long, A::Float, A::Double, A::Bytes, A::String, A::Date];
    leaves.extend([A::TimeMillis, A::TimeMicros, A::Decimal(38, 0, None), A::decimal(9, 2, "a.price")]);
    leaves.extend([A::Fixed(Fixed { name: "b.id".into(), size: 16 }), A::Enum("a.suit".into(), vec!["X".into()])]);
    for unit in [TimeUnit::Millisecond, TimeUnit::Microsecond] {
        leaves.extend([A::Timestamp(unit, true), A::Timestamp(unit, false)]);
    }
    select(leaves).prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            inner.clone().prop_map(|it| A::Array(it.into())),
            inner.clone().prop_map(|it| A::Map(it.into())),
            (inner.clone(), any::<bool>()).prop_map(|(it, first)| A::Nullable(it.non_null().clone().into(), first)),
            any_record(inner).prop_map(A::Record),
        ]
    })
}

fn any_record(kind: impl Strategy<Value = AvroType>) -> impl Strategy<Value = Record> {
    let field = ("[a-z]{8}", kind, any::<Option<String>>()).prop_map(|(name, kind, doc)| RecordField {
        name,
        kind,
        attributes: doc.map(|doc| ("doc".to_owned(), doc.into())).into_iter().collect(),
    });
    ("[ab]\\.[a-z]{12}", vec(field, 0..4)).prop_map(|(name, fields)| Record { name, fields })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_schema_parses_from_its_json(record in any_record(any_type())) {
        prop_assert_eq!(Record::parse(&record.to_json()).unwrap(), record);
    }
}

#[test]
fn a_short_name_is_found_in_the_enclosing_namespace() {
    let schema = record("a.b.top", [json!({"type": "fixed", "name": "id", "size": 2}), json!("id"), json!("a.b.id")]);
    let kinds: Vec<_> = Record::parse(&schema.to_string()).unwrap().fields.into_iter().map(|it| it.kind).collect();
    assert_eq!(kinds, vec![AvroType::Fixed(Fixed { name: "a.b.id".into(), size: 2 }); 3]);
}

#[test]
fn a_decimal_takes_the_fewest_bytes_as_in_spark() {
    let size = |precision| match AvroType::decimal(precision, 0, "d") {
        AvroType::Decimal(_, _, fixed) => fixed.unwrap().size,
        other => panic!("{other:?}"),
    };
    assert_eq!([1, 2, 3, 9, 10, 18, 19, 38].map(size), [1, 1, 2, 4, 5, 8, 9, 16]);
}

#[test]
fn a_type_that_cannot_be_read_names_its_column() {
    for (kind, expected) in [
        (json!(["int", "string"]), ErrorKind::Unsupported),
        (json!(["null", "top"]), ErrorKind::Unsupported),
        (json!({"type": "bytes", "logicalType": "decimal", "precision": 39}), ErrorKind::Unsupported),
        (json!({"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 3}), ErrorKind::Malformed),
        (json!({"type": "fixed", "name": "x", "size": 1_u64 << 40}), ErrorKind::Malformed),
        (json!("unknown"), ErrorKind::Malformed),
    ] {
        let error = Record::parse(&record("top", [kind]).to_string()).unwrap_err();
        assert!(error.kind() == expected && error.column().unwrap().starts_with("f0"), "{error}");
    }
}

/// `innermost`, which is called `r0`, doubled `levels` times by references.
fn doubled(innermost: Json, levels: usize) -> String {
    let double = |inner, level| record(&format!("r{}", level + 1), [inner, json!(format!("r{level}"))]);
    (0..levels).fold(innermost, double).to_string()
}

#[test]
fn references_cannot_multiply_types_without_end() {
    let error = Record::parse(&doubled(record("r0", [json!("int")]), 30)).map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn references_cannot_multiply_long_text_without_end() {
    let long = "x".repeat(50_000);
    for innermost in [
        json!({"type": "record", "name": "r0", "fields": [{"name": "f", "type": "int", "doc": long}]}),
        json!({"type": "record", "name": "r0", "fields": [{"name": long, "type": "int"}]}),
        json!({"type": "enum", "name": "r0", "symbols": [long]}),
    ] {
        assert_eq!(Record::parse(&doubled(innermost, 15)).map(drop).unwrap_err().kind(), ErrorKind::Unsupported);
    }
}
