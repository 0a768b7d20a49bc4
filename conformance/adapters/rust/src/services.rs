//! The operations of a write request that run a table service.

use hudi_error::{Error, Result};
use hudi_table::{JavaOptions, ServiceOptions, Stages, Table};
use serde_json::Value;

use crate::{text, texts};

/// Those that an adapter has to announce.
pub(crate) const NAMES: [&str; 11] = [
    "plan_compaction",
    "run_compaction",
    "plan_clustering",
    "run_clustering",
    "clean",
    "archive",
    "savepoint",
    "delete_savepoint",
    "restore",
    "undo",
    "upgrade",
];

const SETTINGS: [(&str, &str); 4] = [
    ("keep_commits", "hoodie.clean.commits.retained"),
    ("keep_versions", "hoodie.clean.fileversions.retained"),
    ("keep_min", "hoodie.keep.min.commits"),
    ("keep_max", "hoodie.keep.max.commits"),
];

pub(crate) fn run(table: &Table, name: &str, operation: &Value) -> Result<()> {
    let mut options = ServiceOptions::from(match name.split_once('_') {
        Some(("plan", _)) => Stages::PlanOnly,
        Some(("run", _)) => Stages::RunOnly,
        _ => Stages::PlanAndRun,
    });
    options.all_partitions = true;
    options.set("hoodie.clean.automatic", "false")?;
    options.set("hoodie.compact.inline", "false")?;
    options.set("hoodie.clustering.plan.strategy.sort.columns", &texts(&operation["sort_by"])?.join(","))?;
    for (field, option) in SETTINGS {
        operation.get(field).iter().try_for_each(|number| options.set(option, &number.to_string()))?;
    }
    let instant = || text(&operation["instant"])?.parse();
    match name {
        "compact" | "plan_compaction" | "run_compaction" => table.compact(&options).map(drop),
        "plan_clustering" | "run_clustering" => table.cluster(&options).map(drop),
        "clean" => table.clean(&options).map(drop),
        "archive" => table.archive(&options).map(drop),
        "savepoint" => table.savepoint(Some(&instant()?), "", &options).map(drop),
        "delete_savepoint" => table.delete_savepoint(&instant()?, &options).map(drop),
        "restore" => table.restore(&instant()?, &options).map(drop),
        "rollback" | "undo" => table.roll_back(&instant()?, &options).map(drop),
        "upgrade" => table.upgrade(operation["to"].to_string().parse()?, &options).map(drop),
        other => Err(Error::unsupported(format!("there is no service `{other}`"))),
    }
}
