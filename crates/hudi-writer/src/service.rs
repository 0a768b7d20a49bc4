//! The part of the commit protocol that table services share with writes.

use hudi_error::{Error, Result};
use hudi_exec::Resources;
use hudi_fs_layout::{Bound, FileSlice};
use hudi_reader::Snapshot;
use hudi_schema::MergeRule;
use hudi_state::{Heartbeat, TableStore};
use hudi_timeline::{Action, CommitMetadata, Instant, State};

use crate::files::FileWriter;
use crate::session::Session;

/// A service's hold on a table, from [`Writer::service`](crate::Writer::service).
pub struct Service<'a> {
    pub(crate) session: Session<'a>,
    pub(crate) resources: &'a Resources,
}

impl Service<'_> {
    /// The table.
    pub fn store(&self) -> &TableStore {
        self.session.store
    }

    /// Under the table's lock, requests `action` with the plan that `plan` makes of the latest snapshot, if any.
    pub fn request(
        &self,
        action: Action,
        plan: impl FnOnce(&Snapshot) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Instant>> {
        let locked = self.session.lock()?;
        let Some(content) = plan(&Snapshot::load(self.store(), locked.timeline.clone(), Bound::Latest)?)? else {
            return Ok(None);
        };
        let instant = Instant::new(locked.time.clone(), action);
        self.store().publish(&instant, &content).map(|()| Some(instant))
    }

    /// Carries out the `pending` instant by giving each of the snapshot's `slices` a base file with its merged rows.
    ///
    /// What an earlier attempt left is deleted first. After an error the instant stays pending, to be run again.
    pub fn rewrite(
        &self,
        pending: &Instant,
        snapshot: &Snapshot,
        slices: &[FileSlice],
        mut metadata: CommitMetadata,
    ) -> Result<Instant> {
        let (store, time) = (self.store(), pending.requested());
        let heartbeat = self.claim(pending)?;
        for partition in slices.iter().map(|slice| &slice.partition).collect::<std::collections::BTreeSet<_>>() {
            for file in store
                .list_partition(partition)?
                .iter()
                .filter(|file| file.name.is_base() && file.name.instant() == time)
            {
                store.storage().delete(&partition.join(&file.name))?;
            }
        }
        store.delete_markers(time)?;
        let rule = MergeRule::new(store.config().merge()?, snapshot.schema().user())?;
        let files = FileWriter::new(snapshot, &self.session, time, self.session.settings, &rule, self.resources)?;
        metadata.partition_to_write_stats = files.write_merged(slices)?.partition_to_write_stats;
        let content = metadata.encode(pending.action(), store.config().version())?;

        let locked = self.session.lock()?;
        let is_inflight = locked.timeline.write_at(time).is_some_and(|instant| instant.state() == State::Inflight);
        if !is_inflight || !TableStore::open(store.storage().clone())?.config().metadata_partitions().is_empty() {
            return Err(Error::conflict(format!("another writer took over the table while {time} ran")));
        }
        let completed = locked.complete(pending, &content)?;
        let _cleared_by_the_next_write_if_not_now = store.delete_markers(time);
        drop(heartbeat);
        Ok(completed)
    }

    /// Makes this process the one that runs `pending`.
    fn claim(&self, pending: &Instant) -> Result<Heartbeat> {
        let (store, time) = (self.store(), pending.requested());
        let locked = self.session.lock()?;
        let is_beating =
            store.last_heartbeat(time)?.is_some_and(|beat| self.session.environment.now() < beat + Heartbeat::TIMEOUT);
        let is_running = is_beating && !(self.session.has_turn && store.is_own_heartbeat(time)?);
        let state = locked
            .timeline
            .write_at(time)
            .map(Instant::state)
            .filter(|state| *state != State::Completed && !is_running);
        let state = state.ok_or_else(|| Error::conflict(format!("another writer is running {time}, or has run it")))?;
        let heartbeat = store.start_heartbeat(time, self.session.environment)?;
        if state == State::Requested {
            store.publish(&pending.as_inflight(), &[])?;
        }
        Ok(heartbeat)
    }
}
