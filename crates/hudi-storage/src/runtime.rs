//! The one Tokio runtime, which drives the connections of every remote storage.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;

use hudi_error::{Error, Result};
use tokio::runtime::{Builder, Handle};

use crate::per_process::PerProcess;

/// Callers poll their own requests, so these threads only move bytes.
const THREADS: usize = 2;

pub(crate) fn handle() -> Result<Handle> {
    static RUNTIME: LazyLock<PerProcess<Handle>> = LazyLock::new(|| PerProcess::new(start));
    RUNTIME.get()
}

fn start() -> Result<Handle> {
    let runtime = Builder::new_multi_thread().worker_threads(THREADS).thread_name("hudi-storage").enable_all().build();
    let runtime = runtime.map_err(|cause| Error::storage(format!("cannot start the storage's threads: {cause}")))?;
    Ok(Box::leak(Box::new(runtime)).handle().clone())
}

/// Waits for `future`. Unlike Tokio's own `block_on`, this may be called from a task of the application's runtime.
pub(crate) fn wait<T>(future: impl Future<Output = T>) -> Result<T> {
    let handle = handle()?;
    let _inside = handle.enter();
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    // The calling task cannot yield, so it must not run out of its scheduler's budget.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return Ok(value),
            Poll::Pending => std::thread::park(),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn waiting_works_inside_another_runtime() -> Result<(), Box<dyn std::error::Error>> {
        let pause = || super::wait(async { tokio::time::sleep(Duration::ZERO).await });
        let application = tokio::runtime::Builder::new_current_thread().build()?;
        assert_eq!(application.block_on(async { (0..200).filter(|_| pause().is_ok()).count() }), 200);
        Ok(())
    }
}
