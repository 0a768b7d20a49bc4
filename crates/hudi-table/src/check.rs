//! Testing a table against the rules of the format.

use hudi_check::{Depth, Report};
use hudi_error::Result;

use crate::Table;

impl Table {
    /// Tests the table against the rules in `spec/`, without changing it.
    ///
    /// Damage is a finding in the report, not an error, even if the table cannot be opened.
    pub fn check(&self, depth: Depth) -> Result<Report> {
        hudi_check::check(self.storage.clone(), depth, &self.resources)
    }
}
