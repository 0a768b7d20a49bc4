//! The result of a check.

use serde::Serialize;

/// Whether a finding fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The table breaks a rule.
    Violation,
    /// Something that the rules allow and that is worth knowing, or a part that could not be checked.
    Note,
}

/// One thing that a check found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it fails the check.
    pub severity: Severity,
    /// The id of the rule in the specification, such as `COMMIT-2`.
    pub rule: &'static str,
    /// The file, relative to the table.
    pub file: String,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub repair: &'static str,
}

/// The findings under one rule that a report counts but does not list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Omitted {
    /// Whether they fail the check.
    pub severity: Severity,
    /// The rule's id.
    pub rule: &'static str,
    /// How many there are.
    pub count: usize,
}

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The number of violations, listed or not.
    pub violations: usize,
    /// The number of notes, listed or not.
    pub notes: usize,
    /// The number of data files on storage.
    pub data_files: usize,
    /// Violations and then notes, by rule and file: up to [`LISTED`](Self::LISTED) of each under one rule.
    pub findings: Vec<Finding>,
    /// The rest.
    pub omitted: Vec<Omitted>,
}

impl Report {
    /// How many violations, and how many notes, are listed under one rule.
    pub const LISTED: usize = 20;

    /// Whether the table breaks no rule.
    pub fn passed(&self) -> bool {
        self.violations == 0
    }
}
