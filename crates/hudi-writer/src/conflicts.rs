//! Whether what others have done, or plan to do, makes a write's plan wrong.

use std::collections::{HashMap, HashSet};

use hudi_error::{Error, Result};
use hudi_fs_layout::FileSlice;
use hudi_reader::Snapshot;
use hudi_schema::TableSchema;
use hudi_state::TableStore;
use hudi_timeline::{Action, CommitMetadata, Instant, ServicePlan, Timeline};

use crate::Operation;
use crate::assign::{Method, Plan};

/// A partition path and a file id.
type Group = (String, String);

fn group(partition: impl ToString, file_id: impl ToString) -> Group {
    (partition.to_string(), file_id.to_string())
}

/// The file groups that pending compactions and clusterings will rewrite.
pub(crate) struct Services(HashMap<Group, Instant>);

impl Services {
    pub(crate) fn pending(store: &TableStore, timeline: &Timeline) -> Result<Self> {
        let may_have_plan = |instant: &&Instant| {
            matches!(instant.action(), Action::Compaction | Action::Clustering | Action::ReplaceCommit)
        };
        let mut groups = HashMap::new();
        for instant in timeline.pending().filter(may_have_plan) {
            let plan = match store.load(&instant.as_requested(), ServicePlan::decode) {
                Err(error) if error.kind() == hudi_error::ErrorKind::NotFound => None,
                other => other?,
            };
            groups.extend(
                plan.into_iter()
                    .flat_map(|plan| plan.groups)
                    .map(|it| (group(it.partition_path, it.file_id), instant.clone())),
            );
        }
        Ok(Self(groups))
    }

    pub(crate) fn covers(&self, slice: &FileSlice) -> bool {
        self.0.contains_key(&group(&slice.partition, &slice.file_id))
    }

    /// A clustering would bring back the rows as they were before the write. A compaction takes new logs in its stride.
    pub(crate) fn check(&self, footprint: &Footprint<'_>) -> Result<()> {
        let known = footprint.snapshot.view().timeline();
        let is_harmless =
            |instant: &Instant| instant.action() == Action::Compaction && known.write_at(instant.requested()).is_some();
        let clash = self.0.iter().find(|(group, instant)| footprint.groups.contains(group) && !is_harmless(instant));
        clash.map_or(Ok(()), |((partition, id), instant)| {
            let (action, time) = (instant.action().as_str(), instant.requested());
            Err(Error::conflict(format!(
                "file group {id} in `{partition}` is held by the pending {action} {time}; finish that first"
            )))
        })
    }
}

/// What a write's plan relies on staying as it was in its snapshot.
pub(crate) struct Footprint<'a> {
    snapshot: &'a Snapshot,
    schema: &'a TableSchema,
    groups: HashSet<Group>,
    /// Those of the groups that only get a log.
    logged: HashSet<Group>,
    /// Where keys were found to be absent, or every group is replaced. `None` stands for the whole table.
    partitions: Option<HashSet<String>>,
}

impl<'a> Footprint<'a> {
    /// `schema` is the table's before the write.
    pub(crate) fn new(snapshot: &'a Snapshot, schema: &'a TableSchema, operation: Operation, plan: &Plan) -> Self {
        let of = |slice: &FileSlice| group(&slice.partition, &slice.file_id);
        let replaced = plan.replaced.iter().map(|(partition, id)| group(partition, id));
        Self {
            snapshot,
            schema,
            groups: plan.groups().map(|work| of(&work.slice)).chain(replaced).collect(),
            logged: plan
                .groups()
                .filter(|work| matches!(work.method, Method::Log(..)))
                .map(|work| of(&work.slice))
                .collect(),
            partitions: (operation != Operation::OverwriteTable)
                .then(|| plan.partitions.iter().map(ToString::to_string).collect()),
        }
    }

    /// Checks, under the lock, everything that has happened since the snapshot.
    pub(crate) fn check_since(&self, timeline: &Timeline) -> Result<()> {
        let (store, known) = (self.snapshot.store(), self.snapshot.view().timeline());
        let (then, now) = (store.config(), TableStore::open(store.storage().clone())?);
        if (then.version(), then.metadata_partitions()) != (now.config().version(), now.config().metadata_partitions())
        {
            return Err(conflict("another writer changed the table's version or its metadata table"));
        }
        if known.completed_writes().next_back().is_some_and(|last| !timeline.is_committed(last.requested())) {
            return Err(conflict("another writer undid a commit that this write built on"));
        }
        for instant in timeline.completed_writes() {
            let before = known.write_at(instant.requested());
            if before.is_none_or(|before| !before.is_completed()) {
                let is_expected = before.is_some_and(|before| before.action() == Action::Compaction);
                self.check_commit(&store.commit_metadata(instant)?, is_expected)
                    .map_err(|what| conflict(&format!("commit {} {what} meanwhile", instant.requested())))?;
            }
        }
        Services::pending(store, timeline)?.check(self)
    }

    fn check_commit(&self, theirs: &CommitMetadata, is_expected_compaction: bool) -> Result<(), String> {
        for (partition, id) in theirs.file_groups() {
            let shared = group(partition, id);
            if self.groups.contains(&shared) && !(is_expected_compaction && self.logged.contains(&shared)) {
                return Err(format!("changed file group {id} in `{partition}`"));
            }
            if !theirs.compacted && self.partitions.as_ref().is_none_or(|partitions| partitions.contains(partition)) {
                return Err(format!("wrote to the partition `{partition}`"));
            }
        }
        let schema = theirs
            .extra(CommitMetadata::SCHEMA)
            .filter(|_| !theirs.compacted)
            .and_then(|it| TableSchema::parse(it).ok());
        let is_known = |schema: &TableSchema| {
            [self.schema, self.snapshot.schema()].iter().any(|known| known.user() == schema.user())
        };
        if schema.is_none_or(|schema| is_known(&schema)) { Ok(()) } else { Err("changed the schema".to_owned()) }
    }
}

fn conflict(cause: &str) -> Error {
    Error::conflict(format!("{cause}; nothing was committed, so write again"))
}
