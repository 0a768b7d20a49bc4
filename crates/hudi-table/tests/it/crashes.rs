//! A write is stopped at each of its storage calls in turn.

use std::collections::BTreeSet;
use std::sync::Arc;

use hudi_table::storage::{Fault, FaultyStorage};
use hudi_table::{ErrorKind, Query, Resources};

use crate::support::{Change, Files, Fixture, Kind, Model, is_data_file, read_rows, row};

const FAULTS: [Fault; 3] = [Fault::Crash, Fault::Error, Fault::LostReply];

/// A table as a sweep finds it each time.
#[derive(Default)]
struct Start {
    files: Files,
    model: Model,
    /// The data files that commits wrote.
    committed: BTreeSet<String>,
}

impl Start {
    /// Two partitions, one of them with a log if the table has logs.
    fn loaded(kind: Kind) -> Self {
        let (fixture, mut model) = (Fixture::in_memory(kind.options()), Model::default());
        fixture.step(&mut model, &Change::Upsert(vec![row(1, 1, 0), row(2, 1, 0), row(3, 1, 0).within("b")]));
        fixture.step(&mut model, &Change::Upsert(vec![row(2, 2, 1)]));
        Self { files: fixture.files(), model, committed: fixture.data_files() }
    }

    /// As [`loaded`](Self::loaded), after a write that died with all its files written but nothing committed.
    fn after_crash(kind: Kind) -> Self {
        let start = Self::loaded(kind);
        let attempts = (0..).map(|at| {
            let fixture = Fixture::in_memory(kind.options()).holding(&start.files);
            faulty(&fixture, Fault::Crash, at).0.try_apply(&mixed_upsert()).is_err().then(|| fixture.files())
        });
        let files = attempts.map_while(|files| files).last().unwrap();
        assert!(files.keys().any(|path| is_data_file(path) && !start.committed.contains(path)));
        Self { files, ..start }
    }
}

fn mixed_upsert() -> Change {
    Change::Upsert(vec![row(1, 3, 7), row(2, 3, 0).deleted(), row(4, 3, 7).within("c")])
}

/// On one thread, so that the calls come in a fixed order.
fn faulty(fixture: &Fixture, fault: Fault, at: u64) -> (Fixture, FaultyStorage) {
    let storage = FaultyStorage::new(fixture.storage.clone(), fault, at);
    (fixture.through(Arc::new(storage.clone())).using(Resources::default().with_threads(1)), storage)
}

/// Whether the fault struck. If not, the write has fewer calls than `at`.
fn strike(kind: Kind, start: &Start, change: &Change, fault: Fault, at: u64) -> bool {
    let fixture = Fixture::on_disk(kind.options()).holding(&start.files);
    let (victim, storage) = faulty(&fixture, fault, at);
    let (outcome, mut committed) = (victim.try_apply(change), start.committed.clone());
    println!("{fault:?} at call {at}: {outcome:?}");
    let mut model = if outcome.is_ok() { start.model.after(change) } else { start.model.clone() };
    match read_rows(&fixture.table, &Query::default()) {
        Err(error) if error.kind() == ErrorKind::NotFound => assert_eq!(model.rows(), []),
        rows => assert_eq!(rows.unwrap(), model.rows()),
    }
    if outcome.is_ok() {
        committed.extend(fixture.live_files());
    }

    fixture.step(&mut model, &Change::Upsert(vec![row(1, 9, 9)]));
    committed.extend(fixture.live_files());
    let pending = fixture.table.info().unwrap().pending;
    assert!(pending.is_empty(), "{pending:?}");
    assert_eq!(fixture.data_files(), committed);
    storage.has_struck()
}

fn sweep(start: fn(Kind) -> Start, change: &Change, faults: &[Fault]) {
    let sweep_kind = |kind| {
        let start = start(kind);
        for fault in faults {
            let calls = (0..).take_while(|at| strike(kind, &start, change, *fault, *at)).count();
            assert!(calls > 10, "only {calls} calls were struck");
        }
    };
    Kind::oldest_and_newest().for_each(sweep_kind);
}

#[test]
fn an_upsert_is_applied_exactly_when_it_reports_success() {
    sweep(Start::loaded, &mixed_upsert(), &FAULTS);
}

#[test]
fn an_overwrite_is_applied_exactly_when_it_reports_success() {
    sweep(Start::loaded, &Change::Overwrite(vec![row(5, 3, 7)]), &[Fault::Crash, Fault::LostReply]);
}

#[test]
fn a_first_write_that_dies_leaves_a_folder_that_takes_the_next() {
    sweep(|_| Start::default(), &mixed_upsert(), &[Fault::Crash]);
}

#[test]
fn a_rollback_that_fails_is_finished_by_the_next_write() {
    sweep(Start::after_crash, &Change::DeleteKeys(vec![row(99, 0, 0)]), &FAULTS);
}
