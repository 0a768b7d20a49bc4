//! Merging a merge-on-read table's logs into new base files.

use std::collections::HashSet;

use hudi_error::{Error, Result};
use hudi_fs_layout::{Bound, FileSlice, PartitionPath};
use hudi_reader::Snapshot;
use hudi_timeline::{
    Action, CommitMetadata, CompactionOperation, Instant, InstantTime, ServicePlan, TableType, encode_compaction_plan,
};
use hudi_writer::{Service, Writer};

/// Which of a service's two stages to carry out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stages {
    /// Run the plans that are pending, then make one for what is left and run that.
    #[default]
    PlanAndRun,
    /// Only make a plan, which this library or Java can run later.
    PlanOnly,
    /// Only run the plans that are pending.
    RunOnly,
}

/// One compaction that was planned or run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// Its requested time.
    pub instant: InstantTime,
    /// The file groups in its plan.
    pub file_groups: usize,
    /// Whether it has been run.
    pub completed: bool,
}

/// Compacts every file group that has logs. A run that failed earlier is done again under its own instant.
pub fn compact(writer: &Writer, stages: Stages) -> Result<Vec<Compaction>> {
    writer.service(|service| {
        if service.store().config().table_type() == TableType::CopyOnWrite {
            return Err(Error::invalid_input("a copy-on-write table has no logs to compact"));
        }
        let timeline = service.store().timeline()?;
        let earlier =
            timeline.pending().filter(|instant| instant.action() == Action::Compaction && stages != Stages::PlanOnly);
        let mut done = earlier.map(|instant| run(service, instant)).collect::<Result<Vec<_>>>()?;
        if stages == Stages::RunOnly {
            return Ok(done);
        }
        match service.request(Action::Compaction, plan)? {
            Some(instant) if stages == Stages::PlanOnly => {
                done.push(describe(&instant, planned_groups(service.store(), &instant)?.len(), false))
            }
            Some(instant) => done.push(run(service, &instant)?),
            None => {}
        }
        Ok(done)
    })
}

fn plan(snapshot: &Snapshot) -> Result<Option<Vec<u8>>> {
    let mut taken = HashSet::new();
    for instant in snapshot.view().timeline().pending().filter(|instant| instant.action().is_write()) {
        let groups = planned_groups(snapshot.store(), instant)?;
        // Without completion times, an unfinished write's blocks would be left behind in the old slice.
        if groups.is_empty() && !snapshot.view().version().has_completion_times() {
            return Err(Error::conflict(format!(
                "the write {} is unfinished, and a compaction must wait for it",
                instant.requested()
            )));
        }
        taken.extend(groups);
    }
    let inventory = snapshot.list_all()?;
    let is_due = |slice: &&FileSlice| !slice.logs.is_empty() && !taken.contains(&group_of(slice));
    let operation = |slice: &FileSlice| {
        inventory.verify(slice)?;
        Ok(CompactionOperation {
            partition_path: slice.partition.to_string(),
            file_id: slice.file_id.to_string(),
            base_instant_time: slice.base_instant.clone(),
            data_file_path: slice.base.as_ref().map(|base| base.name.to_string()),
            delta_file_paths: slice.logs.iter().map(|log| log.name.to_string()).collect(),
        })
    };
    let operations = inventory.slices().iter().filter(is_due).map(operation).collect::<Result<Vec<_>>>()?;
    (!operations.is_empty()).then(|| encode_compaction_plan(&operations)).transpose()
}

/// Merges what had been committed when `instant` was requested, which is what its plan lists.
fn run(service: &Service<'_>, instant: &Instant) -> Result<Compaction> {
    let (store, groups) = (service.store(), planned_groups(service.store(), instant)?);
    let latest = Snapshot::latest(store)?;
    let then = Snapshot::load(store, latest.view().timeline().clone(), Bound::Completed(instant.requested().clone()))?;
    let snapshot = then.with_schema(latest.schema().clone());
    let mut slices = Vec::new();
    for partition in groups.iter().map(|(partition, _)| partition).collect::<HashSet<_>>() {
        let inventory = snapshot.list(&partition.parse::<PartitionPath>()?)?;
        for slice in inventory.slices().iter().filter(|slice| groups.contains(&group_of(slice))) {
            inventory.verify(slice)?;
            slices.push(slice.clone());
        }
    }
    slices.sort_by_key(group_of);
    let mut metadata = CommitMetadata::default();
    (metadata.compacted, metadata.operation_type) = (true, Some("COMPACT".to_owned()));
    metadata.extra_metadata.insert(CommitMetadata::SCHEMA.to_owned(), snapshot.schema().record().to_json());
    service.rewrite(instant, &snapshot, &slices, metadata).map(|_| describe(instant, groups.len(), true))
}

fn planned_groups(store: &hudi_state::TableStore, instant: &Instant) -> Result<HashSet<(String, String)>> {
    let plan = store.load(&instant.as_requested(), ServicePlan::decode)?;
    Ok(plan.into_iter().flat_map(|plan| plan.groups).map(|group| (group.partition_path, group.file_id)).collect())
}

fn group_of(slice: &FileSlice) -> (String, String) {
    (slice.partition.to_string(), slice.file_id.to_string())
}

fn describe(instant: &Instant, file_groups: usize, completed: bool) -> Compaction {
    Compaction { instant: instant.requested().clone(), file_groups, completed }
}
