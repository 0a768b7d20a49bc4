use std::fs::{File, TryLockError};

use hudi_error::ErrorKind;
use hudi_storage::{LocalStorage, Storage, open};

#[test]
fn a_path_and_its_url_open_the_same_folder() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().display();
    open(&format!("{root}/a b")).unwrap().put("f", b"x").unwrap();
    assert_eq!(open(&format!("file://{root}/a%20b")).unwrap().read("f").unwrap(), "x");
    assert_eq!(open("").unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(open("unknown://table").unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn hadoops_checksum_goes_when_its_file_changes() {
    let folder = tempfile::tempdir().unwrap();
    let storage = LocalStorage::new(folder.path()).unwrap();
    ["a", ".a.crc", "b", ".b.crc"].iter().for_each(|name| storage.put(name, b"old").unwrap());
    storage.put("a", b"new").unwrap();
    storage.delete("b").unwrap();
    assert_eq!(storage.list("").unwrap().into_iter().map(|entry| entry.name).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn a_turn_locks_the_folder_until_it_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let turn = LocalStorage::new(folder.path()).unwrap().take_turn().unwrap().unwrap();
    let rival = File::open(folder.path()).unwrap();
    assert!(matches!(rival.try_lock(), Err(TryLockError::WouldBlock)));
    drop(turn);
    assert!(rival.try_lock().is_ok());
}

#[test]
fn a_turn_that_wrote_nothing_leaves_no_folder() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("table");
    let turn = LocalStorage::new(&root).unwrap().take_turn().unwrap();
    assert!(root.exists());
    drop(turn);
    assert!(!root.exists());
}
