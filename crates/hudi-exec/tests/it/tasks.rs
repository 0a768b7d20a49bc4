use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use hudi_error::{Error, ErrorKind, Result};
use hudi_exec::{Batches, Resources, ordered_stream};

use crate::support::rows;

fn three_batches(task: i32) -> Result<Batches> {
    Ok(Box::new((0..3).map(move |step| Ok(rows([task * 3 + step])))))
}

#[test]
fn tasks_run_at_once_and_their_batches_come_in_order() {
    let pair = Arc::new(Barrier::new(2));
    let open = move |task| {
        pair.wait();
        three_batches(task)
    };
    let batches: Result<Vec<_>> = ordered_stream((0..6).collect(), 2, 1, open).collect();
    assert_eq!(batches.unwrap(), (0..18).map(|id| rows([id])).collect::<Vec<_>>());
}

#[test]
fn a_stream_ends_after_its_first_error() {
    let open = |task| if task == 1 { Err(Error::storage("no")) } else { three_batches(task) };
    let outcomes: Vec<_> = ordered_stream(vec![0, 1, 2], 3, 4, open).map(|batch| batch.is_ok()).collect();
    assert_eq!(outcomes, [true, true, true, false]);
}

#[test]
fn a_panic_is_an_error_and_not_an_early_end() {
    let mut stream = ordered_stream(vec![0], 1, 1, |_| panic!("on purpose"));
    assert_eq!(stream.next().unwrap().unwrap_err().kind(), ErrorKind::Internal);
    let outcome = Resources::default().with_threads(2).run(vec![0, 1], |_| -> Result<()> { panic!("on purpose") });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Internal);
}

#[test]
fn dropping_a_stream_stops_endless_tasks() {
    let (alive, watcher) = channel::<()>();
    let open = move |_| -> Result<Batches> { Ok(Box::new(std::iter::repeat(alive.clone()).map(|_| Ok(rows([0]))))) };
    assert!(ordered_stream(vec![0, 1, 2], 2, 1, open).next().is_some());
    assert_eq!(watcher.recv_timeout(Duration::from_secs(30)), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn results_are_in_the_order_of_the_tasks_and_the_first_failure_is_reported() {
    let resources = Resources::default().with_threads(4);
    assert_eq!(resources.run((0..500).collect(), Ok).unwrap(), (0..500).collect::<Vec<_>>());
    let outcome = resources.run((0..500).collect(), |task| if task < 7 { Ok(()) } else { Err(Error::storage(task)) });
    assert_eq!(outcome.unwrap_err().message(), "7");
}

#[test]
fn little_memory_means_fewer_lanes() {
    let lanes = |bytes| Resources::default().with_threads(8).with_memory_limit(bytes).lanes();
    assert_eq!([lanes(0), lanes(256 << 20), lanes(64 << 30)], [1, 2, 8]);
}
