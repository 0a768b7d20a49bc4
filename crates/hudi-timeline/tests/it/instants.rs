use hudi_timeline::{Action, Instant, InstantTime, State, Timeline};
use proptest::prelude::*;

const ACTION: &str = "commit|deltacommit|replacecommit|compaction|logcompaction|clustering|clean|rollback|savepoint|restore|indexing|schemacommit";

fn time(digits: &str) -> InstantTime {
    digits.parse().unwrap()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn each_state_parses_from_its_name(requested in "[0-9]{1,20}", completed in "[0-9]{17}", action in ACTION) {
        let new = Instant::new(time(&requested), action.parse().unwrap());
        prop_assert_eq!(new.action().as_str(), action);
        for instant in [new.as_inflight(), new.as_completed(None), new.as_completed(Some(time(&completed))), new] {
            prop_assert_eq!(instant.to_string().parse::<Instant>().unwrap(), instant);
        }
    }
}

#[test]
fn names_are_spelled_as_java_spells_them() {
    let (commit, compaction) = (Instant::new(time("10"), Action::Commit), Instant::new(time("10"), Action::Compaction));
    assert_eq!(commit.as_inflight().to_string(), "10.inflight");
    assert_eq!(compaction.to_string(), "10.compaction.requested");
    assert_eq!(compaction.as_inflight().to_string(), "10.compaction.inflight");
    assert_eq!(compaction.as_completed(Some(time("11"))).to_string(), "10_11.commit");
}

#[test]
fn other_files_are_not_instants() {
    for name in ["hoodie.properties", ".10.commit.crc", "10.commit.tmp", "10", "10_.commit", "10_11.commit.requested"] {
        assert!(name.parse::<Instant>().is_err(), "{name}");
    }
}

#[test]
fn an_action_is_in_its_furthest_state_although_its_name_changes() {
    let names = ["20.deltacommit.inflight", "10_30.commit", "10.compaction.requested", "20.deltacommit.requested"];
    let timeline = Timeline::from_file_names(names);
    let states: Vec<_> = timeline.instants().iter().map(|it| (it.action(), it.state())).collect();
    assert_eq!(states, [(Action::Commit, State::Completed), (Action::DeltaCommit, State::Inflight)]);
    assert_eq!(timeline.latest_time(), Some(&time("30")));
}

#[test]
fn a_time_before_the_active_timeline_is_committed_unless_it_is_pending() {
    let timeline = Timeline::from_file_names(["10.commit", "10.savepoint", "20.inflight", "40.commit", "60.commit"]);
    let committed = ["05", "10", "20", "30", "40", "50", "70"].map(|digits| timeline.is_committed(&time(digits)));
    assert_eq!(committed, [true, true, false, true, true, false, false]);
    assert!(!Timeline::default().is_committed(&time("10")));
}
