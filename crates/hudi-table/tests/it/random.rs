//! Random sequences of writes, against the model.

use std::collections::{BTreeMap, BTreeSet};

use hudi_table::{InstantTime, Query, Resources};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{
    Change, Fixture, Kind, MAX_FILE_SIZE, Model, POSITIONS, Row, TINY_MEMORY, read_rows, row, service,
};

#[derive(Clone, Debug)]
struct Step {
    change: Change,
    tiny_files: bool,
    tiny_memory: bool,
    positions: bool,
    compacts: bool,
    clusters: bool,
}

/// Few keys and few ordering values, so that collisions and ties are common.
fn rows(marks_deletes: bool) -> impl Strategy<Value = Vec<Row>> {
    let (extra, flag) = (prop::option::weighted(0.05, 0..100_i64), prop::bool::weighted(0.25));
    let one = (select(&["a", "a", "b"][..]), 0..8_i64, 0..6_i64, 0..1000_i64, extra, flag).prop_map(
        move |(part, id, ts, qty, extra, flag)| Row { part, id, ts, qty, extra, is_deleted: flag && marks_deletes },
    );
    prop::collection::vec(one, 0..8)
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let change = prop_oneof![
        8 => rows(false).prop_map(Change::Upsert),
        5 => rows(true).prop_map(Change::Upsert),
        2 => rows(false).prop_map(Change::Insert),
        2 => rows(false).prop_map(Change::BulkInsert),
        3 => rows(false).prop_map(Change::Delete),
        3 => rows(false).prop_map(Change::DeleteKeys),
        1 => rows(false).prop_map(Change::DeletePartition),
        1 => rows(false).prop_map(Change::Overwrite),
        1 => rows(false).prop_map(Change::OverwriteTable),
    ];
    let step =
        (change, any::<[bool; 3]>(), 0..8).prop_map(|(change, [tiny_files, tiny_memory, positions], service)| Step {
            change,
            tiny_files,
            tiny_memory,
            positions,
            compacts: service == 0,
            clusters: service == 1,
        });
    prop::collection::vec(step, 1..14)
}

/// A table under test, and what it should have held after each commit.
struct Run {
    fixture: Fixture,
    model: Model,
    history: Vec<Commit>,
    /// The highest ordering value with which each key was deleted.
    deleted_at: BTreeMap<(&'static str, i64), i64>,
    has_logs: bool,
}

struct Commit {
    requested: InstantTime,
    through: InstantTime,
    model: Model,
}

impl Run {
    fn new(kind: Kind) -> Self {
        let fixture = Fixture::in_memory(kind.options()).setting(&[("hoodie.clean.automatic", "false")]);
        let has_logs = kind.has_logs();
        let mut run = Self { fixture, model: Model::default(), history: vec![], deleted_at: BTreeMap::new(), has_logs };
        let change = Change::Upsert((0..5).map(|id| row(id, 2, 0)).collect());
        run.take(Step {
            change,
            tiny_files: false,
            tiny_memory: false,
            positions: true,
            compacts: false,
            clusters: false,
        });
        run
    }

    fn take(&mut self, step: Step) {
        let size = if step.tiny_files { "1" } else { "100000000" };
        let memory = if step.tiny_memory { TINY_MEMORY } else { 1 << 30 };
        let fixture = self.fixture.setting(&[(MAX_FILE_SIZE, size), (POSITIONS, &step.positions.to_string())]);
        let change = self.within_model(step.change);
        let summary = fixture.using(Resources::default().with_memory_limit(memory)).step(&mut self.model, &change);
        let commit = |requested| Commit { requested, through: summary.through, model: self.model.clone() };
        self.history.extend(summary.instant.map(commit));
        if step.compacts && self.has_logs {
            fixture.table.compact(&service(&[])).unwrap();
        }
        if step.clusters {
            fixture.table.cluster(&service(&[("hoodie.clustering.plan.strategy.sort.columns", "qty")])).unwrap();
        }
    }

    /// Leaves out what the model does not describe: doubled keys, and rows that a logged delete may hold back.
    fn within_model(&mut self, mut change: Change) -> Change {
        let mut seen = BTreeSet::new();
        match &mut change {
            Change::Insert(rows) | Change::BulkInsert(rows) => {
                rows.retain(|row| !self.model.contains(row) && seen.insert(row.key()));
            }
            Change::Overwrite(rows) | Change::OverwriteTable(rows) => rows.retain(|row| seen.insert(row.key())),
            Change::Upsert(rows) if self.has_logs => {
                rows.iter_mut().for_each(|row| row.ts = row.ts.max(*self.deleted_at.get(&row.key()).unwrap_or(&0)));
            }
            _ => {}
        }
        for row in change.rows().iter().filter(|row| row.is_deleted || matches!(change, Change::Delete(_))) {
            let highest = self.deleted_at.entry(row.key()).or_default();
            *highest = row.ts.max(*highest);
        }
        change
    }

    fn check_history(&self) {
        let read = |query: Query| read_rows(&self.fixture.table, &query).unwrap();
        for (index, commit) in self.history.iter().enumerate() {
            let since = Query::default().since(commit.through.clone());
            assert_eq!(read(Query::default().as_of(commit.requested.clone())), commit.model.rows(), "as of {index}");
            assert_eq!(read(since.clone()), self.model.rows_since(&commit.model), "since {index}");
            if let Some(later) = self.history.get(index + 2) {
                let between = read(since.until(later.through.clone()));
                assert_eq!(between, later.model.rows_since(&commit.model), "two commits after {index}");
            }
        }
    }
}

/// `PROPTEST_CASES` asks for a longer run.
fn check(has_logs: bool) {
    for (seed, kind) in (0..).zip(Kind::all()).filter(|(_, kind)| kind.has_logs() == has_logs) {
        let cases = std::env::var("PROPTEST_CASES").map_or(12, |text| text.parse().unwrap());
        let config = Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&steps(), |steps| {
            let mut run = Run::new(kind);
            steps.into_iter().for_each(|step| run.take(step));
            run.check_history();
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{kind:?}, seed {seed}: {failure}"));
    }
}

#[test]
fn copy_on_write_follows_the_model_now_and_at_every_earlier_time() {
    check(false);
}

#[test]
fn merge_on_read_follows_the_model_now_and_at_every_earlier_time() {
    check(true);
}
