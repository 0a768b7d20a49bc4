use arrow::array::{
    Float32Array, Float64Array, Int32Array, Int64Array, ListArray, StringArray, StructArray, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as D, Field, Schema, TimeUnit};
use hudi_error::{ErrorKind, Result};
use hudi_schema::{SchemaHistory, TableSchema, adapt, adapt_column, conform, type_name};

use crate::support::{array, batch, decimals};

fn columns(fields: &[(&str, D)]) -> Schema {
    Schema::new(fields.iter().map(|(name, kind)| Field::new(*name, kind.clone(), true)).collect::<Vec<_>>())
}

/// The type of a column after inputs of each of these types.
fn evolved(inputs: &[D]) -> Result<String> {
    let evolve = |schema: TableSchema, kind: &D| schema.evolve(&columns(&[("c", kind.clone())]));
    let schema = inputs.iter().try_fold(TableSchema::empty("t"), evolve)?;
    assert_eq!(TableSchema::parse(&schema.stored_record().to_json())?, schema);
    Ok(type_name(schema.user().field(0).data_type()))
}

fn nested(name: &str, kind: D) -> D {
    D::new_list(D::Struct(columns(&[(name, kind)]).fields), true)
}

#[test]
fn a_type_widens_and_never_narrows() {
    for (inputs, expected) in [
        (vec![D::UInt16], "int"),
        (vec![D::UInt64], "decimal(20,0)"),
        (vec![D::Null], "string"),
        (vec![D::Dictionary(D::Int8.into(), D::LargeUtf8.into())], "string"),
        (vec![D::Timestamp(TimeUnit::Nanosecond, Some("+09:00".into()))], "timestamp"),
        (vec![D::Int32, D::Int64, D::Int8, D::Null], "long"),
        (vec![D::Int32, D::Float64], "double"),
        (vec![D::Float32, D::Float64, D::Float32], "double"),
        (vec![D::Decimal128(5, 2), D::Decimal128(9, 3), D::Decimal128(4, 1)], "decimal(9,3)"),
        (vec![nested("a", D::Int32), nested("b", D::Utf8), nested("A", D::Int64)], "array<struct<a:long,b:string>>"),
    ] {
        assert_eq!(evolved(&inputs).unwrap(), expected, "{inputs:?}");
    }
}

#[test]
fn a_change_that_could_lose_values_names_its_column() {
    let zoned = |zone: Option<&str>| D::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
    for (inputs, column) in [
        (vec![D::Int64, D::Float64], "c"),
        (vec![D::Int32, D::Utf8], "c"),
        (vec![zoned(Some("UTC")), zoned(None)], "c"),
        (vec![D::Duration(TimeUnit::Second)], "c"),
        (vec![nested("a", D::Utf8), nested("a", D::Int32)], "c.a"),
    ] {
        let error = evolved(&inputs).unwrap_err();
        assert_eq!((error.kind(), error.column()), (ErrorKind::InvalidInput, Some(column)), "{inputs:?}");
    }
}

#[test]
fn names_are_made_storable_and_must_stay_apart() {
    let schema = TableSchema::empty("t").evolve(&columns(&[("unit price", D::Int32), ("2nd", D::Int32)])).unwrap();
    assert_eq!(schema.user().fields().iter().map(|it| it.name()).collect::<Vec<_>>(), ["unit_price", "_2nd"]);
    let error = TableSchema::empty("t").evolve(&columns(&[("a b", D::Int32), ("A-b", D::Int32)])).unwrap_err();
    assert_eq!(error.column(), Some("A-b"));
}

#[test]
fn incoming_rows_are_matched_by_name_and_filled_with_nulls() {
    let target = columns(&[("id", D::Int64), ("note", D::Utf8)]).into();
    let rows = conform(&batch([("ID", array(Int32Array::from(vec![7])))]), &target).unwrap();
    assert_eq!(rows.columns(), [array(Int64Array::from(vec![7])), array(StringArray::new_null(1))]);
}

#[test]
fn columns_that_differ_only_in_case_never_fill_each_other() {
    let field = |name| format!(r#"{{"name":"{name}","type":["null","int"]}}"#);
    let avro = format!(r#"{{"type":"record","name":"t","fields":[{},{}]}}"#, field("ab"), field("AB"));
    let schema = TableSchema::parse(&avro).unwrap();
    let (seven, null) = (array(Int32Array::from(vec![7])), array(Int32Array::new_null(1)));
    let (rows, expected) = (batch([("AB", seven.clone())]), [null, seven]);
    assert_eq!(conform(&rows, schema.user()).unwrap().columns(), expected);
    assert_eq!(adapt(&rows, schema.user(), &Default::default()).unwrap().columns(), expected);
    let error = schema.evolve(&columns(&[("Ab", D::Int32)])).unwrap_err();
    assert!(error.to_string().contains("`ab` or `AB`"), "{error}");
}

#[test]
fn a_value_under_a_null_is_not_checked() {
    let unfit = [array(TimestampNanosecondArray::from(vec![1000, 1001])), decimals(vec![Some(99), Some(1000)], 2, 0)];
    for values in unfit {
        let field = std::sync::Arc::new(Field::new("item", values.data_type().clone(), true));
        for (shown, fits) in [([true, false], true), ([false, true], false)] {
            let nulls = || Some(NullBuffer::from(shown.to_vec()));
            let list = |nulls| ListArray::new(field.clone(), OffsetBuffer::from_lengths([1, 1]), values.clone(), nulls);
            let outer = Field::new("list", D::List(field.clone()), true);
            for parent in [
                array(StructArray::new([field.clone()].into(), vec![values.clone()], nulls())),
                array(list(nulls())),
                array(StructArray::new(vec![outer].into(), vec![array(list(None))], nulls())),
            ] {
                let rows = batch([("c", parent)]);
                let schema = TableSchema::empty("t").evolve(rows.schema_ref()).unwrap();
                let outcome = conform(&rows, schema.user()).map(|it| it.column(0).null_count()).map_err(|it| it.row());
                assert_eq!(outcome, if fits { Ok(1) } else { Err(Some(1)) }, "{rows:?}");
            }
        }
    }
}

#[test]
fn an_incoming_value_that_would_change_names_its_row() {
    for (values, target) in [
        (array(Int64Array::from(vec![1, (1 << 53) + 1])), D::Float64),
        (array(TimestampNanosecondArray::from(vec![1000, 1001])), D::Timestamp(TimeUnit::Microsecond, None)),
        (decimals(vec![Some(1230), Some(1234)], 9, 3), D::Decimal128(9, 2)),
        (decimals(vec![Some(99), Some(100)], 2, 0), D::Decimal128(2, 0)),
    ] {
        let error = conform(&batch([("c", values)]), &columns(&[("c", target)]).into()).unwrap_err();
        assert_eq!((error.kind(), error.row(), error.column()), (ErrorKind::InvalidInput, Some(1), Some("c")));
    }
}

#[test]
fn a_decimal_inside_a_struct_is_held_to_its_precision() {
    let inner = StructArray::try_from(vec![("price", decimals(vec![Some(99), Some(1000)], 2, 0))]).unwrap();
    let rows = batch([("c", array(inner))]);
    let schema = TableSchema::empty("t").evolve(rows.schema_ref()).unwrap();
    assert_eq!(conform(&rows, schema.user()).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn stored_values_are_promoted_as_in_java() {
    let mislabelled = array(TimestampMicrosecondArray::from(vec![1234]).with_timezone("UTC"));
    let millis = array(arrow::array::TimestampMillisecondArray::from(vec![1234]).with_timezone("UTC"));
    for (stored, expected) in [
        (array(Float32Array::from(vec![0.1])), array(Float64Array::from(vec![0.1]))),
        (array(Float64Array::from(vec![1e7])), array(StringArray::from(vec!["1.0E7"]))),
        (array(Int32Array::from(vec![7])), decimals(vec![Some(700)], 12, 2)),
        (mislabelled, millis),
    ] {
        assert_eq!(&adapt_column(&stored, expected.data_type()).unwrap(), &expected);
    }
    assert!(adapt_column(&array(StringArray::from(vec!["7"])), &D::Int32).is_err());
}

#[test]
fn a_renamed_column_keeps_its_values_and_a_new_one_of_its_old_name_has_none() {
    let now = r#"{"version_id":20,"fields":[{"id":1,"name":"b","type":"int"},{"id":2,"name":"a","type":"int"}]}"#;
    let mut history = SchemaHistory::new(now).unwrap();
    history.add_saved(br#"{"schemas":[{"version_id":10,"fields":[{"id":1,"name":"a","type":"int"}]}]}"#).unwrap();
    let (seven, null) = (array(Int32Array::from(vec![7])), array(Int32Array::new_null(1)));
    let (stored, target) = (batch([("a", seven.clone())]), columns(&[("b", D::Int32), ("a", D::Int32)]).into());
    let written_at = |time: &str| adapt(&stored, &target, &history.lineage(&time.parse().unwrap())).unwrap();
    assert_eq!(written_at("15").columns(), [seven.clone(), null.clone()]);
    assert_eq!(written_at("20").columns(), [null, seven]);
}
