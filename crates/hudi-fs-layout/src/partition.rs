//! Partition paths.

use std::fmt::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use hudi_error::{Error, Result};

/// The folder name that stands for a null or empty value.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// The file that marks a folder as a partition.
pub const PARTITION_METADATA: &str = ".hoodie_partition_metadata";

const MAX_FOLDER_BYTES: usize = 255;

/// A partition's folder, relative to the table and never outside it. It is empty in an unpartitioned table.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionPath(Arc<str>);

impl PartitionPath {
    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How many folders deep it is.
    pub fn depth(&self) -> usize {
        if self.0.is_empty() { 0 } else { self.0.split('/').count() }
    }

    /// The path, relative to the table, of a file in this partition.
    pub fn join(&self, name: impl fmt::Display) -> String {
        if self.0.is_empty() { name.to_string() } else { format!("{}/{name}", self.0) }
    }

    /// The paths of the folders above it, the table's own left out.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }
}

impl FromStr for PartitionPath {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        for folder in path.split('/').filter(|_| !path.is_empty()) {
            let problem = match folder {
                "" => "a folder's name would be empty",
                "." | ".." => "`.` and `..` cannot name a folder",
                _ if folder.starts_with(".hoodie") => "names that begin with `.hoodie` are reserved",
                _ if folder.contains('\0') => "a folder's name cannot hold a NUL character",
                _ if folder.len() > MAX_FOLDER_BYTES => "a folder's name cannot be longer than 255 bytes",
                _ => continue,
            };
            let shown: String = path.chars().take(80).flat_map(char::escape_debug).collect();
            return Err(Error::invalid_input(format!("`{shown}` cannot be a partition path: {problem}")));
        }
        Ok(Self(path.into()))
    }
}

impl fmt::Display for PartitionPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl std::borrow::Borrow<str> for PartitionPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Appends a partition value to `out` with Hive's escapes, which Hudi calls URL encoding.
pub fn escape_value(value: &str, out: &mut String) {
    for c in value.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            let _ = write!(out, "%{:02X}", u32::from(c));
        } else {
            out.push(c);
        }
    }
}

/// Undoes [`escape_value`].
pub fn unescape_value(folder: &str) -> String {
    let mut parts = folder.split('%');
    let mut value = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.get(..2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => value.extend([char::from(code)].into_iter().chain(part.chars().skip(2))),
            None => value.extend(["%", part]),
        }
    }
    value
}
