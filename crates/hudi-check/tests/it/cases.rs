//! The tables of the conformance suite, which Java wrote.

use std::fs;

use hudi_check::Severity::{Note, Violation};
use hudi_check::{Depth, Severity, check};
use hudi_error::ErrorKind;
use hudi_exec::Resources;

use crate::support::{case, checked, project};

#[test]
fn every_valid_table_passes() {
    let names = fs::read_dir(project("conformance/cases/valid")).unwrap().map(|it| it.unwrap().file_name());
    let names: Vec<_> = names.map(|name| format!("valid/{}", name.display())).collect();
    assert!(names.len() >= 60);
    for name in names {
        let report = checked(&case(&name), Depth::Data);
        assert!(report.passed(), "{name}: {report:#?}");
    }
}

#[test]
fn every_rule_that_can_be_cited_is_in_the_specification() {
    let chapters = fs::read_dir(project("spec")).unwrap().map(|it| it.unwrap().path()).filter(|path| path.is_file());
    let spec: String = chapters.map(|path| fs::read_to_string(path).unwrap()).collect();
    let cited = hudi_check::rules();
    for rule in &cited {
        assert!(spec.contains(&format!("\n**{rule}** (")), "{rule} is not a rule");
    }
    for line in spec.lines().filter(|line| line.starts_with("**") && line.contains("** (MUST; table;")) {
        assert!(cited.contains(&line.split("**").nth(1).unwrap()), "nothing checks {line}");
    }
}

/// A damaged case, the worst severity in it, the rule of every finding of that severity, and part of their file.
type Expected = (&'static str, Severity, &'static str, &'static str);

const IN_STRUCTURE: &[Expected] = &[
    ("v6-cow-properties-emptied", Violation, "PROP-8", "hoodie.properties"),
    ("v9-cow-no-properties", Violation, "PROP-8", "hoodie.properties"),
    ("v9-cow-no-table-version", Violation, "PROP-8", "hoodie.properties"),
    ("v9-mor-properties-cut-short", Violation, "PROP-8", "hoodie.properties"),
    ("v9-mor-empty-properties-with-backup", Violation, "PROP-8", "hoodie.properties"),
    ("v9-cow-wrong-checksum", Violation, "PROP-9", "hoodie.properties"),
    ("v6-cow-no-checksum", Violation, "PROP-9", "hoodie.properties"),
    ("v6-cow-only-backup-properties", Note, "PROP-2", "hoodie.properties"),
    ("v9-cow-unknown-table-format", Note, "PROP-7", "hoodie.properties"),
    ("v6-cow-commit-halved", Violation, "TIME-9", ".commit"),
    ("v9-mor-commit-halved", Violation, "TIME-9", ".deltacommit"),
    ("v9-mor-replace-commit-emptied", Violation, "TIME-9", ".replacecommit"),
    ("v9-mor-compaction-plan-emptied", Violation, "TIME-10", ".compaction.requested"),
    ("v6-mor-rollback-plan-halved", Violation, "TIME-10", ".rollback.requested"),
    ("v9-cow-empty-clean-plan", Violation, "TIME-10", ".clean."),
    ("v6-cow-only-completed-files", Violation, "TIME-13", ".commit"),
    ("v6-cow-archive-halved", Violation, "QUERY-9", ".hoodie/archived/.commits_"),
    ("v9-mor-archive-file-emptied", Violation, "QUERY-9", "_0.parquet"),
    ("v9-mor-archive-manifest-halved", Violation, "QUERY-9", ".hoodie/timeline/history/manifest_"),
    ("v6-cow-archived-base-file-emptied", Violation, "QUERY-9", ".parquet"),
    ("v9-cow-base-file-removed", Violation, "COMMIT-2", ".parquet"),
    ("v8-cow-base-file-swapped", Violation, "COMMIT-2", ".parquet"),
    ("v9-cow-superseded-base-files-damaged", Note, "QUERY-11", ".parquet"),
    ("v6-mor-log-removed", Violation, "COMMIT-2", ".log."),
    ("v9-mor-log-cut-between-blocks", Violation, "COMMIT-2", ".log."),
    ("v6-mor-completed-file-removed", Violation, "COMMIT-8", ".log."),
    ("v8-cow-completed-file-removed", Violation, "COMMIT-8", ".parquet"),
    ("v9-cow-base-file-of-no-instant", Violation, "COMMIT-9", ".parquet"),
    ("v9-mor-partition-metadata-removed", Violation, "LAYOUT-2", "/.hoodie_partition_metadata"),
    ("v9-cow-losing-attempts", Violation, "LAYOUT-14", ".parquet"),
    ("v9-cow-footer-length-too-large", Violation, "BASE-3", ".parquet"),
    ("v6-mor-block-sizes-disagree", Violation, "QUERY-10", ".log."),
    ("v9-mor-magic-overwritten", Violation, "QUERY-10", ".log."),
    ("v6-mor-torn-tail", Note, "LOG-2", ".log."),
    ("v9-mor-header-count-too-large", Violation, "LOG-3", ".log."),
    ("v9-mor-unknown-block-type", Violation, "LOG-4", ".log."),
    ("v9-mor-unknown-format-version", Violation, "LOG-4", ".log."),
    ("v6-mor-no-schema-header", Violation, "LOG-15", ".log."),
    ("v9-mor-pending-files-halved", Note, "TIME-5", ".inflight"),
];

const IN_DATA: &[Expected] = &[
    ("v6-cow-pages-overwritten", Violation, "BASE-3", ".parquet"),
    ("v6-cow-string-read-as-boolean", Violation, "SCHEMA-5", ".parquet"),
    ("v9-mor-record-is-garbage", Violation, "LOG-3", ".log."),
    ("v8-mor-parquet-block-is-garbage", Violation, "LOG-3", ".log."),
    ("v9-mor-delete-count-too-large", Violation, "LOG-3", ".log."),
    ("v8-mor-unknown-content-version", Violation, "LOG-4", ".log."),
    ("v6-mor-delete-block-of-version-2", Note, "LOG-8", ".log."),
    ("v6-mor-custom-payload", Note, "MERGE-3", "hoodie.properties"),
    ("v6-mor-pending-block-is-garbage", Note, "TIME-5", ".inflight"),
];

fn require(&(name, severity, rule, file): &Expected, depth: Depth) {
    let report = checked(&case(&format!("invalid/{name}")), depth);
    assert_eq!(report.findings.first().map(|it| it.severity), Some(severity), "{name}: {report:#?}");
    for finding in report.findings.iter().filter(|it| it.severity == severity) {
        assert!(finding.rule == rule && finding.file.contains(file), "{name}: {finding:#?}");
        assert!(!finding.file.starts_with('/'), "{name}: {finding:#?}");
    }
}

#[test]
fn damaged_structure_is_found_at_either_depth() {
    for expected in IN_STRUCTURE {
        require(expected, Depth::Structure);
        require(expected, Depth::Data);
    }
}

#[test]
fn damaged_data_is_found_by_reading_it() {
    IN_DATA.iter().for_each(|expected| require(expected, Depth::Data));
}

#[test]
fn no_table_and_an_unknown_version_are_errors() {
    let kind = |name| check(case(name), Depth::Structure, &Resources::default()).unwrap_err().kind();
    assert_eq!(kind("invalid/v9-cow-unknown-table-version"), ErrorKind::Unsupported);
    assert_eq!(kind("no-such-case"), ErrorKind::NotFound);
}
