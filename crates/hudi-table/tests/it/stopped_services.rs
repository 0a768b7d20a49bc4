//! Each service is stopped at each of its storage calls in turn.

use std::sync::Arc;

use hudi_table::storage::{Fault, FaultyStorage};
use hudi_table::{InstantTime, Resources, Result, Table, TableVersion};

use crate::support::{
    Change, Fixture, KEEP_ONE_COMMIT, KEEP_ONE_VERSION, Kind, Model, NO_SERVICES, SHORT_TIMELINE, row, service,
};

/// A table with small files, old versions and any logs, and what it held after each of its commits.
fn start(kind: Kind) -> (Fixture, Vec<(InstantTime, Model)>) {
    let (fixture, mut model) = (Fixture::in_memory(kind.options()).setting(&[NO_SERVICES]), Model::default());
    let changes = [
        Change::BulkInsert(vec![row(1, 1, 0)]),
        Change::Upsert(vec![row(2, 1, 0)]),
        Change::BulkInsert(vec![row(3, 1, 0)]),
        Change::Upsert(vec![row(1, 2, 1)]),
        Change::Upsert(vec![row(3, 2, 1), row(4, 1, 0).within("b")]),
    ];
    let history = changes.map(|change| (fixture.step(&mut model, &change).instant.unwrap(), model.clone())).to_vec();
    (fixture, history)
}

/// `work` is given the time of commit `target`, and may take the table back to how it was after commit `back_to`.
fn sweep(
    kinds: impl Iterator<Item = Kind>,
    (target, back_to): (usize, usize),
    prepare: fn(&Table, &InstantTime),
    work: fn(&Table, &InstantTime) -> Result<()>,
) {
    for kind in kinds {
        let (start, history) = start(kind);
        let (time, before, after) = (&history[target].0, &history[4].1, &history[back_to].1);
        prepare(&start.table, time);
        let (files, mut options) = (start.files(), kind.options());
        options.table.version = None;
        let strike = |fault, at| {
            let fixture = Fixture::on_disk(options.clone()).holding(&files);
            let storage = FaultyStorage::new(fixture.storage.clone(), fault, at);
            let victim = fixture.through(Arc::new(storage.clone())).using(Resources::default().with_threads(1));
            let outcome = work(&victim.table, time);
            println!("{fault:?} at call {at}: {outcome:?}");
            let model = if outcome.is_ok() || fixture.rows() != before.rows() { after } else { before };
            fixture.assert_matches(model);
            if fault == Fault::Crash {
                fixture.setting(&[("hoodie.table.services.enabled", "true")]).upsert([row(8, 1, 0).within("c")]);
                assert_eq!(fixture.pending(), [""; 0]);
                fixture.apply(&Change::DeleteKeys(vec![row(8, 0, 0).within("c")]));
            }
            recovers(&fixture, model.clone());
            storage.has_struck()
        };
        for fault in [Fault::Crash, Fault::LostReply] {
            let calls = (0..).take_while(|at| strike(fault, *at)).count();
            assert!(calls > 3, "only {calls} calls were struck");
        }
    }
}

/// Ordinary writes clear whatever is pending. No leftover file comes to life when the archive passes it.
fn recovers(fixture: &Fixture, mut model: Model) {
    let eager = [("hoodie.table.services.enabled", "true"), ("hoodie.compact.inline.max.delta.commits", "1")];
    let fixture = fixture.setting(&eager).setting(&[KEEP_ONE_COMMIT, SHORT_TIMELINE]);
    for round in 5..8 {
        let change = Change::Upsert(vec![row(2, round, round)]);
        let notes = fixture.apply(&change).notes.concat();
        assert!(!notes.contains("committed, but"), "{notes}");
        model.apply(&change);
    }
    fixture.assert_matches(&model);
    assert_eq!(fixture.pending(), [""; 0]);
}

#[test]
fn compaction() {
    let kinds = Kind::oldest_and_newest().filter(|kind| kind.has_logs());
    sweep(kinds, (4, 4), |_, _| {}, |table, _| table.compact(&service(&[])).map(drop));
}

#[test]
fn clustering() {
    sweep(two_kinds(), (4, 4), |_, _| {}, |table, _| table.cluster(&service(&[])).map(drop));
}

#[test]
fn cleaning() {
    sweep(two_kinds(), (4, 4), |_, _| {}, |table, _| table.clean(&service(&[KEEP_ONE_VERSION])).map(drop));
}

#[test]
fn archiving() {
    sweep(two_kinds(), (4, 4), |_, _| {}, |table, _| table.archive(&service(&[SHORT_TIMELINE])).map(drop));
}

#[test]
fn a_savepoint() {
    sweep(two_kinds(), (3, 4), |_, _| {}, |table, time| table.savepoint(Some(time), "", &service(&[])).map(drop));
}

#[test]
fn a_restore() {
    let save = |table: &Table, time: &InstantTime| drop(table.savepoint(Some(time), "", &service(&[])).unwrap());
    sweep(two_kinds(), (2, 2), save, |table, time| table.restore(time, &service(&[])).map(drop));
}

#[test]
fn the_rollback_of_a_commit() {
    sweep(two_kinds(), (4, 3), |_, _| {}, |table, time| table.roll_back(time, &service(&[])).map(drop));
}

#[test]
fn an_upgrade() {
    let archive = |table: &Table, _: &InstantTime| drop(table.archive(&service(&[SHORT_TIMELINE])).unwrap());
    sweep(two_kinds().take(1), (4, 4), archive, |table, _| table.upgrade(TableVersion::V9, &service(&[])).map(drop));
}

/// Between them they have both types, both timelines and both archives.
fn two_kinds() -> impl Iterator<Item = Kind> {
    [Kind { version: TableVersion::V6, ..Kind::MOR }, Kind::COW].into_iter()
}
