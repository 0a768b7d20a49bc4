//! Queries: a [`Query`] becomes a [`ScanPlan`] of file slices, and each slice becomes Arrow batches.
//!
//! ```no_run
//! use hudi_exec::Resources;
//! use hudi_reader::{Query, ScanPlan};
//! use hudi_state::TableStore;
//!
//! let store = TableStore::open(hudi_storage::open("lake/user_profile")?)?;
//! let plan = ScanPlan::new(&store, &Query::default().columns(["name"]).filter("country = 'UK'".parse()?))?;
//! for batch in plan.execute(&Resources::default()) {
//!     println!("{} rows", batch?.num_rows());
//! }
//! # Ok::<(), hudi_error::Error>(())
//! ```

mod changed;
mod commits;
mod deletes;
mod inventory;
mod logs;
mod merge;
mod overflow;
mod plan;
mod query;
mod slice;
mod snapshot;
mod table_schema;

pub use inventory::Inventory;
pub use logs::{LogChunk, SliceLogs};
pub use plan::ScanPlan;
pub use query::Query;
pub use slice::SliceReader;
pub use snapshot::Snapshot;
