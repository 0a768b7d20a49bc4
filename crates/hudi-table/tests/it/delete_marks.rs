//! Rows that are marked as deletes, under each operation.

use arrow::array::{RecordBatch, record_batch};
use hudi_table::{ErrorKind, Operation, Result, WriteSummary};

use crate::support::{Change, Fixture, Kind, assert_fails, row};

fn loaded(kind: Kind) -> Fixture {
    let fixture = Fixture::in_memory(kind.options());
    fixture.upsert([1, 2, 3].map(|id| row(id, 5, 0)));
    fixture
}

/// Rows 1 to 3, with these values in `gone`.
fn marked(marks: [Option<i64>; 3]) -> RecordBatch {
    let [first, second, third] = marks;
    record_batch!(
        ("id", Int64, [1, 2, 3]),
        ("part", Utf8, ["a", "a", "a"]),
        ("ts", Int64, [6, 6, 6]),
        ("qty", Int64, [1, 1, 1]),
        ("gone", Int64, [first, second, third])
    )
    .unwrap()
}

fn write(fixture: &Fixture, operation: Operation, marker: &str, rows: RecordBatch) -> Result<WriteSummary> {
    let mut options = fixture.options.clone();
    (options.operation, options.delete_if) = (Some(operation), Some(marker.to_owned()));
    fixture.table.write_batch(rows, &options)
}

const SECOND: [Option<i64>; 3] = [Some(0), Some(1), None];

#[test]
fn a_delete_with_a_marker_deletes_only_the_marked_rows() {
    for fixture in Kind::BOTH_TYPES.map(loaded) {
        let summary = write(&fixture, Operation::Delete, "gone", marked(SECOND)).unwrap();
        assert_eq!((summary.deleted, summary.skipped), (1, 2));
        assert_eq!(fixture.rows(), [row(1, 5, 0), row(3, 5, 0)]);
    }
}

#[test]
fn an_overwrite_leaves_marked_rows_out() {
    let fixture = loaded(Kind::COW);
    assert_eq!(write(&fixture, Operation::Overwrite, "gone", marked(SECOND)).unwrap().skipped, 1);
    assert_eq!(fixture.rows(), [row(1, 6, 1), row(3, 6, 1)]);
}

#[test]
fn a_mark_that_cannot_be_honoured_is_refused() {
    let fixture = loaded(Kind::COW);
    let before = fixture.files();
    for (operation, marker, marks, words) in [
        (Operation::Insert, "gone", SECOND, ["row 2", "upsert"]),
        (Operation::BulkInsert, "gone", SECOND, ["row 2", "upsert"]),
        (Operation::DeletePartition, "gone", SECOND, ["`gone`", "delete-partition"]),
        (Operation::Upsert, "gone", [Some(0), Some(1), Some(2)], ["row 3", "`gone`"]),
        (Operation::Upsert, "QTY", SECOND, ["`QTY`", "stores this column"]),
        (Operation::Upsert, "part", SECOND, ["`part`", "partition"]),
        (Operation::Delete, "absent", SECOND, ["`absent`", "missing"]),
    ] {
        assert_fails(write(&fixture, operation, marker, marked(marks)), ErrorKind::InvalidInput, &words);
    }
    let flagged = Change::Insert(vec![row(4, 5, 0), row(1, 6, 0).deleted()]);
    assert_fails(fixture.try_apply(&flagged), ErrorKind::InvalidInput, &["row 2", "upsert"]);
    assert!(fixture.files() == before);

    let created = write(&Fixture::in_memory(Kind::COW.options()), Operation::Upsert, "part", marked(SECOND));
    assert_fails(created, ErrorKind::InvalidInput, &["`part`", "not stored"]);
}
