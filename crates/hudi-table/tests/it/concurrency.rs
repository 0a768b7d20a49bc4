//! Several writers at once, of this library and of others.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow::array::RecordBatchIterator;
use hudi_state::SystemEnvironment;
use hudi_table::{Environment, ErrorKind, InstantTime, Result, WriteSummary};
use hudi_timeline::TimelineZone;

use crate::support::{Change, Fixture, Kind, Model, Row, assert_fails, batch, row};

/// Four threads, each of which upserts its own keys and keys that all share, from before the table exists.
fn race(fixture: &Fixture, write: impl Fn(&Change) -> WriteSummary + Sync) {
    let change = |thread: i64, round: i64| {
        let ids = [0, 1 + round, 100 + thread * 10 + round];
        Change::Upsert(ids.map(|id| row(id, round * 4 + thread, thread)).to_vec())
    };
    let work = |thread| (0..4).map(|round| write(&change(thread, round)).inserted).sum::<u64>();
    let inserted: u64 = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|thread| scope.spawn(move || work(thread))).map(|it| it.join().unwrap()).iter().sum()
    });
    let model = (0..16).fold(Model::default(), |model, index| model.after(&change(index / 4, index % 4)));
    fixture.assert_matches(&model);
    assert_eq!(inserted, model.rows().len() as u64);
    assert!(fixture.table.info().unwrap().pending.is_empty());
}

#[test]
fn writers_on_a_local_disk_take_turns_and_all_succeed() {
    for kind in Kind::oldest_and_newest() {
        let fixture = Fixture::on_disk(kind.options());
        race(&fixture, |change| fixture.apply(change));
    }
}

#[test]
fn writers_on_an_object_store_lose_nothing_if_they_retry_after_a_conflict() {
    for kind in Kind::oldest_and_newest() {
        let fixture = Fixture::in_memory(kind.options());
        let is_conflict = |outcome: &Result<_>| outcome.as_ref().is_err_and(|it| it.kind() == ErrorKind::Conflict);
        race(&fixture, |change| {
            std::iter::repeat_with(|| fixture.try_apply(change)).find(|it| !is_conflict(it)).unwrap().unwrap()
        });
    }
}

/// Upserts `ours`, while `theirs` commits after this write has taken its snapshot.
fn overtaken(fixture: &Fixture, ours: Row, theirs: &Change) -> Result<WriteSummary> {
    let input = std::iter::once_with(|| {
        fixture.apply(theirs);
        Ok(batch(&[ours]))
    });
    fixture.table.write(vec![Box::new(RecordBatchIterator::new(input, batch(&[]).schema()))], &fixture.options)
}

#[test]
fn an_overtaken_write_conflicts_exactly_when_the_other_touched_what_it_relies_on() {
    let cases = [
        (row(1, 5, 1), Change::Upsert(vec![row(2, 5, 2)]), true),
        (row(9, 5, 1).within("c"), Change::Upsert(vec![row(9, 6, 2).within("c")]), true),
        (row(1, 5, 1), Change::DeletePartition(vec![row(0, 0, 0)]), true),
        (row(1, 5, 1), Change::Upsert(vec![row(3, 5, 2).within("b")]), false),
    ];
    for kind in Kind::oldest_and_newest() {
        for (ours, theirs, conflicts) in &cases {
            let (fixture, mut model) = (Fixture::in_memory(kind.options()), Model::default());
            fixture.step(&mut model, &Change::Upsert(vec![row(1, 1, 0), row(2, 1, 0), row(3, 1, 0).within("b")]));
            let (outcome, ours) = (overtaken(&fixture, *ours, theirs), Change::Upsert(vec![*ours]));
            model.apply(theirs);
            if *conflicts {
                assert_fails(outcome, ErrorKind::Conflict, &["nothing was committed"]);
                fixture.assert_matches(&model);
                fixture.apply(&ours);
            }
            fixture.assert_matches(&model.after(&ours));
        }
    }
}

#[test]
fn the_lock_of_another_program_is_never_broken() {
    for path in [".hoodie/lock", ".hoodie/.aux/lock"] {
        let fixture = Fixture::on_disk(Kind::COW.options()).setting(&[("hoodie.write.lock.wait_time_ms", "0")]);
        fixture.upsert([row(1, 1, 0)]);
        fixture.storage.put(path, b"a Spark job").unwrap();
        let before = fixture.files();
        assert_fails(fixture.try_write(batch(&[row(1, 2, 0)])), ErrorKind::Conflict, &[path]);
        assert!(fixture.files() == before);
        fixture.storage.delete(path).unwrap();
        assert_eq!(fixture.upsert([row(1, 2, 0)]).updated, 1);
    }
}

/// A clock that is ahead of the storage's.
#[derive(Debug)]
struct Ahead(Duration);

impl Environment for Ahead {
    fn now(&self) -> SystemTime {
        SystemTime::now() + self.0
    }

    fn new_uuid(&self) -> String {
        SystemEnvironment.new_uuid()
    }
}

/// A table with a write that Java has begun, and that write's time.
fn with_foreign_write(kind: Kind) -> (Fixture, InstantTime) {
    let fixture = Fixture::on_disk(kind.options());
    let last = fixture.upsert([row(1, 1, 0)]).through;
    let time = InstantTime::after(Some(&last), SystemTime::now(), TimelineZone::Utc).unwrap();
    let action = if kind.has_logs() { "deltacommit" } else { "commit" };
    fixture.storage.put(&format!("{}/{time}.{action}.requested", kind.timeline_dir()), b"").unwrap();
    (fixture, time)
}

/// How many writes are still pending after one made so many minutes from now.
fn pending_after_write(fixture: &Fixture, minutes: u64) -> usize {
    let table = fixture.table.clone().with_environment(Arc::new(Ahead(Duration::from_secs(minutes * 60))));
    // A write with nothing to do keeps no heartbeat of its own, which this clock would find stale.
    table.write_batch(batch(&[]), &fixture.options).unwrap();
    table.info().unwrap().pending.len()
}

#[test]
fn a_foreign_write_is_left_alone_until_its_heartbeat_lapses() {
    for kind in Kind::oldest_and_newest() {
        let (fixture, time) = with_foreign_write(kind);
        let fixture = fixture.setting(&[("hoodie.cleaner.policy.failed.writes", "EAGER")]);
        fixture.storage.touch(&format!(".hoodie/.heartbeat/{time}")).unwrap();
        assert!(fixture.upsert([row(2, 1, 0)]).notes.concat().contains(&format!("{time} is unfinished")));
        assert_eq!([0, 3].map(|minutes| pending_after_write(&fixture, minutes)), [1, 0]);
    }
}

#[test]
fn a_foreign_write_with_no_heartbeat_is_left_alone_for_an_hour() {
    for kind in Kind::oldest_and_newest() {
        let (fixture, _) = with_foreign_write(kind);
        assert_eq!([0, 30, 61].map(|minutes| pending_after_write(&fixture, minutes)), [1, 1, 0]);
    }
}

#[test]
fn only_an_unfinished_write_is_rolled_back_on_request() {
    let (fixture, time) = with_foreign_write(Kind::MOR);
    let completed = fixture.upsert([row(2, 1, 0)]).instant.unwrap();
    assert_fails(fixture.table.roll_back(&completed), ErrorKind::InvalidInput, &["not an unfinished write"]);
    fixture.table.roll_back(&time).unwrap();
    assert!(fixture.table.info().unwrap().pending.is_empty());
    assert_eq!(fixture.rows(), [row(1, 1, 0), row(2, 1, 0)]);
}
