use hudi_error::ErrorKind;
use hudi_log::{BlockKind, DeleteRecord, OrderingValue, decode_deletes, encode_deletes};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::frames::blocks;

fn scalar() -> impl Strategy<Value = OrderingValue> {
    prop_oneof![
        Just(OrderingValue::Null),
        any::<bool>().prop_map(OrderingValue::Boolean),
        any::<i32>().prop_map(OrderingValue::Int),
        any::<i64>().prop_map(OrderingValue::Long),
        any::<f32>().prop_map(OrderingValue::Float),
        any::<f64>().prop_map(OrderingValue::Double),
        vec(any::<u8>(), 0..5).prop_map(OrderingValue::Bytes),
        ".{0,5}".prop_map(OrderingValue::Text),
        any::<i32>().prop_map(OrderingValue::Date),
        (any::<i128>(), 0..128).prop_map(|(bits, shift)| OrderingValue::Decimal(bits >> shift)),
        any::<i64>().prop_map(OrderingValue::Time),
        any::<i64>().prop_map(OrderingValue::Timestamp),
    ]
}

fn delete() -> impl Strategy<Value = DeleteRecord> {
    let ordering = prop_oneof![3 => scalar(), 1 => vec(scalar(), 0..3).prop_map(OrderingValue::List)];
    (".{0,9}", ordering).prop_map(|(key, ordering)| DeleteRecord { key, ordering })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn deletes_come_back_unless_they_are_cut(deletes in vec(delete(), 0..6), cut: prop::sample::Index) {
        let content = encode_deletes("oslo", &deletes).unwrap();
        prop_assert_eq!(decode_deletes(&content).unwrap(), deletes);
        prop_assert_eq!(decode_deletes(&content[..cut.index(content.len())]).unwrap_err().kind(), ErrorKind::Malformed);
    }
}

#[test]
fn javas_deletes_are_encoded_again_byte_for_byte() {
    for (case, partition) in
        [("v6-mor-basic", "oslo"), ("v9-mor-order-by-string", ""), ("v9-mor-order-by-two-fields", "")]
    {
        let log = crate::golden(case, partition, ".log.").concat();
        let (_, content) = blocks(&log).into_iter().find(|(block, _)| block.kind == BlockKind::Delete).unwrap();
        assert_eq!(encode_deletes(partition, &decode_deletes(content).unwrap()).unwrap(), content, "{case}");
    }
}

#[test]
fn a_list_in_a_list_is_refused() {
    let ordering = OrderingValue::List(vec![OrderingValue::List(Vec::new())]);
    let error = encode_deletes("", &[DeleteRecord { key: "1".into(), ordering }]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn blocks_of_java_objects_are_unsupported() {
    assert_eq!(decode_deletes(&[0, 0, 0, 2, 0, 0, 0, 0]).unwrap_err().kind(), ErrorKind::Unsupported);
}
