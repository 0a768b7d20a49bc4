//! What a path inside a storage's folder may look like.

use hudi_error::{Error, Result};

/// Joins two relative paths, either of which may be empty.
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.is_empty() { format!("{dir}{name}") } else { format!("{dir}/{name}") }
}

/// Accepts a path below the folder.
pub(crate) fn below(path: &str) -> Result<&str> {
    if path.is_empty() {
        return Err(Error::invalid_input("an empty path names the table's folder, not something in it"));
    }
    if path.starts_with('/') || path.split('/').any(|part| matches!(part, "." | "..")) {
        return Err(Error::invalid_input(format!("the path `{path}` leaves the table's folder")));
    }
    Ok(path)
}

/// Accepts a path below the folder, or the empty one, which is the folder itself.
pub(crate) fn at_or_below(path: &str) -> Result<&str> {
    if path.is_empty() { Ok(path) } else { below(path) }
}
