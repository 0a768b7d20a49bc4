use arrow::array::{
    BooleanArray, Date32Array, Int32Array, Int64Array, StringArray, StructArray, TimestampMicrosecondArray,
};
use hudi_error::{ErrorKind, Result};
use hudi_schema::Predicate;

use crate::support::{array, batch, decimals};

/// The rows that pass, of three. The last is null throughout.
fn passing(filter: &str) -> Result<Vec<usize>> {
    let id = array(Int32Array::from(vec![Some(1), Some(2), None]));
    let rows = batch([
        ("id", id.clone()),
        ("big", array(Int64Array::from(vec![Some(1), Some((1 << 53) + 1), None]))),
        ("the city", array(StringArray::from(vec![Some("oslo"), Some("it's"), None]))),
        ("price", decimals(vec![Some(100), Some(1250), None], 9, 2)),
        ("ok", array(BooleanArray::from(vec![Some(true), Some(false), None]))),
        ("day", array(Date32Array::from(vec![Some(0), Some(1), None]))),
        ("at", array(TimestampMicrosecondArray::from(vec![Some(0), Some(1), None]).with_timezone("UTC"))),
        ("inner", array(StructArray::try_from(vec![("id", id)]).unwrap())),
    ]);
    let passed = filter.parse::<Predicate>()?.evaluate(&rows)?;
    Ok(passed.iter().enumerate().filter(|(_, flag)| *flag == Some(true)).map(|(row, _)| row).collect())
}

fn check(cases: &[(&str, &[usize])]) {
    cases.iter().for_each(|(filter, rows)| assert_eq!(passing(filter).unwrap(), *rows, "{filter}"));
}

#[test]
fn each_form_of_test_picks_its_rows() {
    check(&[
        ("id <> 1", &[1]),
        ("2 > ID", &[0]),
        ("id between 2 and 3", &[1]),
        ("id NOT IN (2, 3)", &[0]),
        ("`the city` = 'it''s'", &[1]),
        ("\"the city\" LIKE 'o_l%'", &[0]),
        ("not ok", &[1]),
        ("inner.id >= 2", &[1]),
        ("id = 1 OR id = 2 AND NOT ok", &[0, 1]),
        ("(id = 1 OR id = 2) AND NOT ok", &[1]),
    ]);
}

#[test]
fn nulls_behave_as_in_sql() {
    check(&[
        ("id = null", &[]),
        ("id IS NULL", &[2]),
        ("id IS NOT NULL", &[0, 1]),
        ("id NOT IN (1, null)", &[]),
        ("id = 1 OR ok IS NULL", &[0, 2]),
    ]);
}

#[test]
fn values_are_compared_without_rounding() {
    check(&[
        ("id > 1.5", &[1]),
        ("id < 3000000000", &[0, 1]),
        ("big = 9007199254740992", &[]),
        ("price = 12.5", &[1]),
        ("price >= 12.501", &[]),
        ("price = id", &[0]),
        ("day = DATE '1970-01-02'", &[1]),
        ("day < '1970-01-01 12:00:00'", &[0]),
        ("at > TIMESTAMP '1970-01-01T09:00:00+09:00'", &[1]),
    ]);
}

#[test]
fn a_mistake_says_what_is_wanted() {
    for (filter, expected) in [
        ("", "a column or a value at its end"),
        ("id = 'open", "a closing quote at `'open`"),
        ("(id = 1", "`)` at its end"),
        ("id = 1 ok", "AND or OR at `ok`"),
        ("1 = 1", "must name a column"),
        ("nope = 1", "the columns are: id, big"),
        ("`the city` = 1", "put text in single quotes"),
        ("day = 'soon'", "cannot compare a date with `soon`"),
        (&"(".repeat(100_000), "nests more than"),
    ] {
        let error = passing(filter).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidInput && error.message().contains(expected), "{error}");
    }
}

#[test]
fn a_filter_lists_the_columns_that_it_reads() {
    let filter: Predicate = "a = b OR NOT (c IS NULL AND d LIKE 'e')".parse().unwrap();
    let mut columns = filter.columns();
    columns.sort_unstable();
    assert_eq!(columns, ["a", "b", "c", "d"]);
}
