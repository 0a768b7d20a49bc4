//! The `hudi` program. Results go to stdout, and progress and messages to stderr.

mod check;
mod compact;
mod destination;
mod failure;
mod index;
mod machine;
mod progress;
mod read;
mod report;
mod write;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Read and write Apache Hudi tables, with no JVM.
#[derive(Debug, Parser)]
#[command(name = "hudi", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  hudi write lake/users users.csv --key user_id --partition-by country --order-by dt
  hudi write lake/users changes.csv
  hudi read lake/users --where \"country = 'USA'\"
  hudi timeline lake/users

The exit status is 0 for success, 1 for a failure and 2 for wrong usage.";

#[derive(Debug, Subcommand)]
enum Command {
    /// Upsert, insert, delete or overwrite rows, creating the table if need be
    Write(Box<write::Args>),
    /// Print a table's rows: now, at an earlier time, or those that changed
    Read(Box<read::Args>),
    /// Show a table's definition, columns and size
    #[command(after_help = "Examples:\n  hudi info lake/users\n  hudi info lake/users --json")]
    Info(report::Args),
    /// List what has happened to a table
    #[command(after_help = "Examples:\n  hudi timeline lake/users\n  hudi timeline lake/users --archived --json")]
    Timeline(report::TimelineArgs),
    /// List the files that hold a table's rows
    #[command(after_help = "Examples:\n  hudi files lake/users\n  hudi files lake/users --json")]
    Files(report::Args),
    /// Merge a merge-on-read table's logs into new base files
    Compact(compact::Args),
    /// Test a table against the rules of the format
    Check(check::Args),
    /// Manage the indexes in a table's metadata table
    #[command(subcommand)]
    Index(index::Command),
}

fn main() -> ExitCode {
    let command = Cli::parse().command;
    failure::report(|| match command {
        Command::Write(args) => write::run(*args),
        Command::Read(args) => read::run(&args),
        Command::Info(args) => report::info(&args),
        Command::Timeline(args) => report::timeline(&args),
        Command::Files(args) => report::files(&args),
        Command::Compact(args) => compact::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Index(command) => index::run(command),
    })
}

type Outcome<T = ()> = Result<T, Failure>;
