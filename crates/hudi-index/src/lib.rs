//! Where record keys live.
//!
//! [`KeyScan`] reads only the key and ordering columns, and only of the files and row groups that key ranges and
//! bloom filters cannot rule out. It serves for both Java's simple index and its bloom index.
//!
//! ```
//! use hudi_index::KeySet;
//!
//! let mut keys = KeySet::default();
//! assert_eq!([keys.insert("7"), keys.insert("3"), keys.insert("7")], [0, 1, 0]);
//! assert_eq!((keys.find("3"), keys.find("5")), (Some(1), None));
//! assert!(keys.any_between(b"4", b"8") && !keys.any_between(b"4", b"6"));
//! ```

mod key_set;
mod scan;

pub use key_set::KeySet;
pub use scan::{Found, KeyScan, Location};
