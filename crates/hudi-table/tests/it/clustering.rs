//! Packing and sorting.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hudi_table::storage::{Fault, FaultyStorage};
use hudi_table::{ErrorKind, Query, Resources, Stages};

use crate::support::{
    Change, Fixture, Kind, Model, NO_SERVICES, TINY_MEMORY, assert_fails, before_call, dry_run, read_rows, row, service,
};

const SORT_BY: &str = "hoodie.clustering.plan.strategy.sort.columns";
const ORDER: &str = "hoodie.layout.optimize.strategy";
const FILE_SIZE: &str = "hoodie.clustering.plan.strategy.target.file.max.bytes";

/// Three small files in each of two partitions, with an update and a delete.
fn scattered(kind: Kind) -> (Fixture, Model) {
    let (fixture, mut model) = (Fixture::in_memory(kind.options()).setting(&[NO_SERVICES]), Model::default());
    (0..3).for_each(|id| {
        drop(fixture.step(&mut model, &Change::BulkInsert(vec![row(id, 1, 0), row(id, 1, 0).within("b")])))
    });
    fixture.step(&mut model, &Change::Upsert(vec![row(0, 2, 2), row(1, 2, 0).deleted()]));
    (fixture, model)
}

/// The values of one column, in the order in which they are stored.
fn stored(fixture: &Fixture, column: &str) -> Vec<i64> {
    let batches = fixture.table.read(&Query::default().columns([column])).unwrap();
    batches.flat_map(|batch| batch.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec()).collect()
}

#[test]
fn small_files_are_packed_and_no_row_seems_new() {
    for kind in Kind::all() {
        let (fixture, mut model) = scattered(kind);
        let (before, through) = (fixture.files(), fixture.table.info().unwrap().latest.unwrap());
        assert_eq!(fixture.table.cluster(&dry_run(&[])).unwrap()[0].file_groups, 6);
        assert!(fixture.files() == before);
        fixture.table.cluster(&service(&[])).unwrap();
        fixture.assert_matches(&model);
        fixture.assert_sound();
        assert_eq!(fixture.live_files().len(), 2);
        assert_eq!(read_rows(&fixture.table, &Query::default().since(through)).unwrap(), []);
        assert_eq!(fixture.table.cluster(&service(&[])).unwrap(), []);
        assert_eq!(fixture.step(&mut model, &Change::Upsert(vec![row(2, 3, 3)])).updated, 1);
    }
}

#[test]
fn only_partitions_that_changed_are_sorted_again() {
    let ((fixture, _), mut options) = (scattered(Kind::COW), service(&[(SORT_BY, "qty")]));
    let groups = |options: &_| fixture.table.cluster(options).unwrap().iter().map(|it| it.file_groups).sum::<usize>();
    assert_eq!([groups(&options), groups(&options)], [6, 0]);
    fixture.upsert([row(0, 5, 5)]);
    assert_eq!([groups(&options), groups(&service(&[(SORT_BY, "ts")]))], [1, 2]);
    options.all_partitions = true;
    assert_eq!(groups(&options), 2);
}

#[test]
fn rows_are_sorted_whether_or_not_they_fit_in_memory() {
    for memory in [TINY_MEMORY, 1 << 30] {
        let fixture = Fixture::in_memory(Kind::COW.options()).using(Resources::default().with_memory_limit(memory));
        fixture.upsert((0..20_000).map(|id| row(id, 1, id * 7919 % 20_000 - 10_000)));
        let before = fixture.rows();
        fixture.table.cluster(&service(&[(SORT_BY, "QTY")])).unwrap();
        assert!(stored(&fixture, "qty").into_iter().eq(-10_000..10_000));
        assert!(fixture.rows() == before);
        let size = fixture.table.info().unwrap().base_bytes / 4;
        fixture.table.cluster(&service(&[(SORT_BY, "id"), (FILE_SIZE, &size.to_string())])).unwrap();
        let sizes: Vec<_> =
            fixture.table.files().unwrap().iter().map(|it| it.base_file.as_ref().unwrap().size).collect();
        assert!((3..=7).contains(&sizes.len()) && sizes.iter().all(|it| *it < size / 4 * 5), "{size}: {sizes:?}");
        assert!(fixture.rows() == before);
    }
}

#[test]
fn a_curve_keeps_rows_near_in_both_columns_whatever_their_ranges() {
    for (order, longest_step) in [("ZORDER", 16), ("HILBERT", 1)] {
        let fixture = Fixture::in_memory(Kind::COW.options());
        fixture.upsert((0..256).map(|id| row(id, id % 16, (id / 16 - 8) * 1_000_000)));
        fixture.table.cluster(&service(&[(SORT_BY, "ts,qty"), (ORDER, order)])).unwrap();
        let cells: Vec<_> = stored(&fixture, "id").iter().map(|id| (id % 16, id / 16)).collect();
        for square in cells.chunks(16) {
            assert!(square.iter().all(|(x, y)| (x / 4, y / 4) == (square[0].0 / 4, square[0].1 / 4)), "{square:?}");
        }
        let steps = cells.windows(2).map(|it| it[0].0.abs_diff(it[1].0) + it[0].1.abs_diff(it[1].1));
        assert_eq!(steps.max(), Some(longest_step));
    }
}

#[test]
fn a_plan_is_run_later_or_gives_way_to_a_write() {
    for kind in Kind::oldest_and_newest() {
        let (fixture, mut model) = scattered(kind);
        fixture.table.cluster(&Stages::PlanOnly.into()).unwrap();
        fixture.step(&mut model, &Change::Upsert(vec![row(7, 1, 0)]));
        assert_eq!(fixture.pending().len(), 1);
        let copy = Fixture::in_memory(kind.options()).holding(&fixture.files());
        assert!(copy.table.cluster(&Stages::RunOnly.into()).unwrap()[0].completed);
        copy.assert_matches(&model);
        let notes = fixture.step(&mut model, &Change::Upsert(vec![row(0, 9, 9)])).notes.concat();
        assert!(notes.contains("dropped the plan") && fixture.pending().is_empty(), "{notes}");
    }
}

#[test]
fn a_write_waits_for_a_running_clustering_of_its_file_group() {
    for kind in Kind::oldest_and_newest() {
        let ((fixture, model), change) = (scattered(kind), Change::Upsert(vec![row(0, 9, 9)]));
        let ((sender, receiver), expected) = (std::sync::mpsc::channel(), model.after(&change));
        let slow = before_call(&fixture, ("create", ""), move |other| {
            let (arrived, arrival) = std::sync::mpsc::channel();
            // A writer first takes the lock when it has found the plan in its way.
            let writer = before_call(other, ("put", "lock"), move |_| arrived.send(()).unwrap());
            sender.send(std::thread::spawn(move || writer.apply(&change))).unwrap();
            arrival.recv().unwrap();
        });
        let slow = slow.using(Resources::default().with_threads(1));
        assert!(slow.table.cluster(&service(&[])).unwrap()[0].completed);
        assert_eq!(receiver.recv().unwrap().join().unwrap().updated, 1);
        fixture.assert_matches(&expected);
    }
}

#[test]
fn a_write_clusters_when_it_is_asked_to() {
    let settings = [("hoodie.clustering.inline", "true"), ("hoodie.clustering.inline.max.commits", "3")];
    let (fixture, mut model) = (Fixture::in_memory(Kind::MOR.options()).setting(&settings), Model::default());
    let mut groups_after =
        |id| (fixture.step(&mut model, &Change::BulkInsert(vec![row(id, 1, 0)])), fixture.live_files().len()).1;
    assert_eq!([0, 1, 2, 3, 4, 5].map(&mut groups_after), [1, 2, 1, 2, 3, 1]);
}

#[test]
fn an_unknown_column_is_refused_before_anything_is_planned() {
    let (fixture, _) = scattered(Kind::COW);
    assert_fails(fixture.table.cluster(&service(&[(SORT_BY, "qtty")])), ErrorKind::InvalidInput, &["qtty"]);
    assert!(fixture.pending().is_empty());
}

#[test]
fn a_run_that_another_process_began_to_undo_does_not_commit() {
    let (fixture, model) = scattered(Kind::COW);
    // Each stop of the process that undoes it, after the run has written its first file.
    let outcomes = (0..12).map(|at| {
        let copy = Fixture::in_memory(Kind::COW.options()).holding(&fixture.files());
        let slow = before_call(&copy, ("create", "b/"), move |other| {
            let time = other.table.info().unwrap().pending.remove(0).requested;
            let dying = other.through(Arc::new(FaultyStorage::new(other.storage.clone(), Fault::Crash, at)));
            let _may_die = dying.table.roll_back(&time, &service(&[]));
        });
        let outcome = slow.using(Resources::default().with_threads(1)).table.cluster(&service(&[]));
        copy.assert_matches(&model);
        outcome.is_ok()
    });
    assert_eq!(outcomes.collect::<std::collections::BTreeSet<_>>().len(), 2);
}
