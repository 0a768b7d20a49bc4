//! Dropping partitions of the metadata table.

use hudi_error::{Classify, Error, Result};
use hudi_timeline::keys;
use serde_json::Value as Json;

use crate::TableStore;

const DIR: &str = ".hoodie/metadata";
const DEFINITIONS: &str = ".hoodie/.index_defs/index.json";
/// Every other partition depends on this one.
const FILES: &str = "files";

impl TableStore {
    /// Drops the partition `name` of the metadata table, or with `all` or `files` the whole of it, and gives the
    /// names dropped. The caller holds the table's lock.
    ///
    /// The properties change first, since Java trusts any partition that they list. Running it again finishes
    /// a drop that was interrupted.
    pub fn drop_metadata_partition(&mut self, name: &str) -> Result<Vec<String>> {
        let listed = self.config().metadata_partitions();
        let drops_all = name == "all" || name == FILES;
        let stored = self.storage().list(DIR)?;
        let is_stored = |it: &str| !it.starts_with('.') && stored.iter().any(|entry| entry.is_dir && entry.name == it);
        let spellings = [name.to_owned(), format!("secondary_index_{name}"), format!("expr_index_{name}")];
        let named = spellings.into_iter().find(|it| listed.contains(it) || is_stored(it));
        let dropped = match named {
            _ if drops_all => listed,
            Some(named) => vec![named],
            None => {
                let known = if listed.is_empty() { "none".to_owned() } else { listed.join(", ") };
                return Err(Error::invalid_input(format!("the table has no index `{name}`; it has: {known}")));
            }
        };
        if !dropped.is_empty() {
            self.update_properties(|properties| {
                for key in [keys::METADATA_PARTITIONS, keys::METADATA_PARTITIONS_INFLIGHT] {
                    let kept: Vec<_> = properties.list(key).into_iter().filter(|it| !dropped.contains(it)).collect();
                    properties.set(key, kept.join(","));
                }
            })?;
        }
        self.storage().delete_dir(&if drops_all { DIR.to_owned() } else { format!("{DIR}/{}", dropped.concat()) })?;
        self.drop_definitions(|it| drops_all || dropped.iter().any(|name| name == it)).map(|()| dropped)
    }

    fn drop_definitions(&self, is_dropped: impl Fn(&str) -> bool) -> Result<()> {
        // Some releases store an absolute path, which in a copied table is the original's.
        let named = self.config().properties().get(keys::INDEX_DEFINITIONS);
        let path = named.filter(|path| path.starts_with(".hoodie/")).unwrap_or(DEFINITIONS);
        let Some(bytes) = self.storage().read_if_present(path)? else { return Ok(()) };
        let mut json: Json =
            serde_json::from_slice(&bytes).or_malformed().map_err(|it| it.in_file(self.describe(path)))?;
        if let Some(Json::Object(definitions)) = json.get_mut("indexDefinitions") {
            definitions.retain(|name, _| !is_dropped(name));
        }
        self.storage().put(path, json.to_string().as_bytes())
    }
}
