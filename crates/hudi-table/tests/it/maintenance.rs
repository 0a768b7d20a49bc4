//! The services that follow a write by themselves.

use std::sync::Arc;
use std::time::SystemTime;

use hudi_table::storage::{Fault, FaultyStorage};
use hudi_table::{ErrorKind, InstantTime, JavaOptions, Query, Resources, Stages, TableVersion, WriteOptions};
use hudi_timeline::TimelineZone;

use crate::support::{
    Change, Fixture, KEEP_ONE_COMMIT, Kind, Model, NO_SERVICES, SHORT_TIMELINE, assert_fails, before_call, read_rows,
    row, service,
};

fn update(round: i64) -> Change {
    Change::Upsert(vec![row(1, round, round), row(2, round, round).within("b")])
}

fn count(fixture: &Fixture, action: &str) -> usize {
    fixture.table.timeline().unwrap().iter().filter(|instant| instant.action == action).count()
}

fn log_files(fixture: &Fixture) -> usize {
    fixture.table.info().unwrap().log_files
}

#[test]
fn with_no_options_the_files_stop_growing_and_ten_commits_stay_readable() {
    for kind in Kind::oldest_and_newest() {
        let (fixture, mut model, mut history) = (Fixture::in_memory(kind.options()), Model::default(), Vec::new());
        let mut files = Vec::new();
        for round in 0..90 {
            let change = Change::Upsert(vec![row(1, round, round), row(100 + round / 2, round, 0).within("b")]);
            model.apply(&change);
            history.push((fixture.apply(&change).instant.unwrap(), model.clone()));
            files.push(fixture.files().keys().filter(|path| !path.contains("/history/")).count());
        }
        fixture.assert_matches(&model);
        fixture.assert_sound();
        assert!(files[65..].iter().max().unwrap() <= &(files[..65].iter().max().unwrap() + 10), "{files:?}");
        assert!(fixture.table.info().unwrap().commits <= 30);
        let actions = [fixture.table.archived_timeline().unwrap(), fixture.table.timeline().unwrap()].concat();
        assert_eq!(actions.iter().filter(|it| it.operation.as_deref() == Some("UPSERT")).count(), 90);
        // Compactions count among the ten.
        for (time, model) in &history[82..] {
            assert_eq!(read_rows(&fixture.table, &Query::default().as_of(time.clone())).unwrap(), model.rows());
        }
        let too_old = read_rows(&fixture.table, &Query::default().as_of(history[3].0.clone()));
        assert!(too_old.unwrap_err().to_string().contains("the earliest readable time is"));
    }
}

#[test]
fn the_archive_merges_its_files_and_keeps_every_commit() {
    let fixture = Fixture::in_memory(Kind::COW.options()).setting(&[KEEP_ONE_COMMIT, SHORT_TIMELINE]);
    let times: Vec<_> = (0..50).map(|round| fixture.apply(&update(round)).instant.unwrap()).collect();
    let actions = [fixture.table.archived_timeline().unwrap(), fixture.table.timeline().unwrap()].concat();
    assert!(actions.iter().filter(|it| it.action == "commit").map(|it| &it.requested).eq(&times));
    let archive: Vec<_> = fixture.files().into_keys().filter(|path| path.contains("/history/")).collect();
    assert!(archive.len() < 15 && archive.iter().any(|path| path.ends_with("_1.parquet")), "{archive:?}");
}

#[test]
fn no_service_runs_unasked_on_a_table_that_another_program_created() {
    let fixture = Fixture::in_memory(Kind::MOR.options());
    fixture.apply(&update(0));
    let properties = String::from_utf8(fixture.files()[".hoodie/hoodie.properties"].clone()).unwrap();
    let unsigned: Vec<_> = properties.lines().filter(|line| !line.contains("created.by")).collect();
    fixture.storage.put(".hoodie/hoodie.properties", unsigned.join("\n").as_bytes()).unwrap();
    (1..35).for_each(|round| drop(fixture.apply(&update(round))));
    assert_eq!(fixture.table.timeline().unwrap().len(), 35);
    fixture.setting(&[("hoodie.compact.inline", "true")]).apply(&update(35));
    assert_eq!((count(&fixture, "commit"), count(&fixture, "clean"), log_files(&fixture)), (1, 0, 0));
}

#[test]
fn compaction_is_due_by_commits_by_time_or_by_log_size() {
    let by_time = ("hoodie.compact.inline.trigger.strategy", "TIME_ELAPSED");
    let cases: [(&[_], _); 6] = [
        (&[], [0, 2, 4, 6, 0, 2]),
        (&[("hoodie.compact.inline.max.delta.commits", "2")], [0, 0, 2, 0, 2, 0]),
        (&[by_time], [0, 2, 4, 6, 8, 10]),
        (&[by_time, ("hoodie.compact.inline.max.delta.seconds", "0")], [0; 6]),
        (&[("hoodie.compaction.logfile.size.threshold", "1")], [0; 6]),
        (&[("hoodie.compaction.logfile.size.threshold", "1000000")], [0, 2, 4, 6, 8, 10]),
    ];
    for (settings, expected) in cases {
        let fixture = Fixture::in_memory(Kind::MOR.options()).setting(settings);
        let logs = [0, 1, 2, 3, 4, 5].map(|round| (fixture.apply(&update(round)), log_files(&fixture)).1);
        assert_eq!(logs, expected, "{settings:?}");
    }
}

#[test]
fn a_write_can_plan_a_compaction_for_another_process_to_run() {
    let fixture = Fixture::in_memory(Kind::MOR.options()).setting(&[("hoodie.compact.schedule.inline", "true")]);
    (0..7).for_each(|round| drop(fixture.apply(&update(round))));
    assert_eq!(fixture.pending(), ["compaction"]);
    assert!(fixture.table.compact(&Stages::RunOnly.into()).unwrap()[0].completed);
    assert_eq!((log_files(&fixture), fixture.rows()), (4, Model::default().after(&update(6)).rows()));
}

#[test]
fn a_write_goes_on_while_a_compaction_runs_and_its_new_column_stays() {
    for kind in Kind::all().filter(|kind| kind.has_logs()) {
        let (fixture, mut model) = (Fixture::in_memory(kind.options()), Model::default());
        (0..2).for_each(|round| drop(fixture.step(&mut model, &update(round))));
        let meanwhile = Change::Upsert(vec![crate::support::Row { extra: Some(5), ..row(1, 9, 9) }]);
        model.apply(&meanwhile);
        let slow = before_call(&fixture, ("create", ""), move |other| drop(other.apply(&meanwhile)));
        assert!(slow.table.compact(&service(&[])).unwrap()[0].completed);
        fixture.assert_matches(&model);
        assert_eq!(log_files(&fixture), 1);
    }
}

#[test]
fn a_killed_compaction_is_redone_by_the_next_write_and_archiving_goes_on() {
    for kind in Kind::all().filter(|kind| kind.has_logs()) {
        let (start, mut model) = (Fixture::in_memory(kind.options()), Model::default());
        (0..2).for_each(|round| drop(start.step(&mut model, &update(round))));
        let killed_at = |at| {
            let fixture = Fixture::on_disk(kind.options()).holding(&start.files());
            let storage = Arc::new(FaultyStorage::new(fixture.storage.clone(), Fault::Crash, at));
            let victim = fixture.through(storage).using(Resources::default().with_threads(1));
            victim.table.compact(&service(&[])).unwrap_err();
            fixture
        };
        let fixture = (0..).map(killed_at).find(|it| it.data_files().len() == start.data_files().len() + 2).unwrap();
        fixture.assert_matches(&model);
        assert_eq!(fixture.table.info().unwrap().blockers[0].action, "compaction");
        fixture.step(&mut model, &update(2));
        assert_eq!((fixture.pending(), count(&fixture, "commit")), (vec![], 1));
        (3..63).for_each(|round| drop(fixture.apply(&update(round))));
        fixture.assert_matches(&model.after(&update(62)));
        assert!(fixture.table.info().unwrap().commits <= 30);
    }
}

#[test]
fn an_empty_or_cut_off_plan_changes_no_read_and_is_discarded() {
    for kind in Kind::oldest_and_newest() {
        let other = Fixture::in_memory(kind.options()).setting(&[NO_SERVICES]);
        (0..3).for_each(|round| drop(other.apply(&Change::Overwrite(vec![row(1, round, 0)]))));
        other.table.clean(&service(&[KEEP_ONE_COMMIT])).unwrap();
        let plan = other.files().into_iter().find(|(path, _)| path.ends_with(".clean.requested")).unwrap().1;
        let actions = ["clean", "rollback", "restore", "compaction"];
        for (action, content) in actions.into_iter().flat_map(|it| [(it, &plan[..0]), (it, &plan[..plan.len() / 2])]) {
            let (fixture, mut model) = (Fixture::in_memory(kind.options()), Model::default());
            let last = (0..3).map(|round| fixture.step(&mut model, &update(round)).through).last().unwrap();
            let time = InstantTime::after(Some(&last), SystemTime::now(), TimelineZone::Utc).unwrap();
            fixture.storage.put(&format!("{}/{time}.{action}.requested", kind.timeline_dir()), content).unwrap();
            fixture.assert_matches(&model);
            let notes = fixture.step(&mut model, &update(3)).notes.concat();
            assert!(notes.contains(&format!("discarded the {action} {time}")), "{notes}");
            fixture.table.clean(&service(&[KEEP_ONE_COMMIT])).unwrap();
            assert!(!fixture.table.archive(&service(&[NO_SERVICES, SHORT_TIMELINE])).unwrap().is_empty());
            fixture.assert_matches(&model);
        }
    }
}

#[test]
fn a_service_that_fails_after_a_commit_is_a_note() {
    let settings = [("hoodie.clustering.inline", "true"), ("hoodie.clustering.inline.max.commits", "1")];
    let kind = Kind { version: TableVersion::V8, ..Kind::COW };
    let fixture = Fixture::in_memory(kind.options()).setting(&settings);
    let fixture = fixture.setting(&[("hoodie.clustering.plan.strategy.sort.columns", "nowhere")]);
    let notes = fixture.step(&mut Model::default(), &update(0)).notes.concat();
    assert!(notes.contains("committed, but clustering") && notes.contains("nowhere"), "{notes}");
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    let mut options = WriteOptions::default();
    options.set("hoodie.keep.min.commits", "40").unwrap();
    assert_fails(options.set("hoodie.keep.max.commits", "30"), ErrorKind::InvalidInput, &["must be above"]);
    let zero = WriteOptions::default().set("hoodie.cleaner.commits.retained", "0");
    assert_fails(zero, ErrorKind::InvalidInput, &["hoodie.cleaner.commits.retained", "from 1"]);
    assert_fails(service(&[]).set("hoodie.table.name", "t"), ErrorKind::InvalidInput, &["not of services"]);
}
