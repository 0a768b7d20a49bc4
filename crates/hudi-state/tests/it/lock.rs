//! The two lock files on a local folder, and the lease in memory.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, SystemTime};

use hudi_error::ErrorKind;
use hudi_state::{Environment, LockSettings, SystemEnvironment, TableStore};
use hudi_storage::{Fault, FaultyStorage, LocalStorage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::table;

const LOCK: &str = ".hoodie/lock";
const AUX_LOCK: &str = ".hoodie/.aux/lock";
const LEASE: &str = ".hoodie/.locks/table_lock.json";

const ALIVE: &str = "hudi-table 1 alive";
const DEAD: &str = "hudi-table 1 dead";

/// A clock that runs ahead by what has been slept. The process named `dead` has ended.
#[derive(Debug)]
struct Simulated {
    ahead_millis: AtomicU64,
}

impl Simulated {
    fn after(seconds: u64) -> Self {
        Self { ahead_millis: AtomicU64::new(seconds * 1000) }
    }

    fn ahead(&self) -> Duration {
        Duration::from_millis(self.ahead_millis.load(Ordering::SeqCst))
    }
}

impl Environment for Simulated {
    fn now(&self) -> SystemTime {
        SystemTime::now() + self.ahead()
    }

    fn new_uuid(&self) -> String {
        SystemEnvironment.new_uuid()
    }

    fn is_dead(&self, process: &str) -> bool {
        process == "dead"
    }

    fn sleep(&self, duration: Duration) {
        self.ahead_millis.fetch_add(duration.as_millis() as u64, Ordering::SeqCst);
    }
}

fn local_table() -> (TableStore, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let storage = Arc::new(LocalStorage::new(folder.path()).unwrap());
    (TableStore::create(storage, table().config().clone()).unwrap(), folder)
}

fn on_each(test: impl Fn(&TableStore)) {
    test(&local_table().0);
    test(&table());
}

fn impatient() -> LockSettings {
    let mut settings = LockSettings::default();
    settings.patience = Duration::ZERO;
    settings
}

fn lease(owner: &str, expired: bool) -> Vec<u8> {
    let valid_until = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 + 300_000;
    json!({"owner": owner, "expired": expired, "validUntil": valid_until, "later": 1}).to_string().into()
}

/// Leaves the lock as a writer that was killed would.
fn abandon(store: &TableStore) {
    let storage = store.storage();
    if storage.has_versions() {
        storage.put(LEASE, &lease(DEAD, false)).unwrap();
    } else {
        [LOCK, AUX_LOCK].iter().for_each(|path| storage.put(path, DEAD.as_bytes()).unwrap());
    }
}

#[test]
fn of_writers_that_find_a_dead_ones_lock_one_holds_it_at_a_time() {
    on_each(|store| {
        let (is_held, start) = (AtomicBool::new(false), Barrier::new(6));
        let work = || {
            let environment = Simulated::after(0);
            start.wait();
            let lock = std::iter::repeat_with(|| store.lock(impatient(), &environment))
                .inspect(|_| std::thread::yield_now())
                .find(|attempt| !attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict));
            let lock = lock.unwrap().unwrap();
            assert!(!is_held.swap(true, Ordering::SeqCst));
            std::thread::sleep(Duration::from_millis(2));
            lock.verify().unwrap();
            is_held.store(false, Ordering::SeqCst);
        };
        for _round in 0..10 {
            abandon(store);
            std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(work))));
        }
    });
}

#[test]
fn a_lock_file_is_broken_only_if_its_owner_is_known_to_be_gone() {
    for (path, owner, age, has_turn, is_broken) in [
        (LOCK, ALIVE, 0, false, false),
        (LOCK, DEAD, 0, false, true),
        (LOCK, ALIVE, 0, true, true),
        (LOCK, ALIVE, 61, false, true),
        (LOCK, "", 3600, true, false),
        (LOCK, "java 1 dead", 0, false, false),
        (AUX_LOCK, "", 0, true, false),
        (AUX_LOCK, "", 61, false, true),
    ] {
        let ((store, _folder), mut settings) = (local_table(), impatient());
        settings.has_turn = has_turn;
        store.storage().put(path, owner.as_bytes()).unwrap();
        let failure = store.lock(settings, &Simulated::after(age)).err().map(|error| error.kind());
        assert_eq!(failure, (!is_broken).then_some(ErrorKind::Conflict), "{path} of {owner} after {age} s");
        // A writer that gives up leaves the other's file, and none of its own.
        let left: Vec<_> = [LOCK, AUX_LOCK].iter().filter_map(|path| store.storage().read(path).ok()).collect();
        assert_eq!(left, if is_broken { vec![] } else { vec![owner] });
    }
}

#[test]
fn a_lock_file_is_left_to_the_writer_that_is_breaking_it_unless_that_has_died_too() {
    for (breaker, is_taken) in [(ALIVE, false), (DEAD, true)] {
        let (store, _folder) = local_table();
        abandon(&store);
        store.storage().put(".hoodie/lock.break", breaker.as_bytes()).unwrap();
        assert_eq!(store.lock(impatient(), &Simulated::after(0)).is_ok(), is_taken);
        let left = store.storage().list(".hoodie").unwrap();
        assert_eq!(left.iter().filter(|entry| entry.name.starts_with("lock")).count(), if is_taken { 0 } else { 2 });
    }
}

#[test]
fn a_lease_is_taken_only_if_it_is_over() {
    for (owner, expired, age, is_taken) in [
        (ALIVE, false, 0, false),
        (DEAD, false, 0, true),
        ("java", false, 240, false),
        ("java", false, 301, true),
        ("java", true, 0, true),
    ] {
        let (store, before) = (table(), lease(owner, expired));
        store.storage().put(LEASE, &before).unwrap();
        let failure = store.lock(impatient(), &Simulated::after(age)).err().map(|error| error.kind());
        assert_eq!(failure, (!is_taken).then_some(ErrorKind::Conflict), "{owner} after {age} s");
        assert_eq!(store.storage().read(LEASE).unwrap() != before, is_taken);
    }
}

#[test]
fn a_lease_has_javas_fields_and_is_extended_before_a_late_commit() {
    let (store, environment) = (table(), Simulated::after(0));
    let terms = || serde_json::from_slice::<Value>(&store.storage().read(LEASE).unwrap()).unwrap();
    let seconds_left = || {
        let until = SystemTime::UNIX_EPOCH + Duration::from_millis(terms()["validUntil"].as_u64().unwrap());
        until.duration_since(environment.now()).unwrap().as_secs()
    };
    let lock = store.lock(impatient(), &environment).unwrap();
    assert!(terms()["expired"] == false && terms()["owner"].as_str().unwrap().starts_with("hudi-table "));
    assert!((45..=60).contains(&seconds_left()));
    environment.sleep(Duration::from_secs(59));
    lock.verify().unwrap();
    assert!((45..=60).contains(&seconds_left()));
    drop(lock);
    assert_eq!(terms()["expired"], true);
}

#[test]
fn a_damaged_lease_is_named() {
    let store = table();
    store.storage().put(LEASE, b"{\"owner\": \"x\"}").unwrap();
    let error = store.lock(impatient(), &SystemEnvironment).unwrap_err();
    assert!(error.kind() == ErrorKind::Malformed && error.path().unwrap().ends_with(LEASE), "{error}");
}

#[test]
fn a_holder_notices_that_its_lock_was_taken_and_leaves_the_new_one() {
    on_each(|store| {
        let (path, theirs) =
            if store.storage().has_versions() { (LEASE, lease("java", false)) } else { (LOCK, vec![]) };
        let lock = store.lock(impatient(), &SystemEnvironment).unwrap();
        lock.verify().unwrap();
        store.storage().put(path, &theirs).unwrap();
        assert_eq!(lock.verify().unwrap_err().kind(), ErrorKind::Conflict);
        drop(lock);
        assert_eq!(store.storage().read(path).unwrap(), theirs);
    });
}

#[test]
fn waiting_and_holding_pass_the_environments_time() {
    on_each(|store| {
        let (mut settings, holder, waiter) = (LockSettings::default(), Simulated::after(0), Simulated::after(0));
        (settings.patience, settings.clock_skew) = (Duration::from_secs(30), Duration::from_secs(7));
        let lock = store.lock(settings, &holder).unwrap();
        assert_eq!(store.lock(settings, &waiter).unwrap_err().kind(), ErrorKind::Conflict);
        drop(lock);
        assert!((20..=30).contains(&waiter.ahead().as_secs()));
        assert_eq!(holder.ahead(), settings.clock_skew);
    });
}

#[test]
fn after_a_fault_at_any_call_the_next_writer_does_not_wait() {
    on_each(|store| {
        let environment = Simulated::after(0);
        for fault in [Fault::Error, Fault::LostReply, Fault::Crash] {
            for at in 0.. {
                abandon(store);
                let faulty = FaultyStorage::new(store.storage().clone(), fault, at);
                drop(TableStore::open(Arc::new(faulty.clone())).map(|it| it.lock(impatient(), &environment).is_ok()));
                store.lock(impatient(), &environment).unwrap_or_else(|error| panic!("{fault:?} at {at}: {error}"));
                if !faulty.has_struck() {
                    break;
                }
            }
        }
    });
}

#[test]
fn a_held_lock_is_renewed() {
    let ((local, _folder), memory) = (local_table(), table());
    let _locks = [&local, &memory].map(|store| store.lock(impatient(), &SystemEnvironment).unwrap());
    let modified = |store: &TableStore, path: &str| {
        let (dir, name) = path.rsplit_once('/').unwrap();
        store.storage().list(dir).unwrap().into_iter().find(|entry| entry.name == name).unwrap().modified
    };
    let times = || [modified(&local, LOCK), modified(&local, AUX_LOCK), modified(&memory, LEASE)];
    let before = times();
    let is_renewed = |_| {
        std::thread::sleep(Duration::from_millis(100));
        times().iter().zip(&before).all(|(now, before)| now > before)
    };
    assert!((0..300).any(is_renewed));
}
