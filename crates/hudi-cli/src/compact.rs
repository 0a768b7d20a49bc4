//! `hudi compact`

use hudi_table::{Compaction, Stages};

use crate::machine::Machine;
use crate::progress::Bar;
use crate::{Outcome, report};

const EXAMPLES: &str = "\
Examples:
  Merge every log into a new base file:
    hudi compact lake/orders
  Plan now, and run the plan later, here or in Spark:
    hudi compact lake/orders --plan-only
    hudi compact lake/orders --run-only";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The table's folder, or a file:// URL
    table: String,

    /// Make a plan, and do not run it
    #[arg(long, conflicts_with = "run_only")]
    plan_only: bool,

    /// Run the pending plans, and make no new one
    #[arg(long)]
    run_only: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let stages = match (args.plan_only, args.run_only) {
        (true, _) => Stages::PlanOnly,
        (_, true) => Stages::RunOnly,
        _ => Stages::PlanAndRun,
    };
    let bar = Bar::new(true);
    let done = args.machine.table(&args.table, &bar)?.compact(stages);
    bar.clear();
    let done = done?;
    let as_json = |it: &Compaction| serde_json::json!({"instant": it.instant, "file_groups": it.file_groups, "completed": it.completed});
    let as_line = |it: &Compaction| {
        format!("{} {}: {} file groups", if it.completed { "ran" } else { "planned" }, it.instant, it.file_groups)
    };
    report::print(args.json, &done.iter().map(as_json).collect::<Vec<_>>(), || {
        if done.is_empty() {
            "nothing to compact".to_owned()
        } else {
            done.iter().map(as_line).collect::<Vec<_>>().join("\n")
        }
    })
}
