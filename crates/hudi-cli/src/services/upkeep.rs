//! `hudi compact`, `hudi cluster`, `hudi clean` and `hudi archive`

use hudi_table::{JavaOptions, Stages};

use super::Common;
use crate::Outcome;

#[derive(Debug, clap::Args)]
struct StageArgs {
    /// Make a plan, and do not run it
    #[arg(long, conflicts_with = "run_only")]
    plan_only: bool,

    /// Run the pending plans, and make no new one
    #[arg(long)]
    run_only: bool,
}

impl StageArgs {
    fn stages(&self) -> Stages {
        match (self.plan_only, self.run_only) {
            (true, _) => Stages::PlanOnly,
            (_, true) => Stages::RunOnly,
            _ => Stages::PlanAndRun,
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  Merge every log into a new base file:
    hudi compact lake/orders
  Plan now, and run the plan later, here or in Spark:
    hudi compact lake/orders --plan-only
    hudi compact lake/orders --run-only")]
pub(crate) struct Compact {
    #[command(flatten)]
    stages: StageArgs,

    #[command(flatten)]
    common: Common,
}

pub(crate) fn compact(args: &Compact) -> Outcome {
    args.common.run("compact", |table, options| {
        options.stages = args.stages.stages();
        table.compact(options)
    })
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  Pack the small files of the partitions that changed since the last run:
    hudi cluster lake/orders
  Sort every partition along a curve through two columns:
    hudi cluster lake/trips --sort-by lat,lon --order hilbert --all")]
pub(crate) struct Cluster {
    /// The columns to sort each partition by
    #[arg(long, value_name = "A,B")]
    sort_by: Option<String>,

    /// How several columns make one order [default: linear]
    #[arg(long, value_parser = ["linear", "z-order", "hilbert"])]
    order: Option<String>,

    /// Also take the partitions that have not changed since the last run
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    stages: StageArgs,

    #[command(flatten)]
    common: Common,
}

pub(crate) fn cluster(args: &Cluster) -> Outcome {
    args.common.run("cluster", |table, options| {
        (options.stages, options.all_partitions) = (args.stages.stages(), args.all);
        args.sort_by.iter().try_for_each(|it| options.set("hoodie.clustering.plan.strategy.sort.columns", it))?;
        args.order.iter().try_for_each(|order| options.set("hoodie.layout.optimize.strategy", order))?;
        table.cluster(options)
    })
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  See what keeping three commits readable would delete:
    hudi clean lake/orders --keep-commits 3 --dry-run
  Keep a week of history:
    hudi clean lake/orders --keep-hours 168")]
pub(crate) struct Clean {
    /// Keep this many commits readable [default: the table's setting, or 10]
    #[arg(long, value_name = "N", group = "keep", value_parser = clap::value_parser!(u64).range(1..))]
    keep_commits: Option<u64>,

    /// Keep this many versions of each file group
    #[arg(long, value_name = "N", group = "keep", value_parser = clap::value_parser!(u64).range(1..))]
    keep_versions: Option<u64>,

    /// Keep the commits of this many hours readable
    #[arg(long, value_name = "N", group = "keep")]
    keep_hours: Option<u64>,

    #[command(flatten)]
    common: Common,
}

pub(crate) fn clean(args: &Clean) -> Outcome {
    let rules = [
        (args.keep_commits, "KEEP_LATEST_COMMITS", "hoodie.clean.commits.retained"),
        (args.keep_versions, "KEEP_LATEST_FILE_VERSIONS", "hoodie.clean.fileversions.retained"),
        (args.keep_hours, "KEEP_LATEST_BY_HOURS", "hoodie.clean.hours.retained"),
    ];
    args.common.run("clean", |table, options| {
        for (count, policy, name) in rules {
            if let Some(count) = count {
                options.set("hoodie.clean.policy", policy)?;
                options.set(name, &count.to_string())?;
            }
        }
        table.clean(options)
    })
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  hudi archive lake/orders
  hudi archive lake/orders -o hoodie.keep.min.commits=50 --dry-run")]
pub(crate) struct Archive {
    #[command(flatten)]
    common: Common,
}

pub(crate) fn archive(args: &Archive) -> Outcome {
    args.common.run("archive", |table, options| table.archive(options))
}
