//! Chosen rows of a partition, in a new order, with memory bounded even when the rows are on disk.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use hudi_error::{Classify, Result};
use hudi_exec::{Piece, RowRef, SpillFile, gather, rows_within};

use crate::shuffle::PartitionRows;

const WINDOW_BYTES: usize = 8 << 20;

/// A list of rows that is read by ranges.
pub(crate) struct Picked {
    schema: SchemaRef,
    /// How many rows take about [`WINDOW_BYTES`].
    window_rows: usize,
    store: Store,
}

enum Store {
    /// The partition's batches, and each listed row's number in the partition.
    Memory { batches: Vec<RecordBatch>, starts: Vec<u32>, numbers: Vec<u32> },
    /// For each window of the list, pieces that hold its rows, with each row's place in the window.
    Disk(Vec<Vec<(Piece, Vec<u32>)>>),
}

impl Picked {
    /// The rows with these `numbers`. If some are on disk they are sorted there, `memory` bytes at a time.
    pub(crate) fn new(rows: &PartitionRows, numbers: Vec<u32>, spill: &Arc<SpillFile>, memory: usize) -> Result<Self> {
        let window_rows = rows_within(WINDOW_BYTES, rows.count, rows.rows.iter().map(Piece::bytes).sum());
        let starts: Vec<_> = rows
            .rows
            .iter()
            .scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.rows() as u32)))
            .collect();
        let resident: Option<Vec<_>> = rows.rows.iter().map(|piece| piece.resident().cloned()).collect();
        let store = match resident {
            _ if numbers.is_empty() => Store::Disk(Vec::new()),
            Some(batches) => Store::Memory { batches, starts, numbers },
            None => Store::Disk(distribute(rows, &starts, &numbers, window_rows, spill, memory / 2)?),
        };
        Ok(Self { schema: rows.schema.clone(), window_rows, store })
    }

    /// A reader of the list from `offset` on.
    pub(crate) fn cursor(&self, offset: usize) -> Cursor<'_> {
        Cursor { picked: self, next: offset, loaded: None }
    }
}

fn locate(starts: &[u32], number: u32) -> RowRef {
    let piece = starts.partition_point(|start| *start <= number) - 1;
    (piece, (number - starts[piece]) as usize)
}

fn distribute(
    rows: &PartitionRows,
    starts: &[u32],
    numbers: &[u32],
    window_rows: usize,
    spill: &Arc<SpillFile>,
    memory: usize,
) -> Result<Vec<Vec<(Piece, Vec<u32>)>>> {
    let mut windows = vec![Vec::new(); numbers.len().div_ceil(window_rows)];
    let mut first = 0;
    while first < rows.rows.len() {
        let run = run_within(&rows.rows[first..], memory);
        let batches = rows.rows[first..first + run].iter().map(Piece::load).collect::<Result<Vec<_>>>()?;
        let covered = starts[first]..starts.get(first + run).copied().unwrap_or(u32::MAX);
        for (window, numbers) in windows.iter_mut().zip(numbers.chunks(window_rows)) {
            let members = numbers.iter().zip(0..).filter(|(number, _)| covered.contains(number));
            let (refs, places): (Vec<_>, Vec<u32>) =
                members.map(|(number, place)| (locate(&starts[first..], *number), place)).unzip();
            if !refs.is_empty() {
                window.push((spill.append(&gather(&rows.schema, &batches, &refs)?)?, places));
            }
        }
        first += run;
    }
    Ok(windows)
}

/// How many of the first `pieces` fit in `memory`. At least one does.
fn run_within(pieces: &[Piece], memory: usize) -> usize {
    let totals = pieces.iter().scan(0, |total, piece| {
        *total += piece.bytes();
        Some(*total)
    });
    totals.take_while(|total| *total <= memory).count().max(1)
}

/// Reads a [`Picked`] list forwards.
pub(crate) struct Cursor<'a> {
    picked: &'a Picked,
    next: usize,
    /// A window's number and its rows.
    loaded: Option<(usize, RecordBatch)>,
}

impl Cursor<'_> {
    /// How many rows to take at a time when the number is free to choose.
    pub(crate) fn comfortable_rows(&self) -> usize {
        self.picked.window_rows
    }

    /// The next `count` rows: their keys, then the user's columns.
    pub(crate) fn take(&mut self, count: usize) -> Result<RecordBatch> {
        let Picked { schema, window_rows, store } = self.picked;
        let Range { start, end } = self.next..self.next + count;
        self.next = end;
        match store {
            Store::Memory { batches, starts, numbers } => gather(
                schema,
                batches,
                &numbers[start..end].iter().map(|number| locate(starts, *number)).collect::<Vec<_>>(),
            ),
            Store::Disk(windows) => {
                let (mut parts, mut at) = (Vec::new(), start);
                while at < end {
                    let (window, offset) = (at / window_rows, at % window_rows);
                    let rows = self.window(window, &windows[window])?;
                    parts.push(rows.slice(offset, (end - at).min(rows.num_rows() - offset)));
                    at = (window + 1) * window_rows;
                }
                concat_batches(schema, &parts).or_internal()
            }
        }
    }

    fn window(&mut self, number: usize, pieces: &[(Piece, Vec<u32>)]) -> Result<RecordBatch> {
        if let Some((_, rows)) = self.loaded.as_ref().filter(|(loaded, _)| *loaded == number) {
            return Ok(rows.clone());
        }
        let batches = pieces.iter().map(|(piece, _)| piece.load()).collect::<Result<Vec<_>>>()?;
        let mut refs = vec![(0, 0); batches.iter().map(RecordBatch::num_rows).sum()];
        for (batch, (_, places)) in pieces.iter().enumerate() {
            places.iter().enumerate().for_each(|(row, place)| refs[*place as usize] = (batch, row));
        }
        Ok(self.loaded.insert((number, gather(&self.picked.schema, &batches, &refs)?)).1.clone())
    }
}
