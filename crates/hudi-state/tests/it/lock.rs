use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use hudi_error::ErrorKind;
use hudi_state::{Environment, LockSettings, SystemEnvironment};

use crate::support::table;

const LOCK: &str = ".hoodie/lock";
const AUX_LOCK: &str = ".hoodie/.aux/lock";

/// A clock that is this many seconds ahead.
#[derive(Debug)]
struct Later(u64);

impl Environment for Later {
    fn now(&self) -> SystemTime {
        SystemTime::now() + Duration::from_secs(self.0)
    }

    fn new_uuid(&self) -> String {
        SystemEnvironment.new_uuid()
    }
}

fn impatient(has_turn: bool) -> LockSettings {
    let mut settings = LockSettings::default();
    (settings.patience, settings.has_turn) = (Duration::ZERO, has_turn);
    settings
}

#[test]
fn one_writer_holds_the_lock_at_a_time() {
    let (store, is_held) = (table(), AtomicBool::new(false));
    let work = || {
        let _lock = store.lock(LockSettings::default(), &SystemEnvironment).unwrap();
        assert!(!is_held.swap(true, Ordering::SeqCst));
        std::thread::sleep(Duration::from_millis(5));
        is_held.store(false, Ordering::SeqCst);
    };
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(work))));
    assert!([LOCK, AUX_LOCK].iter().all(|path| store.storage().read(path).is_err()));
}

#[test]
fn a_lock_is_broken_only_if_its_owner_is_known_to_be_gone() {
    for (path, owner, age, has_turn, is_broken) in [
        (LOCK, "hudi-table 1", 0, false, false),
        (LOCK, "hudi-table 1", 0, true, true),
        (LOCK, "hudi-table 1", 61, false, true),
        (LOCK, "java", 3600, true, false),
        (AUX_LOCK, "java", 0, true, false),
        (AUX_LOCK, "java", 61, false, true),
    ] {
        let store = table();
        store.storage().put(path, owner.as_bytes()).unwrap();
        let failure = store.lock(impatient(has_turn), &Later(age)).err().map(|error| error.kind());
        assert_eq!(failure, (!is_broken).then_some(ErrorKind::Conflict), "{path} of {owner} after {age} s");
        // A writer that gives up leaves the other's file, and none of its own.
        let left: Vec<_> = [LOCK, AUX_LOCK].iter().filter_map(|path| store.storage().read(path).ok()).collect();
        assert_eq!(left, if is_broken { vec![] } else { vec![owner] });
    }
}

#[test]
fn a_holder_notices_that_its_lock_was_taken_and_leaves_the_new_one() {
    let store = table();
    let lock = store.lock(impatient(false), &SystemEnvironment).unwrap();
    lock.verify().unwrap();
    store.storage().put(LOCK, b"java").unwrap();
    assert_eq!(lock.verify().unwrap_err().kind(), ErrorKind::Conflict);
    drop(lock);
    assert_eq!(store.storage().read(LOCK).unwrap(), "java");
}
