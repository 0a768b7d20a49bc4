//! Unusual input: no rows, no types, awkward names, and awkward values.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, FixedSizeBinaryArray, Int64Array, NullArray, RecordBatch, RecordBatchIterator, StringArray, StructArray,
    record_batch,
};
use arrow::datatypes::Schema;
use hudi_table::{ErrorKind, Input, Operation, Query, Result, WriteSummary};

use crate::support::{Fixture, Kind, assert_fails, read_lines, with};

fn columns<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn longs(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn within(name: &str, values: ArrayRef) -> ArrayRef {
    Arc::new(StructArray::try_from(vec![(name, values)]).unwrap())
}

fn write_all(fixture: &Fixture, batches: &[RecordBatch]) -> Result<WriteSummary> {
    let input = |it: &RecordBatch| Box::new(RecordBatchIterator::new([Ok(it.clone())], it.schema())) as Input<'_>;
    fixture.table.write(batches.iter().map(input).collect(), &fixture.options)
}

#[test]
fn a_column_without_values_takes_its_type_from_a_later_input() {
    let null = || Arc::new(NullArray::new(1)) as ArrayRef;
    let fixture = Fixture::in_memory(Kind::COW.plain_options());
    let first = columns([("id", longs(&[1])), ("n", null()), ("s", within("x", null())), ("never", null())]);
    let second = columns([("s", within("x", longs(&[8]))), ("N", longs(&[7])), ("id", longs(&[2]))]);
    write_all(&fixture, &[first, second]).unwrap();
    assert_eq!(fixture.columns(), ["id long", "n long", "s struct<x:long>", "never string"]);
    assert_eq!(fixture.lines(), ["1,null,{x: null},null", "2,7,{x: 8},null"]);
}

#[test]
fn input_without_rows_makes_a_table_only_if_it_has_types() {
    let fixture = Fixture::in_memory(Kind::COW.plain_options());
    let summary = fixture.write(columns([("id", longs(&[])), ("n", Arc::new(NullArray::new(0)))]));
    assert_eq!((summary.instant, summary.notes.len(), fixture.files().len()), (None, 1, 0));
    fixture.write(columns([("id", longs(&[])), ("n", longs(&[]))]));
    assert_eq!(fixture.columns(), ["id long", "n long"]);
}

#[test]
fn a_whole_table_is_overwritten_with_or_without_a_key_and_emptied_only_on_purpose() {
    for (kind, has_key) in Kind::oldest_and_newest().flat_map(|kind| [(kind, true), (kind, false)]) {
        let mut fixture = Fixture::in_memory(kind.plain_options());
        fixture.options.table.key.take_if(|_| !has_key);
        fixture.options.operation = Some(Operation::OverwriteTable);
        fixture.write(columns([("id", longs(&[1, 2]))]));
        fixture.write(columns([("id", longs(&[2, 3]))]));
        let blank = RecordBatch::new_empty(Arc::new(Schema::empty()));
        assert_fails(fixture.try_write(blank), ErrorKind::InvalidInput, &["blank"]);
        assert_eq!(fixture.lines(), ["2", "3"]);
        assert_eq!(fixture.write(columns([("id", longs(&[]))])).groups_replaced, 1);
        assert_eq!((fixture.lines(), fixture.columns()), (vec![], vec!["id long".to_owned()]));
    }
}

#[test]
fn a_nested_field_defines_the_table_as_the_schema_spells_it() {
    let mut fixture = Fixture::in_memory(Kind::COW.plain_options());
    fixture.options.table.key = Some(vec!["OWNER.user id".into(), "OWNER.2ND".into()]);
    let owner = StructArray::try_from(vec![("User Id", longs(&[7])), ("2nd", longs(&[8]))]).unwrap();
    let rows = columns([("Owner", Arc::new(owner))]);
    fixture.write(rows.clone());
    assert_eq!(fixture.write(rows).updated, 1);
    let keys = read_lines(&fixture.table, &Query::default().columns(["_hoodie_record_key"])).unwrap();
    assert_eq!(keys, ["Owner.User_Id:7,Owner._2nd:8"]);
}

#[test]
fn meta_columns_in_any_spelling_are_left_out_with_a_note() {
    let fixture = Fixture::in_memory(Kind::MOR.plain_options());
    let rows = record_batch!(
        ("_hoodie_record_key", Utf8, ["x", "y"]),
        ("_HOODIE_COMMIT_TIME", Int64, [0, 0]),
        ("id", Int64, [1, 2]),
        ("_Hoodie_Is_Deleted", Boolean, [false, true])
    );
    let notes = fixture.write(rows.unwrap()).notes;
    assert!(notes.concat().contains("`_hoodie_record_key`, `_HOODIE_COMMIT_TIME` left out"), "{notes:?}");
    assert_eq!(fixture.columns(), ["id long", "_hoodie_is_deleted boolean"]);
    assert_eq!(read_lines(&fixture.table, &Query::default().columns(["_hoodie_record_key"])).unwrap(), ["1"]);
}

#[test]
fn names_that_differ_in_a_sign_do_not_become_one_column() {
    let priced = |id, name| columns([("id", longs(&[id])), (name, longs(&[5]))]);
    let fixture = Fixture::in_memory(Kind::COW.plain_options());
    let written = write_all(&fixture, &[priced(1, "price $"), priced(2, "price €")]);
    assert_fails(written, ErrorKind::InvalidInput, &["`price €`", "`price $`"]);
    write_all(&fixture, &[priced(1, "price $"), priced(2, "Price-$"), priced(3, "price__")]).unwrap();
    assert_eq!(fixture.lines(), ["1,5", "2,5", "3,5"]);
}

#[test]
fn bytes_of_a_fixed_size_are_a_key_in_hexadecimal() {
    for kind in Kind::BOTH_TYPES {
        let fixture = Fixture::in_memory(kind.plain_options());
        let ids = Arc::new(FixedSizeBinaryArray::try_from_iter([[0, 255], [1, 2]].into_iter()).unwrap());
        fixture.write(columns([("id", ids), ("n", longs(&[1, 1]))]));
        let varying = arrow::array::BinaryArray::from_iter_values([[0, 255]]);
        assert_eq!(fixture.write(columns([("id", Arc::new(varying)), ("n", longs(&[2]))])).updated, 1);
        let keyed = read_lines(&fixture.table, &Query::default().columns(["_hoodie_record_key", "n"])).unwrap();
        assert_eq!(keyed, ["00ff,2", "0102,1"]);
    }
}

#[test]
fn a_zero_keeps_its_sign_and_equals_the_other_in_a_filter() {
    for kind in Kind::BOTH_TYPES {
        let fixture = Fixture::in_memory(kind.plain_options());
        fixture.write(record_batch!(("id", Int64, [1, 2, 3]), ("x", Float64, [0.0, -0.0, -1.0])).unwrap());
        fixture.write(record_batch!(("id", Int64, [1, 2]), ("x", Float64, [-0.0, 0.0])).unwrap());
        let passing = |filter: &str| read_lines(&fixture.table, &Query::default().filter(filter.parse().unwrap()));
        assert_eq!(passing("x = 0").unwrap(), ["1,-0.0", "2,0.0"]);
        assert_eq!(passing("x < 0").unwrap(), ["3,-1.0"]);
    }
}

#[test]
fn floats_order_rows_as_in_java() {
    let fixture = Fixture::in_memory(with(Kind::COW.plain_options(), &[("hoodie.table.precombine.field", "ts")]));
    let version = |ts: [f64; 2], name: &str| {
        let (ts, names) = (arrow::array::Float64Array::from(ts.to_vec()), StringArray::from(vec![name; 2]));
        columns([("id", longs(&[1, 2])), ("ts", Arc::new(ts)), ("name", Arc::new(names))])
    };
    fixture.write(version([0.0, f64::INFINITY], "old"));
    fixture.write(version([-0.0, -f64::NAN], "new"));
    assert_eq!(fixture.lines(), ["1,0.0,old", "2,NaN,new"]);
}
