//! Merging a slice whose logs do not fit in memory: both sides are split on disk by a hash of the key, and each
//! share is then merged alone.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, UInt8Array, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{Field, Schema, SchemaRef, UInt8Type};
use hudi_error::{Classify, Error, Result};
use hudi_exec::{Batches, Piece, Resources, SpillFile, make_batch};
use hudi_schema::{MergeRule, RowKind};

use crate::LogChunk;
use crate::logs::Origin;
use crate::merge::Merger;
use crate::slice::{KeyedRows, leading};

const MAX_SHARES: usize = 4096;

pub(crate) struct Overflow {
    file: Arc<SpillFile>,
    hasher: ahash::RandomState,
    shares: Vec<Share>,
}

#[derive(Default)]
struct Share {
    /// Rows, then their keys, order keys and kinds.
    logs: Vec<(Piece, Arc<Origin>)>,
    /// Rows, then their keys.
    base: Vec<Piece>,
}

impl Overflow {
    /// Room for log records that would take `expected` bytes in memory.
    pub(crate) fn new(resources: &Resources, expected: usize) -> Self {
        let shares = expected.div_ceil(resources.lane_memory() / 2).clamp(2, MAX_SHARES);
        let hasher = ahash::RandomState::with_seeds(1, 2, 3, 4);
        Self { file: SpillFile::new(resources), hasher, shares: (0..shares).map(|_| Share::default()).collect() }
    }

    pub(crate) fn add_log(&mut self, chunk: &LogChunk) -> Result<()> {
        let kinds = UInt8Array::from_iter_values(chunk.kinds.iter().map(|kind| kind.code()));
        for (share, piece) in self.split(&chunk.rows, &chunk.keys, &[Arc::new(chunk.order.clone()), Arc::new(kinds)])? {
            self.shares[share].logs.push((piece, chunk.origin.clone()));
        }
        Ok(())
    }

    pub(crate) fn merge(
        mut self,
        rule: Arc<MergeRule>,
        schema: SchemaRef,
        base: impl Iterator<Item = Result<KeyedRows>>,
    ) -> Result<Batches> {
        for rows in base {
            let (rows, keys) = rows?;
            let keys = keys.ok_or_else(|| Error::internal("base rows were read without their keys"))?;
            self.split(&rows, &keys, &[])?.into_iter().for_each(|(share, piece)| self.shares[share].base.push(piece));
        }
        Ok(Box::new(self.shares.into_iter().flat_map(move |share| {
            share.merge(&rule, schema.clone()).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        })))
    }

    fn split(&self, rows: &RecordBatch, keys: &StringArray, extra: &[ArrayRef]) -> Result<Vec<(usize, Piece)>> {
        let columns = [rows.columns(), &[Arc::new(keys.clone())], extra].concat();
        let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        let batch = make_batch(&Arc::new(Schema::new(fields)), columns, keys.len())?;
        let mut members = vec![Vec::new(); self.shares.len()];
        (0..keys.len()).for_each(|row| {
            members[self.hasher.hash_one(keys.value(row)) as usize % self.shares.len()].push(row as u32)
        });
        let spill = |(share, rows): (usize, Vec<u32>)| {
            Ok((share, self.file.append(&take_record_batch(&batch, &UInt32Array::from(rows)).or_internal()?)?))
        };
        members.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(spill).collect()
    }
}

impl Share {
    fn merge(self, rule: &Arc<MergeRule>, schema: SchemaRef) -> Result<Batches> {
        let width = schema.fields().len();
        let chunks = self.logs.into_iter().map(|(piece, origin)| {
            let batch = piece.load()?;
            let kinds = batch
                .column(width + 2)
                .as_primitive::<UInt8Type>()
                .values()
                .iter()
                .map(|kind| RowKind::from_code(*kind));
            let (keys, order) = (batch.column(width).as_string().clone(), batch.column(width + 1).as_binary().clone());
            Ok(LogChunk {
                rows: leading(&batch, &schema)?,
                keys,
                order,
                kinds: kinds.collect(),
                positions: None,
                origin,
            })
        });
        let merger = Merger::new(rule.clone(), &schema, chunks.collect::<Result<_>>()?, false);
        Ok(merger.merge(self.base.into_iter().map(move |piece| {
            let batch = piece.load()?;
            Ok((leading(&batch, &schema)?, Some(batch.column(width).as_string().clone())))
        })))
    }
}
