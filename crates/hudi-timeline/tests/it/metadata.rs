use apache_avro::Reader;
use hudi_error::ErrorKind;
use hudi_timeline::{
    Action, CleanSummary, CommitMetadata, RollbackPlan, RollbackRequest, ServicePlan, TableVersion, WriteStat,
    encode_replace_request,
};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

use crate::golden;

const TEXT: &str = ".{0,6}";

prop_compose! {
    fn stat()(
        texts in [TEXT; 4],
        counts in any::<[i64; 7]>(),
        log in any::<(Option<i32>, Option<i64>)>(),
        slice in (option::of(TEXT), option::of(vec(TEXT, 0..3))),
    ) -> WriteStat {
        let mut it = WriteStat::default();
        [it.file_id, it.path, it.prev_commit, it.partition_path] = texts;
        [it.num_writes, it.num_deletes, it.num_update_writes, it.num_inserts, ..] = counts;
        [.., it.total_write_bytes, it.total_write_errors, it.file_size_in_bytes] = counts;
        ((it.log_version, it.log_offset), (it.base_file, it.log_files)) = (log, slice);
        it
    }
}

prop_compose! {
    fn commit()(
        files in (btree_map(TEXT, vec(stat(), 0..3), 0..3), btree_map(TEXT, vec(TEXT, 0..3), 0..2)),
        rest in (any::<bool>(), btree_map(TEXT, TEXT, 0..3), option::of(TEXT)),
    ) -> CommitMetadata {
        let mut it = CommitMetadata::default();
        (it.partition_to_write_stats, it.partition_to_replace_file_ids) = files;
        (it.compacted, it.extra_metadata, it.operation_type) = rest;
        it
    }
}

prop_compose! {
    fn request()(texts in [TEXT; 3], files in (vec(TEXT, 0..3), btree_map(TEXT, any::<i64>(), 0..3))) -> RollbackRequest {
        let mut it = RollbackRequest::default();
        [it.partition_path, it.file_id, it.latest_base_instant] = texts;
        (it.files_to_be_deleted, it.log_blocks_to_be_deleted) = files;
        it
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_commit_survives_as_json_and_as_avro(commit in commit()) {
        let action = if commit.partition_to_replace_file_ids.is_empty() { Action::Commit } else { Action::ReplaceCommit };
        for (version, start) in [(TableVersion::V6, b'{'), (TableVersion::V9, b'O')] {
            let bytes = commit.encode(action, version).unwrap();
            prop_assert_eq!(bytes[0], start);
            prop_assert_eq!(&CommitMetadata::decode(&bytes).unwrap(), &commit);
        }
    }

    #[test]
    fn a_rollback_plan_survives_and_its_result_counts_the_files(requests in vec(request(), 0..3)) {
        let plan = RollbackPlan { target: "10".parse().unwrap(), action: Action::DeltaCommit, requests };
        prop_assert_eq!(&RollbackPlan::decode(&plan.encode().unwrap()).unwrap(), &plan);

        let bytes = plan.encode_result(&"20".parse().unwrap(), &[]).unwrap();
        let result = serde_json::Value::try_from(Reader::new(&bytes[..]).unwrap().next().unwrap().unwrap()).unwrap();
        let files: usize = plan.requests.iter().map(|it| it.files_to_be_deleted.len()).sum();
        prop_assert!(result["totalFilesDeleted"] == files && result["commitsRollback"][0] == "10");
    }
}

#[test]
fn javas_avro_commits_decode_as_with_another_library() {
    for bytes in golden("v9-mor-basic", ".hoodie/timeline", "_") {
        let json = serde_json::Value::try_from(Reader::new(&bytes[..]).unwrap().next().unwrap().unwrap()).unwrap();
        let commit = CommitMetadata::decode(&bytes).unwrap();
        assert!(commit.stats().count() > 0);
        assert_eq!(commit, CommitMetadata::decode(json.to_string().as_bytes()).unwrap());
    }
}

#[test]
fn a_commit_that_is_cut_anywhere_is_malformed() {
    for version in [TableVersion::V6, TableVersion::V9] {
        let bytes = CommitMetadata::default().encode(Action::Commit, version).unwrap();
        for length in 0..bytes.len() {
            assert_eq!(CommitMetadata::decode(&bytes[..length]).unwrap_err().kind(), ErrorKind::Malformed, "{length}");
        }
    }
}

#[test]
fn javas_plans_name_their_file_groups() {
    for (case, folder, name) in [
        ("v6-mor-compaction-planned", ".hoodie", ".compaction.requested"),
        ("v6-cow-clustering-planned", ".hoodie", ".replacecommit.requested"),
        ("v9-cow-clustering-planned", ".hoodie/timeline", ".clustering.requested"),
    ] {
        let groups = ServicePlan::decode(&golden(case, folder, name)[0]).unwrap().unwrap().groups;
        assert!(!groups.is_empty() && groups.iter().all(|group| group.file_id.len() == 38), "{case}: {groups:?}");
    }
    assert_eq!(ServicePlan::decode(&encode_replace_request("INSERT_OVERWRITE").unwrap()).unwrap(), None);
}

#[test]
fn javas_clean_names_the_oldest_commit_that_it_kept() {
    let cleans = golden("v9-cow-cleaned", ".hoodie/timeline", ".clean");
    let summary = CleanSummary::decode(cleans.last().unwrap()).unwrap();
    assert!(summary.earliest_retained.unwrap().wall_clock().is_some());
}
