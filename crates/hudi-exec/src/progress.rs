//! Reporting how far long work has got.

/// Told of the progress of a read or a write, from any thread.
pub trait Progress: Send + Sync {
    /// A stage begins, with `total` units of work if that is known.
    fn begin(&self, stage: &'static str, total: Option<u64>);
    /// So many more units of the current stage are done.
    fn advance(&self, units: u64);
}

/// Progress that nobody watches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &'static str, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
}
