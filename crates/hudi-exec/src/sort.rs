//! Sorting more rows than fit in memory.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use hudi_error::Result;

use crate::{Piece, Resources, RowRef, SpillFile, batch_bytes, gather, rows_within};

/// How many sorted runs are merged at once.
const FAN_IN: usize = 64;
/// Keeps every gathered array far from the end of 32-bit offsets.
const MAX_RUN_BYTES: usize = 512 << 20;

type Run = VecDeque<Piece>;

/// A stable sort of batches by their last column, which is binary and has no nulls.
///
/// ```
/// use arrow::array::record_batch;
/// use hudi_exec::{Resources, Sorter};
///
/// let mut sorter = Sorter::new(&Resources::default());
/// sorter.push(record_batch!(("n", Int32, [2, 1]), ("key", Binary, [b"b", b"a"]))?)?;
/// let mut sorted = Vec::new();
/// sorter.finish(|batch| Ok(sorted.push(batch)))?;
/// assert_eq!(sorted, [record_batch!(("n", Int32, [1, 2]), ("key", Binary, [b"a", b"b"]))?]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Sorter {
    held: Vec<RecordBatch>,
    held_bytes: usize,
    budget: usize,
    runs: Vec<Run>,
    file: Arc<SpillFile>,
}

impl Sorter {
    /// A sorter that holds half of one task's memory.
    pub fn new(resources: &Resources) -> Self {
        let budget = (resources.lane_memory() / 2).min(MAX_RUN_BYTES);
        Self { held: Vec::new(), held_bytes: 0, budget, runs: Vec::new(), file: SpillFile::new(resources) }
    }

    /// Adds rows.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let bytes = batch.get_array_memory_size().min(2 * batch_bytes(&batch));
        self.held_bytes += bytes + batch.num_rows() * size_of::<(&[u8], RowRef)>();
        self.held.push(batch);
        if self.held_bytes > self.budget { self.spill() } else { Ok(()) }
    }

    /// Gives `emit` every row, in order.
    pub fn finish(mut self, emit: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            return self.sort_held(emit);
        }
        self.spill()?;
        let mut runs = std::mem::take(&mut self.runs);
        while runs.len() > FAN_IN {
            let merged = runs.chunks(FAN_IN).map(|some| {
                let mut run = Run::new();
                self.merge(some.to_vec(), |batch| self.file.append(&batch).map(|piece| run.push_back(piece)))?;
                Ok(run)
            });
            runs = merged.collect::<Result<_>>()?;
        }
        self.merge(runs, emit)
    }

    /// A merge holds one piece of each run, and its output as much again.
    fn piece_bytes(&self) -> usize {
        self.budget / FAN_IN / 2
    }

    fn spill(&mut self) -> Result<()> {
        let mut run = Run::new();
        self.sort_held(|batch| self.file.append(&batch).map(|piece| run.push_back(piece)))?;
        self.runs.push(run);
        (self.held, self.held_bytes) = (Vec::new(), 0);
        Ok(())
    }

    fn sort_held(&self, mut emit: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        let mut order = Vec::with_capacity(self.held.iter().map(RecordBatch::num_rows).sum());
        for (index, batch) in self.held.iter().enumerate() {
            order.extend((0..batch.num_rows()).map(|row| (keys(batch).value(row), (index, row))));
        }
        order.sort_unstable();
        for chunk in order.chunks(rows_within(self.piece_bytes(), order.len(), self.held_bytes)) {
            let rows: Vec<_> = chunk.iter().map(|(_, row)| *row).collect();
            emit(gather(self.held[0].schema_ref(), &self.held, &rows)?)?;
        }
        Ok(())
    }

    /// Works in rounds. Each gives out rows until one run's loaded piece is used up, and then loads that run's next.
    fn merge(&self, mut runs: Vec<Run>, mut emit: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        runs.retain(|run| !run.is_empty());
        let mut loaded = runs.iter_mut().flat_map(Run::pop_front).map(|it| it.load()).collect::<Result<Vec<_>>>()?;
        let mut next = vec![0; loaded.len()];
        loop {
            let head = |run: usize, row: usize| {
                (row < loaded[run].num_rows()).then(|| Reverse((keys(&loaded[run]).value(row), run)))
            };
            let mut heads: BinaryHeap<_> = (0..loaded.len()).filter_map(|run| head(run, next[run])).collect();
            let (mut rows, mut used_up) = (Vec::new(), None);
            while let Some(Reverse((_, run))) = heads.pop() {
                rows.push((run, next[run]));
                next[run] += 1;
                let Some(head) = head(run, next[run]) else {
                    used_up = Some(run);
                    break;
                };
                heads.push(head);
            }
            let Some(run) = used_up else { return Ok(()) };
            for chunk in rows.chunks(rows_within(self.piece_bytes(), loaded[run].num_rows(), batch_bytes(&loaded[run])))
            {
                emit(gather(loaded[0].schema_ref(), &loaded, chunk)?)?;
            }
            if let Some(piece) = runs[run].pop_front() {
                (loaded[run], next[run]) = (piece.load()?, 0);
            }
        }
    }
}

fn keys(batch: &RecordBatch) -> &BinaryArray {
    batch.column(batch.num_columns() - 1).as_binary()
}
