//! Processes that share one store and run one at a time, in an order and with mishaps that a seed decides.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use hudi_table::storage::{Entry, Storage};
use hudi_table::{Environment, Error, Resources, Result, Table};

use crate::support::{Hook, Hooked};

thread_local! {
    /// The actor that this thread plays. The library's own threads play none, and are not held up.
    static ACTOR: Cell<Option<usize>> = const { Cell::new(None) };
}

pub(super) struct World {
    storage: Arc<dyn Storage>,
    has_versions: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    random: u64,
    /// One call in this many has a mishap, or none if it is 0.
    odds: u64,
    clock: Duration,
    /// When each actor goes on. The earliest one runs.
    agenda: BTreeMap<usize, Duration>,
    dead: HashSet<String>,
    processes: usize,
}

impl State {
    fn below(&mut self, limit: u64) -> u64 {
        self.random = self.random.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ mixed >> 31) % limit
    }

    fn next(&self) -> Option<usize> {
        self.agenda.iter().min_by_key(|(_, time)| **time).map(|(actor, _)| *actor)
    }
}

pub(super) type Actor<'a> = Box<dyn FnOnce() + Send + 'a>;

impl World {
    pub(super) fn new(seed: u64, storage: Arc<dyn Storage>) -> Arc<Self> {
        let mut state = State { random: seed, ..State::default() };
        let has_versions = state.below(2) == 0;
        Arc::new(Self { storage, has_versions, state: Mutex::new(state), changed: Condvar::new() })
    }

    pub(super) fn below(&self, limit: u64) -> u64 {
        self.state().below(limit)
    }

    /// Runs `work` in a process of its own, which is dead afterwards.
    pub(super) fn process<T>(self: &Arc<Self>, work: impl FnOnce(&Table) -> T) -> T {
        self.state().processes += 1;
        let process = Arc::new(Process { world: self.clone(), name: self.state().processes.to_string() });
        let storage = Hooked { inner: self.storage.clone(), hook: process.clone(), has_versions: self.has_versions };
        let table = Table::in_storage(Arc::new(storage)).with_resources(Resources::default().with_threads(1));
        let result = work(&table.with_environment(process.clone()));
        self.state().dead.insert(process.name.clone());
        result
    }

    /// Plays `actors` to their ends, with a mishap in one call of every `odds`.
    pub(super) fn play(&self, odds: u64, actors: Vec<Actor<'_>>) {
        self.state().odds = odds;
        self.state().agenda = (0..actors.len()).map(|actor| (actor, Duration::ZERO)).collect();
        std::thread::scope(|scope| {
            for (number, actor) in actors.into_iter().enumerate() {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
                scope.spawn(move || {
                    let _exit = Exit(self, number);
                    pool.install(|| {
                        ACTOR.set(Some(number));
                        self.wait(Duration::ZERO);
                        actor();
                    });
                });
            }
        });
        self.state().odds = 0;
    }

    /// Lets the others run for this long.
    pub(super) fn wait(&self, time: Duration) {
        let Some(actor) = ACTOR.get() else { return };
        let mut state = self.state();
        let wake = state.clock + time;
        state.agenda.insert(actor, wake);
        if state.next() != Some(actor) {
            self.changed.notify_all();
        }
        self.changed.wait_while(state, |state| state.next() != Some(actor)).unwrap().clock = wake;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Whether a mishap that is `weight` times as likely as others happens now.
    fn is_unlucky(&self, weight: u64) -> bool {
        let mut state = self.state();
        let odds = state.odds;
        odds > 0 && ACTOR.get().is_some() && state.below(odds) < weight
    }
}

/// Takes an actor off the agenda, even if it panics.
struct Exit<'a>(&'a World, usize);

impl Drop for Exit<'_> {
    fn drop(&mut self) {
        self.0.state().agenda.remove(&self.1);
        self.0.changed.notify_all();
    }
}

struct Process {
    world: Arc<World>,
    name: String,
}

impl Hook for Process {
    fn around(&self, verb: &str, path: &str, call: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let world = &self.world;
        if ACTOR.get().is_some() && !self.is_dead(&self.name) {
            // Most calls are quick, and a few take as long as a whole write.
            let longest = if world.below(40) == 0 { 600_000 } else { 2000 };
            world.wait(Duration::from_micros(world.below(longest)));
        }
        let failure = |what: &str| Err(Error::storage(format!("injected: {what}")).in_file(path));
        let mishap = world.is_unlucky(1).then(|| world.below(3));
        if mishap == Some(0) {
            world.state().dead.insert(self.name.clone());
        }
        let result = match mishap {
            _ if self.is_dead(&self.name) => return failure("the process was killed"),
            Some(1) => failure("the call failed"),
            Some(_) => call().and_then(|()| failure("the reply was lost")),
            None => call(),
        };
        if mishap.is_some() || !matches!(verb, "list" | "read" | "open") {
            println!("{}: {verb} {path}: {result:?}", self.name);
        }
        result
    }

    /// Now and then every heartbeat seems to have lapsed, as after a suspension.
    fn listed(&self, dir: &str, entries: &mut [Entry]) {
        if dir.ends_with(".heartbeat") && self.world.is_unlucky(20) {
            println!("{}: sees old heartbeats", self.name);
            entries.iter_mut().for_each(|entry| entry.modified -= Duration::from_secs(180));
        }
    }
}

impl Environment for Process {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn new_uuid(&self) -> String {
        format!("{:08x}-0000-4000-8000-{:012x}", 1 << 31 | self.world.below(1 << 31), self.world.below(1 << 48))
    }

    fn process(&self) -> String {
        self.name.clone()
    }

    fn is_dead(&self, process: &str) -> bool {
        self.world.state().dead.contains(process)
    }

    fn sleep(&self, duration: Duration) {
        self.world.wait(duration);
    }
}

impl std::fmt::Debug for Process {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
