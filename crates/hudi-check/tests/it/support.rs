//! Running a check, and comparing its findings.

use std::path::PathBuf;
use std::sync::Arc;

use hudi_check::{Depth, Report, Severity, check};
use hudi_exec::Resources;
use hudi_storage::Storage;

pub(crate) fn project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The table of a conformance case, such as `valid/v9-cow-basic`.
pub(crate) fn case(name: &str) -> Arc<dyn Storage> {
    hudi_storage::open(project(&format!("conformance/cases/{name}/table")).to_str().unwrap()).unwrap()
}

pub(crate) fn checked(storage: &Arc<dyn Storage>, depth: Depth) -> Report {
    check(storage.clone(), depth, &Resources::default()).unwrap()
}

/// Requires exactly these rules and files among the findings of one severity.
#[track_caller]
pub(crate) fn expect(report: &Report, severity: Severity, wanted: &[(&str, &str)]) {
    let found = report.findings.iter().filter(|it| it.severity == severity);
    assert_eq!(found.map(|it| (it.rule, it.file.as_str())).collect::<Vec<_>>(), wanted, "{report:#?}");
    assert_eq!(report.passed(), report.findings.iter().all(|it| it.severity == Severity::Note));
}
