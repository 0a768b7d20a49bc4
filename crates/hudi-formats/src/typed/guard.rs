//! Turns a decoder's failure on damaged data into an error, even when that failure is a panic.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::{Error, Result};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode`, whose state must not be used again after an error.
///
/// The first call wraps the process's panic hook, so that a panic caught here prints nothing. Others are unaffected.
pub(super) fn guard<T, E: Display>(format: &str, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                previous(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    GUARDED.set(outer);
    match outcome {
        Ok(result) => result.map_err(|error| damaged(format, error)),
        Err(payload) => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            Err(damaged(format, message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("the decoder failed")))
        }
    }
}

pub(super) fn damaged(format: &str, cause: impl Display) -> Error {
    let cause: String = cause.to_string().lines().next().unwrap_or("").chars().take(300).collect();
    Error::malformed(format!("the file cannot be read as {format}; is it cut off or damaged? ({cause})"))
}
