//! An input's rows, in batches of bounded size.

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use hudi_error::{Error, Result};

use crate::Input;
use crate::sizes::{row_sizes, run_ends};

const BATCH_ROWS: usize = 32_768;
/// A little above the batches that readers of files aim at, so that those stay whole.
const BATCH_BYTES: usize = 10 << 20;

/// Rows of one input, and where they began in it.
pub(super) struct Part {
    pub(super) input: usize,
    pub(super) first_row: u64,
    pub(super) rows: RecordBatch,
    /// What the rows take once they are unpacked.
    pub(super) bytes: usize,
}

/// The parts of the input that has this `index` among a write's.
pub(super) fn parts(index: usize, input: Input<'_>) -> impl Iterator<Item = Result<Part>> + '_ {
    let mut next_row = 0;
    input.flat_map(move |batch| -> Vec<Result<Part>> {
        let part = |(rows, bytes): (RecordBatch, usize)| {
            let first_row = next_row;
            next_row += rows.num_rows() as u64;
            Ok(Part { input: index, first_row, rows, bytes })
        };
        match batch {
            Ok(batch) => cut(&batch).into_iter().map(part).collect(),
            Err(ArrowError::ExternalError(cause)) => vec![Err(Error::invalid_input(cause))],
            Err(cause) => vec![Err(Error::invalid_input(cause).in_input(index))],
        }
    })
}

/// Slices of `batch`, each with its bytes.
fn cut(batch: &RecordBatch) -> Vec<(RecordBatch, usize)> {
    let mut slices = Vec::new();
    for first in (0..batch.num_rows()).step_by(BATCH_ROWS) {
        let (sizes, mut start) = (row_sizes(&batch.slice(first, BATCH_ROWS.min(batch.num_rows() - first))), 0);
        for end in run_ends(sizes.iter().copied(), BATCH_BYTES) {
            slices.push((batch.slice(first + start, end - start), sizes[start..end].iter().sum()));
            start = end;
        }
    }
    slices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_is_cut_by_what_it_unpacks_to() {
        let values = hudi_parquet::repeated_text(&"x".repeat((1 << 20) - 4), 25);
        let slices = cut(&RecordBatch::try_from_iter([("text", values)]).unwrap());
        let shape: Vec<_> = slices.iter().map(|(rows, bytes)| (rows.num_rows(), bytes >> 20)).collect();
        assert_eq!(shape, [(10, 10), (10, 10), (5, 5)]);
    }
}
