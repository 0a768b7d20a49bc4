//! Filters, projections and times.

use arrow::array::record_batch;
use hudi_table::{ErrorKind, Query, Result};

use crate::support::{Fixture, Kind, assert_fails, read_lines, read_rows, row};

/// On merge-on-read, the base file's values for id 1 are stale.
fn people(kind: Kind) -> Fixture {
    let fixture = Fixture::in_memory(kind.plain_options());
    let first = record_batch!(
        ("id", Int64, [1, 2, 3, 4]),
        ("name", Utf8, [Some("stale"), Some("Bob"), Some("O'Neil"), None]),
        ("age", Int32, [Some(99), Some(25), None, Some(-40)]),
        ("paid", Boolean, [false, false, true, true])
    );
    fixture.write(first.unwrap());
    let update =
        record_batch!(("id", Int64, [1]), ("name", Utf8, ["Alice"]), ("age", Int32, [30]), ("paid", Boolean, [true]));
    fixture.write(update.unwrap());
    fixture
}

fn ids_where(fixture: &Fixture, filter: &str) -> Result<String> {
    Ok(read_lines(&fixture.table, &Query::default().columns(["id"]).filter(filter.parse()?))?.concat())
}

#[test]
fn filters_follow_sql_and_see_only_merged_rows() {
    let cases = [
        ("age = 30", "1"),
        ("age > 90 OR name = 'stale'", ""),
        ("age <> 30", "24"),
        ("NOT age >= 30", "24"),
        ("26 > age", "24"),
        ("age < 25.5", "24"),
        ("age < 5000000000", "124"),
        ("age = -40", "4"),
        ("age BETWEEN 25 AND 30", "12"),
        ("age is null", "3"),
        ("age = NULL", ""),
        ("age NOT IN (25, NULL)", ""),
        ("id IN (1, 4, 7)", "14"),
        ("id < age", "12"),
        ("name = 'O''Neil'", "3"),
        ("name LIKE '_o%'", "2"),
        ("name NOT LIKE 'A%'", "23"),
        ("\"name\" IS NOT NULL AND `paid` = true", "13"),
        ("id = 2 OR id = 3 AND paid = true", "23"),
        ("(id = 2 OR id = 3) AND paid = true", "3"),
    ];
    for fixture in Kind::BOTH_TYPES.map(people) {
        for (filter, ids) in cases {
            assert_eq!(ids_where(&fixture, filter).expect(filter), ids, "{filter}");
        }
    }
}

#[test]
fn a_filter_or_projection_that_makes_no_sense_is_refused() {
    let fixture = people(Kind::COW);
    for (filter, word) in
        [("agee = 1", "agee"), ("age = 'old'", "old"), ("name = 'open", ""), ("(id = 1", ""), ("id =", "")]
    {
        assert_fails(ids_where(&fixture, filter), ErrorKind::InvalidInput, &[word]);
    }
    assert_fails(read_lines(&fixture.table, &Query::default().columns(["nmae"])), ErrorKind::InvalidInput, &["nmae"]);
}

#[test]
fn columns_limits_meta_columns_and_base_files_alone_can_be_asked_for() {
    let fixture = people(Kind::MOR);
    let read = |query: Query| read_lines(&fixture.table, &query).unwrap();
    assert_eq!(read(Query::default().columns(["name", "id"]))[0], "Alice,1");
    assert_eq!(read(Query::default().read_optimized())[0], "1,stale,99,false");
    assert_eq!([0, 3, 9].map(|limit| read(Query::default().limit(limit)).len()), [0, 3, 4]);
    assert_eq!(read(Query::default().filter("id = 4".parse().unwrap()).limit(1)), ["4,null,-40,true"]);
    let updated = fixture.table.timeline().unwrap().pop().unwrap().requested;
    let with_meta = read(Query::default().with_meta()).pop().unwrap();
    assert!(with_meta.starts_with(&format!("{updated},{updated}_")) && with_meta.ends_with(",1,Alice,30,true"));
}

#[test]
fn a_time_is_digits_or_a_date_and_time() {
    let table = people(Kind::COW).table;
    let cases = [
        ("20310304050607123", "20310304050607123"),
        ("2031-03-04", "20310304000000000"),
        ("20310304", "20310304000000000"),
        ("2031-03-04 05:06", "20310304050600000"),
        ("2031-03-04 05:06:07.123", "20310304050607123"),
        ("2031-03-04T05:06:07Z", "20310304050607000"),
        ("2031-03-04T05:06:07+08:00", "20310303210607000"),
        ("earliest", "00000000000000000"),
    ];
    for (text, digits) in cases {
        assert_eq!(table.parse_time(text).expect(text).as_str(), digits);
    }
    for text in ["", "yesterday", "2031-02-30", "1930367167"] {
        assert_fails(table.parse_time(text), ErrorKind::InvalidInput, &["is not a time"]);
    }
}

#[test]
fn a_time_before_the_first_commit_is_an_error_that_names_the_earliest() {
    for kind in Kind::oldest_and_newest() {
        let fixture = Fixture::in_memory(kind.options());
        let first = fixture.upsert([row(1, 1, 0)]).instant.unwrap();
        let as_of = |text| read_rows(&fixture.table, &Query::default().as_of(fixture.table.parse_time(text).unwrap()));
        assert_fails(as_of("2001-01-01"), ErrorKind::InvalidInput, &[first.as_str()]);
        assert_eq!(as_of("2999-01-01").unwrap(), [row(1, 1, 0)]);
    }
}
