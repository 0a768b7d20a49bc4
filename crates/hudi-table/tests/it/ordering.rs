//! Which of several versions of a row wins.

use arrow::array::record_batch;
use hudi_table::{ErrorKind, Query, Resources};

use crate::support::{Change, Fixture, Kind, POSITIONS, Row, TINY_MEMORY, assert_fails, read_lines, read_rows, row};

/// Three tied versions of id 1, far apart among 200,000 other rows.
fn tied_rows() -> Change {
    let mut rows: Vec<_> = (2..200_002).map(|id| row(id, 50, 0)).collect();
    for (place, qty) in [(10, 4), (100_000, 5), (199_990, 6)] {
        rows.insert(place, row(1, 50, qty));
    }
    Change::Upsert(rows)
}

fn check_ties(kind: Kind, resources: Resources) {
    let fixture = Fixture::in_memory(kind.options()).using(resources);
    let first = || read_rows(&fixture.table, &Query::default().filter("id = 1".parse().unwrap())).unwrap();
    let summary = fixture.apply(&tied_rows());
    assert_eq!((summary.inserted, summary.skipped), (200_001, 2));
    assert_eq!(first(), [row(1, 50, 6)]);
    fixture.upsert([row(1, 50, 7)]);
    assert_eq!(first(), [row(1, 50, 7)]);
}

/// O1
#[test]
fn the_later_row_wins_a_tie_on_one_thread() {
    check_ties(Kind::COW, Resources::default().with_threads(1));
}

/// O1
#[test]
fn the_later_row_wins_a_tie_on_eight_threads() {
    check_ties(Kind::MOR, Resources::default().with_threads(8));
}

/// O1
#[test]
fn the_later_row_wins_a_tie_when_the_batch_spills() {
    let (tight, folder) = (Resources::default().with_memory_limit(4 * TINY_MEMORY), tempfile::tempdir().unwrap());
    let nowhere = tight.clone().with_spill_dir(folder.path().join("absent"));
    let refused = Fixture::in_memory(Kind::COW.options()).using(nowhere).try_apply(&tied_rows());
    assert_fails(refused, ErrorKind::Storage, &["absent"]);
    check_ties(Kind::MOR, tight.with_spill_dir(folder.path()));
}

/// O2
#[test]
fn a_late_row_loses_by_event_time_and_wins_by_commit_time() {
    for (mode, winner) in [("EVENT_TIME_ORDERING", row(1, 30, 3)), ("COMMIT_TIME_ORDERING", row(1, 10, 1))] {
        for kind in Kind::all() {
            let fixture = Fixture::in_memory(kind.options()).setting(&[("hoodie.record.merge.mode", mode)]);
            for version in [row(1, 20, 2), row(1, 30, 3), row(1, 10, 1)] {
                fixture.upsert([version]);
            }
            assert_eq!(fixture.rows(), [winner], "{mode}");
        }
    }
}

/// O3
#[test]
fn a_stale_delete_is_ignored_and_only_a_logged_delete_holds_back_a_stale_row() {
    let events: [fn(Row) -> Change; 2] = [|row| Change::Upsert(vec![row.deleted()]), |row| Change::Delete(vec![row])];
    for (kind, delete) in Kind::all().flat_map(|kind| events.map(|event| (kind, event))) {
        let fixture = Fixture::in_memory(kind.options());
        fixture.upsert([1, 2, 3].map(|id| row(id, 80, 0)));
        assert_eq!(fixture.apply(&delete(row(1, 70, 0))).skipped, 1);
        fixture.apply(&Change::DeleteKeys(vec![row(2, 0, 0)]));
        fixture.apply(&delete(row(3, 90, 0)));
        assert_eq!(fixture.rows(), [row(1, 80, 0)]);
        fixture.upsert([row(3, 85, 0)]);
        assert_eq!(fixture.rows(), [row(1, 80, 0), row(3, 85, 0)][..if kind.has_logs() { 1 } else { 2 }]);
    }
}

/// O4
#[test]
fn a_row_born_and_deleted_in_one_batch_is_never_seen() {
    let events = [row(5, 1, 0), row(5, 2, 0).deleted(), row(6, 1, 0).deleted(), row(6, 2, 0), row(9, 1, 0).deleted()];
    for (kind, others) in Kind::all().flat_map(|kind| [(kind, vec![]), (kind, vec![row(1, 1, 0)])]) {
        let fixture = Fixture::in_memory(kind.options());
        fixture.upsert(others.clone());
        fixture.upsert(events);
        for query in [Query::default(), Query::default().read_optimized()] {
            assert_eq!(read_rows(&fixture.table, &query).unwrap(), [others.clone(), vec![row(6, 2, 0)]].concat());
        }
    }
}

#[test]
fn an_older_row_returns_after_a_delete_with_no_ordering_value() {
    for (kind, positions) in Kind::all().flat_map(|kind| [(kind, "true"), (kind, "false")]) {
        let fixture = Fixture::in_memory(kind.options()).setting(&[(POSITIONS, positions)]);
        fixture.upsert([1, 2].map(|id| row(id, 80, 0)));
        fixture.upsert([row(2, 90, 1)]);
        fixture.apply(&Change::DeleteKeys(vec![row(1, 0, 0)]));
        assert_eq!(fixture.upsert([row(1, 10, 2)]).inserted, 1);
        assert_eq!(fixture.rows(), [row(1, 10, 2), row(2, 90, 1)]);
    }
}

#[test]
fn an_upsert_and_a_delete_reach_every_copy_of_a_key_that_inserts_doubled() {
    for kind in Kind::all() {
        let fixture = Fixture::in_memory(kind.options());
        fixture.apply(&Change::Insert(vec![row(1, 1, 1), row(1, 1, 2), row(2, 1, 0)]));
        fixture.apply(&Change::BulkInsert(vec![row(1, 1, 3)]));
        assert_eq!(fixture.rows(), [row(1, 1, 1), row(1, 1, 2), row(1, 1, 3), row(2, 1, 0)]);
        fixture.upsert([row(1, 2, 9)]);
        assert_eq!(fixture.rows(), [row(1, 2, 9), row(1, 2, 9), row(1, 2, 9), row(2, 1, 0)]);
        fixture.apply(&Change::DeleteKeys(vec![row(1, 0, 0)]));
        assert_eq!(fixture.rows(), [row(2, 1, 0)]);
    }
}

#[test]
fn a_copy_of_a_doubled_key_that_is_newer_than_the_change_stays() {
    for kind in Kind::all() {
        let fixture = Fixture::in_memory(kind.options());
        fixture.apply(&Change::Insert(vec![row(1, 1, 1), row(1, 9, 2), row(2, 1, 0)]));
        fixture.upsert([row(2, 2, 0)]);
        fixture.upsert([row(1, 5, 3)]);
        assert_eq!(fixture.rows(), [row(1, 5, 3), row(1, 9, 2), row(2, 2, 0)]);
    }
}

#[test]
fn a_column_named_to_mark_deletes_is_not_stored() {
    for kind in Kind::BOTH_TYPES {
        let mut fixture = Fixture::in_memory(kind.plain_options());
        fixture.options.delete_if = Some("gone".into());
        fixture.write(record_batch!(("id", Int64, [1, 2]), ("gone", Boolean, [false, false])).unwrap());
        fixture.write(record_batch!(("id", Int64, [1, 3]), ("gone", Boolean, [Some(true), None])).unwrap());
        assert_eq!(fixture.lines(), ["2", "3"]);
    }
}

#[test]
fn several_ordering_fields_compare_in_turn() {
    for kind in Kind::BOTH_TYPES {
        let mut fixture = Fixture::in_memory(kind.options());
        fixture.options.table.order_by = Some(vec!["ts".into(), "qty".into()]);
        fixture.upsert([1, 2, 3].map(|id| row(id, 5, 5)));
        fixture.upsert([row(1, 5, 4), row(2, 5, 6), row(3, 4, 9)]);
        assert_eq!(
            read_lines(&fixture.table, &Query::default().columns(["id", "qty"])).unwrap(),
            ["1,5", "2,6", "3,5"]
        );
    }
}
