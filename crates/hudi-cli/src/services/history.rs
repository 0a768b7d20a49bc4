//! `hudi savepoint`, `hudi restore`, `hudi rollback` and `hudi upgrade`

use hudi_table::InstantTime;

use super::Common;
use crate::Outcome;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  hudi savepoint lake/orders --comment 'before the backfill'
  hudi savepoint lake/orders 20310102030405006 --delete")]
pub(crate) struct Savepoint {
    /// What the savepoint is for
    #[arg(long, value_name = "TEXT", conflicts_with = "delete")]
    comment: Option<String>,

    /// Give the savepoint up
    #[arg(long, requires = "instant")]
    delete: bool,

    #[command(flatten)]
    common: Common,

    /// The commit, as `hudi timeline` lists it [default: the last]
    #[arg(help_heading = None)]
    instant: Option<InstantTime>,
}

pub(crate) fn savepoint(args: &Savepoint) -> Outcome {
    args.common.run("save", |table, options| {
        Ok(vec![match args.instant.as_ref().filter(|_| args.delete) {
            Some(commit) => table.delete_savepoint(commit, options)?,
            None => table.savepoint(args.instant.as_ref(), args.comment.as_deref().unwrap_or_default(), options)?,
        }])
    })
}

#[derive(Debug, clap::Args)]
pub(crate) struct AtInstant {
    #[command(flatten)]
    common: Common,

    /// The instant, as `hudi timeline` lists it
    #[arg(help_heading = None)]
    instant: InstantTime,
}

pub(crate) fn restore(args: &AtInstant) -> Outcome {
    args.common.run("restore", |table, options| Ok(vec![table.restore(&args.instant, options)?]))
}

pub(crate) fn rollback(args: &AtInstant) -> Outcome {
    args.common.run("roll back", |table, options| Ok(vec![table.roll_back(&args.instant, options)?]))
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  hudi upgrade lake/orders --to 9 --dry-run
  hudi upgrade lake/orders --to 9

Stop every other writer first. There is no way back.")]
pub(crate) struct Upgrade {
    /// The table version: 8 for Java Hudi 1.0, 9 for 1.1 and later
    #[arg(long, value_name = "N", value_parser = ["8", "9"])]
    to: String,

    #[command(flatten)]
    common: Common,
}

pub(crate) fn upgrade(args: &Upgrade) -> Outcome {
    args.common.run("upgrade", |table, options| table.upgrade(args.to.parse()?, options))
}
