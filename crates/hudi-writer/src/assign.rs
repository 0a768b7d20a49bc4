//! The third stage: turn the partitions' decisions into tasks, and choose the small files that inserts fill.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use hudi_error::{Error, Result};
use hudi_exec::{Piece, Resources, SpillFile};
use hudi_fs_layout::{FileId, FileSlice, PartitionPath};
use hudi_index::KeyScan;
use hudi_reader::{Inventory, Snapshot};
use hudi_schema::MergeRule;
use hudi_timeline::{InstantTime, TableType};

use crate::conflicts::Services;
use crate::decide::{Change, GroupChanges, decide};
use crate::picked::Picked;
use crate::shuffle::{PartitionRows, Shuffled};
use crate::{Operation, WriteSettings, writable};

/// Once a partition has this many small file groups, one that has logs is rewritten to take inserts.
const CROWD: usize = 4;
/// The size up to which that is cheaper than a further file group.
const TINY_SLICE: u64 = 8 << 20;

/// Everything that a write will do.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) tasks: Vec<Task>,
    pub(crate) replaced: Vec<(PartitionPath, FileId)>,
    /// The partitions in which a concurrent commit could make the plan wrong.
    pub(crate) partitions: Vec<PartitionPath>,
}

/// Work that runs on one lane, in order.
pub(crate) struct Task {
    pub(crate) partition: PartitionPath,
    /// The file groups that change. Inserts fill them, and then new groups.
    pub(crate) groups: Vec<GroupWork>,
    pub(crate) inserts: Option<Inserts>,
}

pub(crate) struct GroupWork {
    pub(crate) slice: FileSlice,
    pub(crate) method: Method,
    pub(crate) changes: Vec<Change>,
    /// The rows of the partition's changes, and where this group's begin among them.
    pub(crate) rows: (Arc<Picked>, usize),
}

pub(crate) enum Method {
    /// A new base file from the old one.
    Rewrite,
    /// A new base file from the old one and its logs.
    MergeAndRewrite,
    /// A log file. Before table version 8 it is named after this instant, and has this version.
    Log(InstantTime, u32),
}

pub(crate) struct Inserts {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) chosen: BooleanBuffer,
}

impl Plan {
    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.replaced.is_empty()
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &GroupWork> {
        self.tasks.iter().flat_map(|task| &task.groups)
    }

    /// The rows inserted, updated and deleted.
    pub(crate) fn counts(&self) -> (u64, u64, u64) {
        let new: usize =
            self.tasks.iter().flat_map(|task| &task.inserts).map(|inserts| inserts.chosen.count_set_bits()).sum();
        let (revived, updated, deleted) =
            self.groups().map(|group| tally(&group.changes)).fold((0, 0, 0), |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2));
        (new as u64 + revived, updated, deleted)
    }
}

/// How many of `changes` bring a row back, update one, and delete one.
pub(crate) fn tally(changes: &[Change]) -> (u64, u64, u64) {
    let count = |test: fn(&Change) -> bool| changes.iter().filter(|change| test(change)).count() as u64;
    (count(|it| it.revives), count(|it| !it.revives && !it.is_delete), count(|it| it.is_delete))
}

struct Planner<'a> {
    snapshot: &'a Snapshot,
    scan: KeyScan<'a>,
    operation: Operation,
    settings: &'a WriteSettings,
    services: &'a Services,
    resources: &'a Resources,
    spill: Arc<SpillFile>,
}

pub(crate) fn plan(
    snapshot: &Snapshot,
    rule: &MergeRule,
    operation: Operation,
    settings: &WriteSettings,
    services: &Services,
    rows: Shuffled,
    resources: &Resources,
) -> Result<Plan> {
    let (scan, spill) = (KeyScan::new(snapshot, rule)?, SpillFile::new(resources));
    let planner = Planner { snapshot, scan, operation, settings, services, resources, spill };
    resources.progress().begin("finding keys", Some(rows.partitions.len() as u64));
    let parts = resources.run(rows.partitions.into_iter().collect(), |(path, rows)| planner.partition(path, rows))?;
    let mut plan = Plan::default();
    for part in parts {
        plan.tasks.extend(part.tasks);
        plan.replaced.extend(part.replaced);
        plan.partitions.extend(part.partitions);
    }
    if operation == Operation::OverwriteTable {
        plan.replaced = groups_of(&snapshot.list_all()?);
    }
    // The longest first, so that the lanes finish together.
    plan.tasks.sort_by_key(|task| std::cmp::Reverse(task.weight()));
    Ok(plan)
}

impl Task {
    fn weight(&self) -> u64 {
        let rewritten =
            self.groups.iter().filter(|group| !matches!(group.method, Method::Log(..))).map(|group| group.slice.size());
        rewritten.sum::<u64>() + self.inserts.as_ref().map_or(0, Inserts::bytes)
    }
}

impl Inserts {
    /// About how much memory the chosen rows take, which is more than they take in a file.
    fn bytes(&self) -> u64 {
        let all: usize = self.pieces.iter().map(Piece::bytes).sum();
        (all.div_ceil(self.chosen.len().max(1)) * self.chosen.count_set_bits()) as u64
    }
}

impl Planner<'_> {
    fn partition(&self, partition: PartitionPath, rows: PartitionRows) -> Result<Plan> {
        let inventory = self.snapshot.list(&partition)?;
        let mut plan = Plan::default();
        let slices = match self.operation {
            Operation::Upsert | Operation::Delete | Operation::Insert => inventory.slices(),
            _ => &[],
        };
        writable::check_slices(inventory.slices())?;
        slices.iter().try_for_each(|slice| inventory.verify(slice))?;
        let searched = if self.operation.looks_keys_up() { slices } else { &[] };
        let mut decision = decide(&rows, searched, &self.scan, self.resources.lane_memory())?;
        decision.groups.resize_with(slices.len(), GroupChanges::default);

        let numbers: Vec<_> =
            decision.groups.iter().flat_map(|group| &group.changes).map(|change| change.row).collect();
        let picked = Arc::new(Picked::new(&rows, numbers, &self.spill, self.resources.lane_memory())?);
        let inserts =
            Some(Inserts { pieces: rows.rows, chosen: decision.inserts }).filter(|it| it.chosen.count_set_bits() > 0);
        let fillable = self.small_files(slices, inserts.as_ref().map_or(0, Inserts::bytes));
        let (mut filled, mut offset) = (Vec::new(), 0);
        for (index, (slice, group)) in slices.iter().zip(decision.groups).enumerate() {
            let takes_inserts = fillable.contains(&index);
            let method = self.method(slice, &inventory, takes_inserts || group.defies_logging)?;
            let work =
                GroupWork { slice: slice.clone(), method, rows: (picked.clone(), offset), changes: group.changes };
            offset += work.changes.len();
            if takes_inserts {
                filled.push(work);
            } else if !work.changes.is_empty() {
                plan.tasks.push(Task { partition: partition.clone(), groups: vec![work], inserts: None });
            }
        }
        if self.operation.replaces_file_groups() {
            plan.replaced = groups_of(&inventory);
        }
        if self.operation.replaces_file_groups() || (self.operation.looks_keys_up() && inserts.is_some()) {
            plan.partitions.push(partition.clone());
        }
        plan.tasks.extend(inserts.map(|inserts| Task { partition, groups: filled, inserts: Some(inserts) }));
        self.resources.progress().advance(1);
        Ok(plan)
    }

    /// The smallest of the small files, as many as `wanted` bytes could need.
    ///
    /// New keys never go to logs, where Java's indexes would not find them, so a slice with logs seldom takes any.
    fn small_files(&self, slices: &[FileSlice], mut wanted: u64) -> Vec<usize> {
        let is_free = |slice: &FileSlice| slice.pending_compaction.is_none() && !self.services.covers(slice);
        let is_small = |slice: &FileSlice| slice.size() < self.settings.small_file_limit() && is_free(slice);
        let (mut small, logged): (Vec<_>, Vec<_>) =
            (0..slices.len()).filter(|at| is_small(&slices[*at])).partition(|at| slices[*at].logs.is_empty());
        if small.is_empty() && logged.len() >= CROWD {
            let smallest = logged.into_iter().min_by_key(|index| slices[*index].size());
            small.extend(smallest.filter(|index| slices[*index].size() < TINY_SLICE));
        }
        small.sort_by_key(|index| slices[*index].size());
        small.retain(|index| {
            let is_needed = wanted > 0;
            wanted = wanted.saturating_sub(self.settings.max_file_size - slices[*index].size());
            is_needed
        });
        small
    }

    fn method(&self, slice: &FileSlice, inventory: &Inventory, needs_base_file: bool) -> Result<Method> {
        if let Some(compaction) = slice.pending_compaction.as_ref().filter(|_| needs_base_file) {
            return Err(Error::conflict(format!(
                "file group {} holds a key twice, which only a new base file can change, and is held by the \
                 pending compaction {compaction}; finish that first",
                slice.file_id
            ))
            .in_file(self.snapshot.store().describe(slice.partition.as_str())));
        }
        if needs_base_file || self.snapshot.store().config().table_type() != TableType::MergeOnRead {
            return Ok(if slice.logs.is_empty() { Method::Rewrite } else { Method::MergeAndRewrite });
        }
        let start = slice.pending_compaction.as_ref().unwrap_or(&slice.base_instant);
        Ok(Method::Log(start.clone(), next_log_version(inventory.listing().values().flatten(), &slice.file_id, start)))
    }
}

/// A version above that of every log with this id and instant, committed or not.
pub(crate) fn next_log_version<'a>(
    files: impl Iterator<Item = &'a hudi_fs_layout::DataFile>,
    id: &FileId,
    instant: &InstantTime,
) -> u32 {
    let names = files.map(|file| &file.name).filter(|name| name.file_id() == id && name.instant() == instant);
    names.filter_map(|name| name.log_version()).max().unwrap_or(0).saturating_add(1)
}

fn groups_of(inventory: &Inventory) -> Vec<(PartitionPath, FileId)> {
    inventory.slices().iter().map(|slice| (slice.partition.clone(), slice.file_id.clone())).collect()
}
