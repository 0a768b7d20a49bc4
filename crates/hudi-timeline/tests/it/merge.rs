use hudi_error::{ErrorKind, Result};
use hudi_timeline::MergeMode::{CommitTime, EventTime};
use hudi_timeline::{MergeConfig, PartialMode, Properties, TableConfig, TableVersion, keys};

const LATEST: &str = "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload";

fn ordered_table(version: &str) -> Properties {
    let text = format!("hoodie.table.name=t\nhoodie.table.version={version}\nhoodie.table.precombine.field=ts");
    Properties::parse(text.as_bytes()).unwrap()
}

fn infer(version: &str, settings: &[(&str, &str)]) -> Result<MergeConfig> {
    let mut properties = ordered_table(version);
    settings.iter().for_each(|(key, value)| properties.set(*key, *value));
    TableConfig::new(properties)?.merge()
}

fn of_golden(case: &str) -> MergeConfig {
    TableConfig::parse(&crate::golden(case, ".hoodie", "hoodie.properties")[0]).unwrap().merge().unwrap()
}

#[test]
fn javas_tables_have_the_mode_that_they_were_made_with() {
    for version in [6, 8, 9] {
        assert_eq!(of_golden(&format!("v{version}-mor-commit-time")).mode(), CommitTime, "{version}");
        assert_eq!(of_golden(&format!("v{version}-mor-event-time")).mode(), EventTime, "{version}");
    }
    assert_eq!(of_golden("v9-mor-no-ordering-field").mode(), CommitTime);
    assert_eq!(of_golden("v9-mor-order-by-two-fields").ordering_fields.len(), 2);
}

#[test]
fn a_payload_class_and_its_version_9_properties_mean_the_same() {
    for version in [6, 9] {
        let rule = |name: &str| of_golden(&format!("v{version}-mor-{name}"));
        assert_eq!(rule("dms-payload").delete_marker, Some(("Op".into(), "D".into())));
        assert_eq!(rule("partial-update-payload").partial, Some(PartialMode::IgnoreDefaults));
        let postgres = rule("debezium-postgres");
        assert_eq!(postgres.ordering_fields, ["_event_lsn"]);
        assert_eq!(postgres.partial, Some(PartialMode::FillUnavailable("__debezium_unavailable_value".into())));
    }
}

#[test]
fn the_mode_overrules_the_payload_class_only_from_version_8() {
    let settings = [(keys::MERGE_MODE, "EVENT_TIME_ORDERING"), (keys::PAYLOAD_CLASS, LATEST)];
    let modes = ["5", "6", "8", "9"].map(|version| infer(version, &settings).unwrap().mode());
    assert_eq!(modes, [CommitTime, CommitTime, EventTime, EventTime]);
}

#[test]
fn a_stored_mode_is_inferred_again() {
    for version in [TableVersion::V6, TableVersion::V8, TableVersion::V9] {
        for mode in [CommitTime, EventTime] {
            let mut properties = ordered_table(&version.to_string());
            mode.store(version, &mut properties);
            assert_eq!(TableConfig::new(properties).unwrap().merge().unwrap().mode(), mode, "{version}");
        }
    }
}

#[test]
fn a_rule_that_needs_java_is_named() {
    for key in [keys::PAYLOAD_CLASS, keys::MERGE_STRATEGY, keys::MERGE_MODE, keys::PARTIAL_UPDATE_MODE] {
        let error = infer("9", &[(key, "com.example.Mine")]).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("com.example.Mine"), "{error}");
    }
}
