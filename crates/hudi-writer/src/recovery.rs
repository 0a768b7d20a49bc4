//! Finding the writes whose process died, and undoing them.

use std::time::Duration;

use hudi_error::{Error, Result};
use hudi_state::{Heartbeat, SIGNATURE};
use hudi_timeline::{Action, CommitMetadata, Instant, InstantTime, RollbackPlan, ServicePlan, State};

use crate::rollback::{resume, roll_back};
use crate::session::Session;
use crate::transaction::WRITER_KEY;

/// By default a Java writer keeps no heartbeat, so only this long a silence shows that it is gone.
const QUIET_PERIOD: Duration = Duration::from_secs(3600);

/// Finishes interrupted rollbacks and rolls back dead writes. It gives a note on each pending write that it met.
pub(crate) fn recover(session: &Session<'_>) -> Result<Vec<String>> {
    let (store, mut notes) = (session.store, Vec::new());
    let mut timeline = store.timeline()?;
    for rollback in timeline.clone().pending().filter(|instant| instant.action() == Action::Rollback) {
        let Ok(plan) = store.load(&rollback.as_requested(), RollbackPlan::decode) else { continue };
        if timeline.write_at(&plan.target).map_or(Ok(true), |target| is_dead_write(session, target))? {
            resume(session, rollback, &plan)?;
            notes.push(format!("finished rolling back the failed write {}", plan.target));
            timeline = store.timeline()?;
        }
    }
    for instant in timeline.pending().filter(|instant| is_plain_write(session, instant)) {
        let time = instant.requested();
        if is_dead_write(session, instant)? {
            roll_back(session, instant)?;
            notes.push(format!("rolled back the failed write {time}"));
        } else {
            notes.push(format!("the write {time} is unfinished and may still be running, so it was left alone"));
        }
    }
    for time in store.marked_times()?.iter().filter(|time| timeline.write_at(time).is_some_and(Instant::is_completed)) {
        if session.has_turn && store.is_own_heartbeat(time)? {
            store.delete_markers(time)?;
            store.delete_heartbeat(time)?;
        }
    }
    Ok(notes)
}

/// Rolls back one pending write, whether or not it seems dead.
pub(crate) fn on_request(session: &Session<'_>, time: &InstantTime) -> Result<()> {
    let timeline = session.store.timeline()?;
    let target = timeline.write_at(time).filter(|instant| !instant.is_completed() && is_plain_write(session, instant));
    roll_back(session, target.ok_or_else(|| Error::invalid_input(format!("{time} is not an unfinished write")))?)
}

/// Services keep their plans and are run again, so they are never rolled back here.
fn is_plain_write(session: &Session<'_>, instant: &Instant) -> bool {
    match instant.action() {
        Action::Commit | Action::DeltaCommit => true,
        Action::ReplaceCommit => {
            session.store.load(&instant.as_requested(), ServicePlan::decode).is_ok_and(|plan| plan.is_none())
        }
        _ => false,
    }
}

fn is_dead_write(session: &Session<'_>, instant: &Instant) -> Result<bool> {
    let (store, time) = (session.store, instant.requested());
    if instant.is_completed() || !is_plain_write(session, instant) {
        return Ok(false);
    }
    let is_signed = instant.state() == State::Inflight
        && store.load(instant, CommitMetadata::decode).is_ok_and(|it| it.extra(WRITER_KEY) == Some(SIGNATURE));
    let is_ours = is_signed || store.is_own_heartbeat(time)?;
    let has_passed = |moment, wait| session.environment.now() > moment + wait;
    Ok(match store.last_heartbeat(time)? {
        _ if is_ours && session.has_turn => true,
        Some(beat) => has_passed(beat, Heartbeat::TIMEOUT),
        None if is_ours || session.settings.rolls_back_eagerly => true,
        None => {
            let files = store.instant_files()?.into_iter().filter(|(file, _)| file.requested() == time);
            let last_sign = files.map(|(_, entry)| entry.modified).chain(store.markers(time)?.last_change).max();
            last_sign.is_some_and(|last_sign| has_passed(last_sign, QUIET_PERIOD))
        }
    })
}
