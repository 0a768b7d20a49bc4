//! `hudi check`

use hudi_table::{CheckDepth, CheckReport, Severity};

use crate::failure::{Failure, printable};
use crate::machine::Machine;
use crate::progress::Bar;
use crate::{Outcome, report};

const EXAMPLES: &str = "\
Examples:
  Check the properties, the timeline, the listing, footers and log frames:
    hudi check lake/users
  Also read every current row, to find doubled or misspelled keys:
    hudi check lake/users --deep --memory-limit 512MiB
  List the files at fault:
    hudi check lake/users --json | jq -r '.findings[] | select(.severity == \"violation\") | .file'

Each finding names a rule of the specification, a file and a repair. The table is not changed.
The exit status is 1 if there is a violation. Notes leave it 0.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The table's folder, or its URL
    table: String,

    /// Also read the data
    #[arg(long)]
    deep: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let (bar, depth) = (Bar::new(true), if args.deep { CheckDepth::Data } else { CheckDepth::Structure });
    let outcome = args.machine.table(&args.table, &bar)?.check(depth);
    bar.clear();
    let found = outcome?;
    let printed = report::print(args.json, &found, || text(&found, args.deep));
    if found.passed() {
        return printed;
    }
    // The verdict stands even if nobody read the findings to their end.
    Err(Failure::Error(format!("{} has {}", args.table, counted(found.violations, "violation"))))
}

fn text(found: &CheckReport, is_deep: bool) -> String {
    let mut lines = Vec::new();
    for of_rule in found.findings.chunk_by(|a, b| (a.severity, a.rule) == (b.severity, b.rule)) {
        let (severity, rule) = (of_rule[0].severity, of_rule[0].rule);
        let label = match severity {
            Severity::Violation => "violation",
            Severity::Note => "note",
        };
        for alike in of_rule.chunk_by(|a, b| a.repair == b.repair) {
            lines.extend(alike.iter().map(|it| printable(&format!("{label} {rule} {}: {}", it.file, it.problem))));
            lines.push(format!("  repair: {}", alike[0].repair));
        }
        let omitted = found.omitted.iter().filter(|it| (it.severity, it.rule) == (severity, rule));
        lines.extend(omitted.map(|it| format!("  and {} more under {rule}", it.count)));
        lines.push(String::new());
    }
    lines.push(format!(
        "{}, {} in {}{}",
        counted(found.violations, "violation"),
        counted(found.notes, "note"),
        counted(found.data_files, "data file"),
        if is_deep { "" } else { "; --deep also reads the rows" }
    ));
    lines.join("\n")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
