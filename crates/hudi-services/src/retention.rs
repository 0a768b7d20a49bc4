//! Which commits must stay readable.

use std::time::{Duration, SystemTime};

use hudi_error::Result;
use hudi_timeline::{Instant, InstantTime, TableConfig, Timeline};
use hudi_writer::Service;

use crate::settings::Retention;

/// How long before `now` the instant `time` was.
pub(crate) fn age(config: &TableConfig, time: &InstantTime, now: SystemTime) -> Duration {
    time.wall_clock().and_then(|then| (config.zone().wall_clock(now) - then).to_std().ok()).unwrap_or_default()
}

/// The oldest commit that a clean keeps readable, unless it keeps them all or goes by file versions.
pub(crate) fn earliest_retained<'a>(
    service: &Service<'_>,
    timeline: &'a Timeline,
    retention: Retention,
) -> Result<Option<&'a Instant>> {
    let commits: Vec<_> = timeline.completed_writes().collect();
    let expired = match retention {
        Retention::Commits(count) => commits.len().saturating_sub(count),
        Retention::Age(limit) => {
            let is_old = |it: &&Instant| age(service.store().config(), it.requested(), service.now()) > limit;
            commits.partition_point(is_old).min(commits.len().saturating_sub(1))
        }
        Retention::Versions(_) => 0,
    };
    // An unfinished write reads the table as it was when it began.
    let mut index = expired;
    for pending in timeline.pending() {
        if service.is_plain_write(pending)? {
            index = index.min(commits.partition_point(|it| it.requested() < pending.requested()).saturating_sub(1));
        }
    }
    Ok(commits.get(index).copied().filter(|_| expired > 0))
}
