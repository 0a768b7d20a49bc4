//! Which files hold a table's rows: file names, partition paths, and file slices.
//!
//! Slices are a pure function of a timeline and a listing: this crate opens no file. See `spec/` for the format.
//!
//! ```
//! use hudi_fs_layout::{DataFile, PartitionPath, View};
//! use hudi_timeline::{TableVersion, Timeline};
//!
//! let timeline = Timeline::from_file_names(["10_11.deltacommit", "20_21.deltacommit", "30.deltacommit.inflight"]);
//! let listing = ["f-0_0-0-0_10.parquet", ".f-0_20.log.1_0-0-0", ".f-0_30.log.1_0-0-0"];
//! let files: Vec<_> = listing.iter().filter_map(|name| DataFile::recognize(name, 100)).collect();
//!
//! let slices = View::latest(TableVersion::V9, timeline).slices(&"USA".parse::<PartitionPath>()?, &files);
//! let paths: Vec<_> = slices[0].files().map(|file| slices[0].path_of(file)).collect();
//! assert_eq!(paths, ["USA/f-0_0-0-0_10.parquet", "USA/.f-0_20.log.1_0-0-0"]);
//! # Ok::<(), hudi_error::Error>(())
//! ```

mod names;
mod partition;
mod slice;
mod view;

pub use names::{DataFile, FileId, FileKind, FileName, WriteToken};
pub use partition::{DEFAULT_PARTITION, PARTITION_METADATA, PartitionPath, escape_value, unescape_value};
pub use slice::FileSlice;
pub use view::{Bound, View};
