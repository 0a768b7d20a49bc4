use std::sync::Arc;

use hudi_storage::{ObjectStorage, Storage};
use object_store::memory::InMemory;

#[test]
fn a_versioned_put_needs_the_current_version() {
    let storage = ObjectStorage::in_memory();
    assert_eq!(storage.read_versioned("f").unwrap(), None);
    storage.put("f", b"first").unwrap();
    let (_, first) = storage.read_versioned("f").unwrap().unwrap();
    assert!(storage.put_if_version("f", b"second", &first).unwrap());
    assert!(!storage.put_if_version("f", b"third", &first).unwrap());
    assert_eq!(storage.read("f").unwrap(), "second");
}

#[test]
fn another_writers_file_is_not_taken_for_ours_because_its_content_is_the_same() {
    let storage = ObjectStorage::in_memory();
    assert_eq!([(); 2].map(|()| storage.put_if_absent("f", b"same").unwrap()), [true, false]);
}

#[test]
fn writers_share_one_probe_of_conditional_puts() {
    let store = Arc::new(InMemory::new());
    for _writer in 0..2 {
        let storage = ObjectStorage::new(store.clone(), "memory:/table");
        storage.check_conditional_puts("locks").unwrap();
        assert_eq!(storage.list("locks").unwrap().len(), 1);
    }
}

#[test]
fn an_abandoned_upload_leaves_no_file() {
    let storage = ObjectStorage::in_memory();
    storage.create("big").unwrap().write(&vec![7; 20 << 20]).unwrap();
    assert_eq!(storage.list("").unwrap(), []);
}
