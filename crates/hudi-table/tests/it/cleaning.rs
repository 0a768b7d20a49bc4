//! What cleaning and archiving take, and what they must leave.

use hudi_table::{InstantTime, Query, Stages, TableVersion};
use hudi_timeline::{CleanPlan, TimelineZone};

use crate::support::{
    Change, Fixture, KEEP_ONE_COMMIT, KEEP_ONE_VERSION, Kind, Model, NO_SERVICES, SHORT_TIMELINE, before_call, dry_run,
    read_rows, row, service,
};

/// A table with six versions of one file group, and the times of their commits.
fn six_versions(kind: Kind) -> (Fixture, Vec<InstantTime>) {
    let fixture = Fixture::on_disk(kind.options()).setting(&[NO_SERVICES]);
    let times = (0..6).map(|round| fixture.upsert([row(1, round, round)]).instant.unwrap()).collect();
    (fixture, times)
}

#[test]
fn each_policy_keeps_what_it_says() {
    let hours = |hours| ("hoodie.cleaner.hours.retained", hours);
    let cases = [
        (("hoodie.clean.commits.retained", "2"), 3),
        (("hoodie.cleaner.commits.retained", "6"), 6),
        (("hoodie.cleaner.fileversions.retained", "4"), 4),
        (hours("1"), 6),
    ];
    for kind in Kind::all().filter(|kind| !kind.has_logs()) {
        for (setting, kept) in cases.into_iter().chain([(hours("0"), 2)]) {
            let (fixture, times) = six_versions(kind);
            let (before, dead) = (fixture.files(), fixture.data_files());
            std::thread::sleep(std::time::Duration::from_millis(20));
            let foreseen = fixture.table.clean(&dry_run(&[setting])).unwrap();
            assert!(fixture.files() == before);
            fixture.table.clean(&service(&[setting])).unwrap();
            let foreseen: std::collections::BTreeSet<_> = foreseen.into_iter().flat_map(|it| it.files).collect();
            assert_eq!((&dead - &fixture.data_files(), fixture.data_files().len()), (foreseen, kept), "{setting:?}");
            for (round, time) in (0..).zip(times) {
                let rows = read_rows(&fixture.table, &Query::default().as_of(time)).ok();
                assert_eq!(rows, (round >= 6 - kept as i64).then(|| vec![row(1, round, round)]));
            }
        }
    }
}

#[test]
fn a_replace_commit_stays_active_until_the_files_that_it_replaced_are_gone() {
    for (kind, clusters) in Kind::oldest_and_newest().flat_map(|kind| [(kind, true), (kind, false)]) {
        let settings = [("hoodie.clean.automatic", "false"), ("hoodie.compact.inline", "false"), SHORT_TIMELINE];
        let (fixture, mut model) = (Fixture::in_memory(kind.options()).setting(&settings), Model::default());
        for id in [1, 3, 5] {
            fixture.step(&mut model, &Change::BulkInsert(vec![row(id, 1, 0), row(id + 1, 1, 0)]));
        }
        if clusters {
            fixture.table.cluster(&service(&[])).unwrap();
        } else {
            fixture.step(&mut model, &Change::Overwrite((1..=6).map(|id| row(id, 2, 0)).collect()));
        }
        (0..40).for_each(|round| drop(fixture.step(&mut model, &Change::Upsert(vec![row(9, round, 0).within("b")]))));
        assert_eq!(fixture.table.timeline().unwrap()[0].action, "replacecommit");
        assert!(fixture.table.info().unwrap().blockers[0].remedy.starts_with("hudi clean "));
        fixture.table.clean(&service(&[])).unwrap();
        fixture.table.archive(&service(&[])).unwrap();
        assert_eq!(fixture.table.info().unwrap().commits, 2);
        fixture.assert_matches(&model);
    }
}

/// Only a writer that takes no notice of compactions makes such a log, so the commit's file is renamed here.
#[test]
fn a_log_that_completed_after_a_compaction_survives_cleaning_and_archiving() {
    for version in [TableVersion::V8, TableVersion::V9] {
        let fixture = Fixture::in_memory(Kind { version, ..Kind::MOR }.options()).setting(&[NO_SERVICES]);
        (0..2).for_each(|round| drop(fixture.upsert([row(1, round, 0)])));
        let slow = fixture.upsert([row(1, 5, 5)]);
        let (start, files) = (slow.instant.unwrap(), fixture.files());
        let path = format!(".hoodie/timeline/{start}_{}.deltacommit", slow.through);
        fixture.storage.delete(&path).unwrap();
        let heartbeat = format!(".hoodie/.heartbeat/{start}");
        fixture.storage.put(&heartbeat, b"").unwrap();
        fixture.table.compact(&service(&[])).unwrap();
        assert_eq!(fixture.rows(), [row(1, 1, 0)]);
        let compacted = fixture.table.info().unwrap().latest;
        let end = InstantTime::after(compacted.as_ref(), std::time::SystemTime::now(), TimelineZone::Utc).unwrap();
        fixture.storage.put(&format!(".hoodie/timeline/{start}_{end}.deltacommit"), &files[&path]).unwrap();

        let unplanned = Fixture::in_memory(fixture.options.clone()).holding(&fixture.files());
        assert_eq!(fixture.table.compact(&Stages::PlanOnly.into()).unwrap().len(), 1);
        for fixture in [fixture, unplanned] {
            for round in 0..4 {
                fixture.upsert([row(2, round, 0).within("b")]);
                fixture.table.archive(&service(&[SHORT_TIMELINE])).unwrap();
                fixture.table.clean(&service(&[KEEP_ONE_VERSION])).unwrap();
                assert_eq!(fixture.rows()[0], row(1, 5, 5));
            }
            fixture.table.compact(&service(&[])).unwrap();
            assert_eq!((fixture.rows()[0], fixture.table.info().unwrap().log_files), (row(1, 5, 5), 0));
        }
    }
}

#[test]
fn a_copied_plan_deletes_nothing_outside_the_table_and_no_live_file() {
    let (original, times) = six_versions(Kind::COW);
    let copy = Fixture::on_disk(Kind::COW.options()).holding(&original.files());
    let (before, mut plan) = (original.files(), CleanPlan::default());
    let names = original.data_files().iter().map(|path| path["a/".len()..].to_owned()).collect::<Vec<_>>();
    let outside = format!("../../../../../../../..{}/a", original.storage.location().trim_start_matches("file:"));
    plan.files.extend([("a".to_owned(), names.clone()), (outside, names)]);
    plan.files.insert(".hoodie".to_owned(), vec!["hoodie.properties".to_owned()]);
    let path = format!(".hoodie/timeline/{}.clean.requested", times[5]);
    copy.storage.put(&path, &plan.encode(&original.storage.location()).unwrap()).unwrap();
    assert_eq!(copy.table.clean(&service(&[])).unwrap()[0].files.len(), 5);
    assert!(original.files() == before);
    assert_eq!((copy.rows(), copy.pending()), (vec![row(1, 5, 5)], vec![]));
}

#[test]
fn a_reader_or_a_delete_that_a_cleaner_overtakes_starts_again() {
    for kind in Kind::oldest_and_newest() {
        let overtaken = || {
            let fixture = Fixture::in_memory(kind.options()).setting(&[NO_SERVICES]);
            fixture.upsert([row(1, 1, 0).within("cold"), row(2, 1, 0).within("cold")]);
            (0..4).for_each(|round| drop(fixture.upsert([row(9, round, 0), row(9, round, 0).within("b")])));
            fixture.table.archive(&service(&[SHORT_TIMELINE])).unwrap();
            before_call(&fixture, ("list", "cold"), move |other| {
                other.upsert([row(2, 2, 2).within("cold")]);
                if kind.has_logs() {
                    other.table.compact(&service(&[])).unwrap();
                }
                other.upsert([row(9, 9, 0)]);
                other.table.clean(&service(&[KEEP_ONE_COMMIT])).unwrap();
            })
        };
        assert_eq!(overtaken().rows()[2..], [row(1, 1, 0).within("cold"), row(2, 2, 2).within("cold")]);
        let fixture = overtaken();
        assert_eq!(fixture.apply(&Change::DeleteKeys(vec![row(1, 0, 0).within("cold")])).deleted, 1);
    }
}
