//! Matches the names in a file with the names that the table and the user have for them.

use std::collections::{HashMap, HashSet};

use crate::options::InputOptions;

/// The column that marks a row as a delete. It is always boolean.
pub(crate) const DELETE_MARKER: &str = "_hoodie_is_deleted";

/// Known names, found whatever their case and whether words are joined by spaces, hyphens or underscores.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    exact: HashSet<String>,
    /// `None` where two known names fold to the same text.
    folded: HashMap<String, Vec<String>>,
}

impl Names {
    /// The table's spelling wins over the declared schema's, and that over the expected columns'.
    pub(crate) fn from_options(options: &InputOptions) -> Self {
        let mut names = Self::default();
        for schema in [&options.table_schema, &options.declared_schema].into_iter().flatten() {
            names.add(schema.fields().iter().map(|field| field.name().as_str()));
        }
        names.add(options.expected_columns.iter().map(String::as_str));
        names.add([DELETE_MARKER]);
        names
    }

    /// Adds those of `names` that are not another spelling of a name known before this call.
    pub(crate) fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let new: HashSet<&str> = names.into_iter().filter(|name| self.find(name).is_none()).collect();
        for name in new {
            self.exact.insert(name.to_owned());
            self.folded.entry(fold(name)).or_default().push(name.to_owned());
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<&str> {
        let respelled = || {
            // `price $` is not `price €`, although a table would have `price__` for either.
            let is_other = |known: &str| {
                signs(known).next().is_some() && signs(name).next().is_some() && signs(known).ne(signs(name))
            };
            let mut candidates = self.folded.get(&fold(name))?.iter().filter(|known| !is_other(known));
            candidates.next().filter(|_| candidates.next().is_none())
        };
        self.exact.get(name).or_else(respelled).map(String::as_str)
    }

    /// The known spelling of `name`, or `name` itself.
    pub(crate) fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        self.find(name).unwrap_or(name)
    }
}

/// A table may spell a name with `_` in the place of other signs, and before a leading digit.
fn fold(name: &str) -> String {
    let folded = name.trim().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
    if folded.starts_with(|c: char| c.is_ascii_digit()) { format!("_{folded}") } else { folded }
}

/// The characters of a name that are neither in its words nor between them.
fn signs(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !(c.is_alphanumeric() || c.is_whitespace() || matches!(c, '_' | '-' | '.')))
}
