//! A timeline and a listing in, file slices out.

use hudi_fs_layout::{Bound, DataFile, PartitionPath, View};
use hudi_timeline::TableVersion::{self, V6, V9};
use hudi_timeline::{InstantTime, Timeline};
use insta::assert_snapshot;

fn time(digits: &str) -> InstantTime {
    digits.parse().unwrap()
}

fn view(version: TableVersion, instants: &str, bound: Bound) -> View {
    View::new(version, Timeline::from_file_names(instants.split(' ')), bound)
}

/// Each slice as its base instant and its files.
fn slices(view: &View, listing: &str) -> String {
    let files: Vec<_> = listing.split(' ').filter_map(|name| DataFile::recognize(name, 1)).collect();
    let lines = view.slices(&PartitionPath::default(), &files).into_iter().map(|slice| {
        let names: Vec<_> = slice.files().map(|file| slice.path_of(file)).collect();
        let plan = slice.pending_compaction.map(|time| format!(" (compaction {time})")).unwrap_or_default();
        format!("{}: {}{plan}", slice.base_instant, names.join(" "))
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn each_group_has_its_newest_committed_base_file() {
    let view = view(V6, "10.commit 20.commit 30.inflight", Bound::Latest);
    let listing = "b_0_10.parquet a_0_30.parquet a_0_20.parquet a_0_10.parquet c_0_30.parquet b_0_25.parquet notes";
    assert_snapshot!(slices(&view, listing), @r"
    20: a_0_20.parquet
    10: b_0_10.parquet
    ");
}

#[test]
fn a_file_older_than_the_active_timeline_is_committed() {
    assert_snapshot!(slices(&view(V6, "20.commit", Bound::Latest), "a_0_05.parquet"), @"05: a_0_05.parquet");
}

#[test]
fn a_group_is_hidden_only_once_its_replacement_is_visible() {
    let at = |bound| {
        let mut view = view(V9, "10_11.commit 20_21.replacecommit", bound);
        view.add_replaced(&time("20"), "", "a");
        slices(&view, "a_0_10.parquet b_0_20.parquet")
    };
    assert_snapshot!(at(Bound::Latest), @"20: b_0_20.parquet");
    assert_snapshot!(at(Bound::Requested(time("19"))), @"10: a_0_10.parquet");
}

#[test]
fn logs_are_in_the_order_of_their_versions_as_numbers() {
    let listing = ".a_10.log.10_0-0-0 .a_10.log.2_1-0-0 .a_10.log.2_0-0-0 .a_10.log.3_0-0-0.cdc";
    let view = view(V6, "10.deltacommit", Bound::Latest);
    assert_snapshot!(slices(&view, listing), @"10: .a_10.log.2_0-0-0 .a_10.log.2_1-0-0 .a_10.log.10_0-0-0");
}

#[test]
fn a_pending_compaction_joins_two_slices_and_a_completed_one_drops_the_first() {
    let listing = "a_0_10.parquet .a_10.log.1 a_0_30.parquet .a_30.log.1";
    let mut pending = view(V6, "10.deltacommit 20.deltacommit 30.compaction.inflight 40.deltacommit", Bound::Latest);
    pending.add_pending_compaction(&time("30"), "", "a");
    assert_snapshot!(slices(&pending, listing), @"10: a_0_10.parquet .a_10.log.1 .a_30.log.1 (compaction 30)");

    let completed = |bound| view(V6, "10.deltacommit 20.deltacommit 30.commit 40.deltacommit", bound);
    assert_snapshot!(slices(&completed(Bound::Latest), listing), @"30: a_0_30.parquet .a_30.log.1");
    assert_snapshot!(slices(&completed(Bound::Requested(time("20"))), listing), @"10: a_0_10.parquet .a_10.log.1");
}

#[test]
fn a_log_joins_the_slice_in_which_its_commit_completed() {
    let instants = "10_11.deltacommit 15_16.deltacommit 20_35.deltacommit 30_31.commit 40.deltacommit.inflight";
    let listing = "a_0_10.parquet .a_15.log.1 .a_20.log.1 a_0_30.parquet .a_40.log.1";
    let at = |bound| slices(&view(V9, instants, bound), listing);
    assert_snapshot!(at(Bound::Latest), @"30: a_0_30.parquet .a_20.log.1");
    assert_snapshot!(at(Bound::Completed(time("32"))), @"30: a_0_30.parquet");
    assert_snapshot!(at(Bound::Requested(time("25"))), @"10: a_0_10.parquet .a_15.log.1");
}

#[test]
fn an_archived_commit_places_its_log_by_its_completion_time() {
    let (mut view, listing) = (view(V9, "30_31.commit", Bound::Latest), ".a_20.log.1 a_0_30.parquet");
    assert_snapshot!(slices(&view, listing), @"30: a_0_30.parquet");
    view.add_archived(time("20"), time("35"));
    assert_snapshot!(slices(&view, listing), @"30: a_0_30.parquet .a_20.log.1");
}
