//! A write's instant, from requested to completed or rolled back.

use hudi_error::{Error, Result};
use hudi_state::{Heartbeat, SIGNATURE};
use hudi_timeline::{
    Action, CommitMetadata, Instant, InstantTime, RollbackPlan, State, TableType, encode_replace_request,
};

use crate::Operation;
use crate::conflicts::Footprint;
use crate::rollback::roll_back;
use crate::session::{Locked, Session};

/// The key, in an inflight file's extra metadata, that says which program is writing.
pub(crate) const WRITER_KEY: &str = "writer";

/// An inflight write. If it is dropped unfinished, the next write rolls it back.
#[must_use]
pub(crate) struct Transaction<'a> {
    session: &'a Session<'a>,
    footprint: &'a Footprint<'a>,
    instant: Instant,
    _heartbeat: Heartbeat,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(session: &'a Session<'a>, operation: Operation, footprint: &'a Footprint<'a>) -> Result<Self> {
        let (store, config) = (session.store, session.store.config());
        let (action, request) = match config.table_type() {
            _ if operation.replaces_file_groups() => {
                (Action::ReplaceCommit, encode_replace_request(operation.java_name())?)
            }
            TableType::CopyOnWrite => (Action::Commit, Vec::new()),
            TableType::MergeOnRead => (Action::DeltaCommit, Vec::new()),
        };
        let mut provisional = CommitMetadata::default();
        provisional.operation_type = Some(operation.java_name().to_owned());
        provisional.extra_metadata.insert(WRITER_KEY.to_owned(), SIGNATURE.to_owned());
        // Java reads every inflight file as that of a plain commit.
        let provisional = provisional.encode(Action::Commit, config.version())?;

        let locked = session.lock()?;
        let instant = Instant::new(locked.time.clone(), action);
        let heartbeat = store.start_heartbeat(instant.requested(), session.environment)?;
        store.publish(&instant, &request)?;
        drop(locked);
        let transaction = Self { session, footprint, instant, _heartbeat: heartbeat };
        match store.publish(&transaction.instant.as_inflight(), &provisional) {
            Ok(()) => Ok(transaction),
            Err(error) => Err(transaction.abort(error)),
        }
    }

    pub(crate) fn time(&self) -> &InstantTime {
        self.instant.requested()
    }

    /// Commits what was written or, after any error, rolls it back.
    pub(crate) fn finish(self, written: Result<CommitMetadata>) -> Result<Instant> {
        match written.and_then(|metadata| self.commit(&metadata)) {
            Ok(completed) => {
                // The commit stands whatever happens here, and the next write clears markers that are left.
                let _ = self.session.store.delete_markers(self.time());
                Ok(completed)
            }
            Err(error) => Err(self.abort(error)),
        }
    }

    fn commit(&self, metadata: &CommitMetadata) -> Result<Instant> {
        let content = metadata.encode(self.instant.action(), self.session.store.config().version())?;
        let locked = self.session.lock()?;
        self.check_alive(&locked)?;
        self.footprint.check_since(&locked.timeline)?;
        locked.complete(&self.instant, &content)
    }

    /// Checks that no other writer has taken this one for dead.
    fn check_alive(&self, locked: &Locked<'_>) -> Result<()> {
        let store = self.session.store;
        let is_inflight =
            locked.timeline.write_at(self.time()).is_some_and(|instant| instant.state() == State::Inflight);
        let is_target = |rollback: &Instant| {
            store.load(&rollback.as_requested(), RollbackPlan::decode).is_ok_and(|plan| plan.target == *self.time())
        };
        let is_condemned =
            locked.timeline.pending().filter(|instant| instant.action() == Action::Rollback).any(is_target);
        let is_beating = store
            .last_heartbeat(self.time())?
            .is_some_and(|beat| self.session.environment.now() < beat + Heartbeat::TIMEOUT);
        if is_inflight && !is_condemned && is_beating {
            return Ok(());
        }
        Err(Error::conflict(
            "another writer rolled this write back, or may have, as its heartbeat lapsed; nothing was committed",
        ))
    }

    /// If the rollback fails too, the next write finishes it.
    fn abort(self, cause: Error) -> Error {
        let _ = roll_back(self.session, &self.instant);
        cause
    }
}
