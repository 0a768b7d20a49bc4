use std::sync::Arc;

use hudi_state::TableStore;
use hudi_storage::ObjectStorage;
use hudi_timeline::{Properties, TableConfig};

/// A table in memory with no commits.
pub(crate) fn table() -> TableStore {
    let text = b"hoodie.table.name=t\nhoodie.table.version=9\nhoodie.table.type=COPY_ON_WRITE";
    let config = TableConfig::new(Properties::parse(text).unwrap()).unwrap();
    TableStore::create(Arc::new(ObjectStorage::in_memory()), config).unwrap()
}
