use std::sync::Arc;

use hudi_storage::{Fault, FaultyStorage, ObjectStorage, Storage};

#[test]
fn each_fault_has_its_own_replies_and_effects() {
    for (fault, replies, effects) in [
        (Fault::Error, [true, false, true], [true, false, true]),
        (Fault::LostReply, [true, false, true], [true, true, true]),
        (Fault::Crash, [true, false, false], [true, false, false]),
    ] {
        let storage = FaultyStorage::new(Arc::new(ObjectStorage::in_memory()), fault, 1);
        assert!(!storage.has_struck());
        assert_eq!(["a", "b", "c"].map(|path| storage.put(path, b"x").is_ok()), replies, "{fault:?}");
        assert_eq!(["a", "b", "c"].map(|path| storage.read(path).is_ok()), effects, "{fault:?}");
        assert!(storage.has_struck());
    }
}
