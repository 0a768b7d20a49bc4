//! Partition values and the folders that they get.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray, record_batch};
use hudi_table::{ErrorKind, Operation, Query};

use crate::support::{Fixture, Kind, assert_fails, is_data_file, lines, read_lines};

const DEFAULT: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each value, its plain folder and its encoded folder, as Java names them.
const AWKWARD: [(Option<&str>, &str, &str); 10] = [
    (Some("a/b"), "a/b", "a%2Fb"),
    (Some("x y"), "x y", "x y"),
    (Some("50%"), "50%", "50%25"),
    (Some("p%2Fq"), "p%2Fq", "p%252Fq"),
    (Some("m=n"), "m=n", "m%3Dn"),
    (Some("R&D"), "R&D", "R&D"),
    (Some("9:30"), "9:30", "9%3A30"),
    (Some("US$"), "US$", "US$"),
    (Some(""), DEFAULT, DEFAULT),
    (None, DEFAULT, DEFAULT),
];

fn awkward_rows(ts: i64) -> RecordBatch {
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..10))),
        ("part", Arc::new(StringArray::from_iter(AWKWARD.map(|(value, ..)| value)))),
        ("ts", Arc::new(Int64Array::from_value(ts, 10))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn folders(fixture: &Fixture) -> BTreeSet<String> {
    let paths = fixture.files().into_keys().filter(|path| is_data_file(path));
    paths.map(|path| path.rsplit_once('/').unwrap().0.to_owned()).collect()
}

fn check_awkward_values(fixture: &Fixture, hive_style: bool, encoded: bool) {
    let mut fixture = fixture.setting(&[
        ("hoodie.datasource.write.hive_style_partitioning", &hive_style.to_string()),
        ("hoodie.datasource.write.partitionpath.urlencode", &encoded.to_string()),
    ]);
    let prefix = if hive_style { "part=" } else { "" };
    let expected = AWKWARD.map(|(_, plain, escaped)| format!("{prefix}{}", if encoded { escaped } else { plain }));
    for ts in [1, 2] {
        fixture.write(awkward_rows(ts));
        assert_eq!(fixture.lines(), lines(&[awkward_rows(ts)]));
        assert_eq!(folders(&fixture), BTreeSet::from(expected.clone()));
    }
    for (id, (value, ..)) in AWKWARD.iter().enumerate() {
        let filter = value.map_or_else(|| "part IS NULL".to_owned(), |value| format!("part = '{value}'"));
        let query = Query::default().columns(["id"]).filter(filter.parse().unwrap());
        assert_eq!(read_lines(&fixture.table, &query).unwrap(), [id.to_string()], "{filter}");
    }
    fixture.options.operation = Some(Operation::Delete);
    assert_eq!(fixture.write(awkward_rows(3)).deleted, 10);
    assert_eq!(fixture.lines(), [""; 0]);
}

/// K5
#[test]
fn awkward_values_come_back_unchanged_from_the_folders_that_java_would_use() {
    let styles = [(false, false), (false, true), (true, false), (true, true)];
    for (hive_style, encoded) in styles {
        for kind in Kind::BOTH_TYPES {
            check_awkward_values(&Fixture::on_disk(kind.options()), hive_style, encoded);
        }
    }
    for (kind, (hive_style, encoded)) in Kind::all().zip(styles.into_iter().cycle()) {
        check_awkward_values(&Fixture::in_memory(kind.options()), hive_style, encoded);
    }
}

#[test]
fn a_partition_inside_another_is_refused() {
    let at = |part: &str| record_batch!(("id", Int64, [1]), ("part", Utf8, [part]), ("ts", Int64, [1])).unwrap();
    for (first, second) in [("a", "a/b"), ("a/b", "a")] {
        let fixture = Fixture::in_memory(Kind::COW.options());
        fixture.write(at(first));
        assert_fails(fixture.try_write(at(second)), ErrorKind::InvalidInput, &["`a/b`", "inside"]);
    }
}

#[test]
fn a_level_derived_from_a_time_keeps_the_column_as_it_was() {
    // 2031-03-04 05:06:07 UTC, and a day later.
    let times = TimestampMicrosecondArray::from(vec![1_930_367_167_000_000, 1_930_453_567_000_000]);
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from(vec![1, 2]))),
        ("region", Arc::new(StringArray::from(vec!["eu", "us"]))),
        ("made", Arc::new(times.with_timezone("UTC"))),
    ];
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    for kind in Kind::all() {
        let mut fixture = Fixture::in_memory(kind.plain_options());
        fixture.options.table.partition_by = Some(["region", "day(made)"].map(|it| it.parse().unwrap()).to_vec());
        fixture.write(rows.clone());
        fixture.options = Default::default();
        assert_eq!(fixture.write(rows.clone()).updated, 2);
        assert_eq!(fixture.lines(), ["1,eu,2031-03-04T05:06:07Z", "2,us,2031-03-05T05:06:07Z"]);
        assert_eq!(Vec::from_iter(folders(&fixture)), ["eu/2031-03-04", "us/2031-03-05"]);
    }
}
