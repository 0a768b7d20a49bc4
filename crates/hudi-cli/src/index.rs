//! `hudi index`

use hudi_table::Table;

use crate::failure::tell;
use crate::{Outcome, report};

const EXAMPLES: &str = "\
Examples:
  Make a table that Spark wrote writable here:
    hudi index drop lake/users all
  Drop one index:
    hudi index drop lake/users column_stats

No rows are lost. When Java next writes, it rebuilds the indexes that its settings enable.";

const RECORD_INDEX: &str = "record_index";
const KEYS_WERE_GLOBAL: &str = "warning: the record index may have kept each key unique in the whole table; writes \
    here keep it unique only within a partition, so a row whose partition value changes will be in both";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Drop one index, or the whole metadata table
    #[command(after_help = EXAMPLES)]
    Drop {
        /// The table's folder, or its URL
        table: String,

        /// An index that `hudi info` lists, or all; dropping files drops all
        name: String,

        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn run(command: Command) -> Outcome {
    let Command::Drop { table, name, json } = command;
    let dropped = Table::at(&table)?.drop_index(&name)?;
    if dropped.iter().any(|name| name == RECORD_INDEX) {
        tell(KEYS_WERE_GLOBAL);
    }
    let sentence = || {
        if dropped.is_empty() {
            "the table has no indexes".to_owned()
        } else {
            format!("dropped {}", dropped.join(", "))
        }
    };
    report::print(json, &serde_json::json!({"dropped": dropped}), sentence)
}
