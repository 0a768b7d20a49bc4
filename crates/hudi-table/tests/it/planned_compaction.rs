//! Writes to a file group whose compaction is planned, which can take a log but no new base file.

use hudi_table::{ErrorKind, Query, Stages};

use crate::support::{Change, Fixture, Kind, Row, assert_fails, read_rows, row};

fn tables() -> impl Iterator<Item = Fixture> {
    Kind::all().filter(|kind| kind.has_logs()).map(|kind| Fixture::in_memory(kind.options()))
}

fn plan(fixture: &Fixture) {
    assert_eq!(fixture.table.compact(&Stages::PlanOnly.into()).unwrap().len(), 1);
}

/// Checks the rows before and after the planned compaction runs, and gives the keys of the base files then.
#[track_caller]
fn run(fixture: &Fixture, expected: &[Row]) -> Vec<i64> {
    assert_eq!(fixture.rows(), expected);
    assert_eq!(fixture.table.compact(&Stages::RunOnly.into()).unwrap().len(), 1);
    assert_eq!(fixture.rows(), expected);
    read_rows(&fixture.table, &Query::default().read_optimized()).unwrap().iter().map(|row| row.id).collect()
}

#[test]
fn a_change_to_a_doubled_key_waits_for_the_compaction() {
    for fixture in tables() {
        fixture.apply(&Change::Insert(vec![row(1, 5, 1), row(1, 5, 2), row(2, 5, 0)]));
        fixture.upsert([row(2, 6, 0)]);
        plan(&fixture);
        for change in [Change::Upsert(vec![row(1, 6, 9)]), Change::DeleteKeys(vec![row(1, 0, 0)])] {
            assert_fails(fixture.try_apply(&change), ErrorKind::Conflict, &["twice", "pending compaction"]);
        }
        // A late row changes neither copy, so it is no obstacle.
        assert_eq!(fixture.upsert([row(1, 4, 9), row(2, 7, 0)]).updated, 1);
        run(&fixture, &[row(1, 5, 1), row(1, 5, 2), row(2, 7, 0)]);
        fixture.upsert([row(1, 6, 9)]);
        assert_eq!(fixture.rows(), [row(1, 6, 9), row(1, 6, 9), row(2, 7, 0)]);
    }
}

#[test]
fn a_key_that_the_compaction_drops_returns_in_a_base_file() {
    for fixture in tables() {
        fixture.upsert([row(1, 5, 0), row(2, 5, 0)]);
        fixture.apply(&Change::Delete(vec![row(1, 6, 0)]));
        plan(&fixture);
        assert_eq!(fixture.upsert([row(1, 7, 1)]).inserted, 1);
        assert_eq!(run(&fixture, &[row(1, 7, 1), row(2, 5, 0)]), [1, 2]);
    }
}

#[test]
fn a_key_that_the_compaction_keeps_returns_whatever_its_ordering_value() {
    // Below the old base row, between that and the compacted one, and above both.
    for (ts, file_groups) in [(70, 2), (85, 2), (95, 1)] {
        for fixture in tables() {
            fixture.upsert([row(1, 80, 0)]);
            fixture.upsert([row(1, 90, 0)]);
            plan(&fixture);
            fixture.apply(&Change::DeleteKeys(vec![row(1, 0, 0)]));
            fixture.upsert([row(1, ts, 1)]);
            run(&fixture, &[row(1, ts, 1)]);
            assert_eq!(fixture.table.files().unwrap().len(), file_groups, "{ts}");
        }
    }
}
