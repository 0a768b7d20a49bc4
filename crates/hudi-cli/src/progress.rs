//! A progress bar on stderr, drawn only on a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::Arc;
use std::time::Duration;

use hudi_table::Progress;
use indicatif::{ProgressBar, ProgressStyle};

pub(crate) struct Bar(Option<ProgressBar>);

impl Bar {
    pub(crate) fn new(wanted: bool) -> Arc<Self> {
        Arc::new(Self((wanted && stderr().is_terminal()).then(ProgressBar::no_length)))
    }

    /// Wipes it, so that a message can take its place.
    pub(crate) fn clear(&self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &'static str, total: Option<u64>) {
        let Some(bar) = &self.0 else { return };
        let template = if total.is_some() {
            "{msg:>13} {wide_bar} {percent:>3}% {elapsed}"
        } else {
            "{msg:>13} {spinner} {human_pos} rows"
        };
        bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_length(total.unwrap_or(0));
        bar.set_position(0);
        bar.set_message(stage);
        bar.enable_steady_tick(Duration::from_millis(200));
    }

    fn advance(&self, units: u64) {
        self.0.iter().for_each(|bar| bar.inc(units));
    }
}
