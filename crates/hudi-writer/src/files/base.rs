//! A base file being written, which gathers rows into row groups of an even size.

use arrow::array::ArrayRef;
use hudi_error::Result;
use hudi_exec::{array_bytes, rows_within};
use hudi_fs_layout::{FileName, PartitionPath};
use hudi_parquet::{BaseFileWriter, Chunk};
use hudi_state::MarkerKind;
use hudi_timeline::WriteStat;

use super::FileWriter;

/// Small enough that scattered changes leave many column chunks as they were, and large enough to compress well.
pub(super) const ROW_GROUP_ROWS: usize = 65_536;
pub(super) const ROW_GROUP_BYTES: usize = 24 << 20;

pub(super) struct BaseFile<'a> {
    pub(super) writer: BaseFileWriter<'a>,
    name: FileName,
    partition: PartitionPath,
    /// Runs of rows, each as its columns.
    waiting: Vec<Vec<ArrayRef>>,
    waiting_rows: usize,
    waiting_bytes: usize,
    /// The file bytes for each row of the last row group that was encoded here.
    pub(super) bytes_per_row: Option<f64>,
    pub(super) inserted: u64,
}

impl<'a> BaseFile<'a> {
    pub(super) fn create(
        files: &'a FileWriter<'_>,
        name: FileName,
        partition: &PartitionPath,
        kind: MarkerKind,
    ) -> Result<Self> {
        let writer = BaseFileWriter::new(files.create(partition, &name, kind)?, &name.to_string(), &files.layout)?;
        let partition = partition.clone();
        Ok(Self {
            writer,
            name,
            partition,
            waiting: Vec::new(),
            waiting_rows: 0,
            waiting_bytes: 0,
            bytes_per_row: None,
            inserted: 0,
        })
    }

    /// The rows that have been given but not yet encoded.
    pub(super) fn waiting_rows(&self) -> usize {
        self.waiting_rows
    }

    /// Adds rows, as their stored columns.
    pub(super) fn push(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (rows, bytes) = (columns[0].len(), columns.iter().map(array_bytes).sum::<usize>());
        let mut start = 0;
        while start < rows {
            let room = rows_within(ROW_GROUP_BYTES.saturating_sub(self.waiting_bytes), rows, bytes)
                .min(ROW_GROUP_ROWS - self.waiting_rows);
            let count = room.min(rows - start);
            self.waiting.push(columns.iter().map(|column| column.slice(start, count)).collect());
            self.waiting_rows += count;
            self.waiting_bytes += bytes / rows * count;
            start += count;
            if count == room {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Ends the row group unless it is less than half full.
    pub(super) fn flush_if_sizable(&mut self) -> Result<()> {
        if self.waiting_rows >= ROW_GROUP_ROWS / 2 || self.waiting_bytes >= ROW_GROUP_BYTES / 2 {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Ends the row group.
    pub(super) fn flush(&mut self) -> Result<()> {
        let (runs, rows) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.waiting_rows));
        self.waiting_bytes = 0;
        let before = self.writer.projected_size();
        self.writer.write_row_group(rows, None, |column| {
            Ok(Chunk::Values(runs.iter().map(|run| run[column].clone()).collect()))
        })?;
        if rows > 0 {
            self.bytes_per_row = Some((self.writer.projected_size() - before) as f64 / rows as f64);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<WriteStat> {
        self.flush()?;
        let written = self.writer.finish()?;
        let mut stat = super::stat(&self.partition, &self.name, written.rows, written.bytes);
        stat.num_inserts = self.inserted as i64;
        Ok(stat)
    }
}
