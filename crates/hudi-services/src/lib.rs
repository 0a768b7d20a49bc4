//! Table services: work that changes a table's files and not its rows.

mod compaction;

pub use compaction::{Compaction, Stages, compact};
