//! Incremental pulls that resume where the last one stopped.

use std::time::SystemTime;

use hudi_table::{Checkpoint, ErrorKind, InstantTime, Query, TableVersion};
use hudi_timeline::{Instant, TimelineZone};

use crate::support::{Fixture, Kind, assert_fails, lines, row};

/// The ids that are new since the checkpoint, which then moves.
fn pull(fixture: &Fixture, checkpoint: &Checkpoint) -> Vec<String> {
    let since = checkpoint.load().unwrap().unwrap_or_else(InstantTime::beginning);
    let mut rows = fixture.table.read(&Query::default().since(since).resumable().columns(["id"])).unwrap();
    let batches: Vec<_> = rows.by_ref().map(Result::unwrap).collect();
    checkpoint.save(rows.through()).unwrap();
    lines(&batches)
}

/// T6
#[test]
fn a_write_that_finishes_after_a_later_one_is_pulled_exactly_once() {
    for kind in Kind::all() {
        let (fixture, folder) = (Fixture::in_memory(kind.options()), tempfile::tempdir().unwrap());
        let checkpoint = Checkpoint::new(folder.path().join("checkpoint"));
        let [_, slow, last] =
            [(1, "a"), (2, "b"), (3, "c")].map(|(id, part)| fixture.upsert([row(id, 1, 0).within(part)]));
        let names = fixture.storage.list(kind.timeline_dir()).unwrap().into_iter().map(|entry| entry.name);
        let is_slow = |it: Instant| it.is_completed() && Some(it.requested()) == slow.instant.as_ref();
        let name = names.into_iter().find(|name| name.parse().is_ok_and(is_slow)).unwrap();
        let path = format!("{}/{name}", kind.timeline_dir());
        let content = fixture.storage.read(&path).unwrap();

        fixture.storage.delete(&path).unwrap();
        let early = pull(&fixture, &checkpoint);
        let finished = InstantTime::after(Some(&last.through), SystemTime::now(), TimelineZone::Utc).unwrap();
        fixture.storage.put(&path.replace(&format!("_{}", slow.through), &format!("_{finished}")), &content).unwrap();
        let pulls = [early, pull(&fixture, &checkpoint), pull(&fixture, &checkpoint)].map(|ids| ids.join(" "));
        assert_eq!(pulls, if kind.version == TableVersion::V6 { ["1", "2 3", ""] } else { ["1 3", "2", ""] });
    }
}

#[test]
fn a_checkpoint_that_is_damaged_or_has_no_folder_is_an_error_and_not_a_fresh_start() {
    let folder = tempfile::tempdir().unwrap();
    let load = |name| Checkpoint::new(folder.path().join(name)).load();
    for content in ["", "yesterday"] {
        std::fs::write(folder.path().join("damaged"), content).unwrap();
        assert_fails(load("damaged"), ErrorKind::InvalidInput, &["damaged"]);
    }
    assert_fails(load("absent/checkpoint"), ErrorKind::Storage, &["absent"]);
}
