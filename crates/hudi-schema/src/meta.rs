//! The meta columns, which come first in every stored row.

/// The instant that last changed the row.
pub const COMMIT_TIME: &str = "_hoodie_commit_time";
/// `INSTANT_TASK_ROW`, unique in the table.
pub const COMMIT_SEQNO: &str = "_hoodie_commit_seqno";
/// The record key.
pub const RECORD_KEY: &str = "_hoodie_record_key";
/// The partition path.
pub const PARTITION_PATH: &str = "_hoodie_partition_path";
/// The base file's name, or in a log the file id.
pub const FILE_NAME: &str = "_hoodie_file_name";
/// The five meta columns, in stored order.
pub const COLUMNS: [&str; 5] = [COMMIT_TIME, COMMIT_SEQNO, RECORD_KEY, PARTITION_PATH, FILE_NAME];
/// The position of [`RECORD_KEY`] in a stored row.
pub const RECORD_KEY_INDEX: usize = 2;
/// The position of [`FILE_NAME`] in a stored row.
pub const FILE_NAME_INDEX: usize = 4;

/// A sixth meta column that some tables have: the kind of change.
pub const OPERATION: &str = "_hoodie_operation";
/// An ordinary boolean column that marks an incoming row as a delete.
pub const IS_DELETED: &str = "_hoodie_is_deleted";

/// Whether `name` is that of a meta column.
pub fn is_meta(name: &str) -> bool {
    COLUMNS.contains(&name) || name == OPERATION
}

/// Whether `name` is that of a meta column in any spelling, so that no column of the user's can have it.
pub fn is_reserved(name: &str) -> bool {
    is_meta(&crate::folded_name(name))
}
