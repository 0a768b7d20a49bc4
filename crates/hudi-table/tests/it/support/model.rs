//! What a table ordered by event time should hold, worked out in the plainest way.

use std::collections::BTreeMap;

use super::{Change, Row};

#[derive(Clone, Debug, Default)]
pub(crate) struct Model {
    /// Each row, with the number of the change that wrote it.
    rows: BTreeMap<(&'static str, i64), (Row, usize)>,
    changes: usize,
}

impl Model {
    pub(crate) fn apply(&mut self, change: &Change) {
        self.changes += 1;
        let rows = change.rows();
        match change {
            Change::DeletePartition(_) | Change::Overwrite(_) => {
                self.rows.retain(|(part, _), _| rows.iter().all(|row| row.part != *part));
            }
            Change::OverwriteTable(_) => self.rows.clear(),
            _ => {}
        }
        match change {
            Change::DeletePartition(_) => {}
            Change::DeleteKeys(_) => rows.iter().for_each(|row| _ = self.rows.remove(&row.key())),
            Change::Delete(_) => self.merge(rows.iter().map(|row| row.deleted()).collect()),
            _ => self.merge(rows.to_vec()),
        }
    }

    /// The model as it would be after `change`.
    pub(crate) fn after(&self, change: &Change) -> Self {
        let mut next = self.clone();
        next.apply(change);
        next
    }

    pub(crate) fn contains(&self, row: &Row) -> bool {
        self.rows.contains_key(&row.key())
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        self.rows_since(&Self::default())
    }

    /// The rows that were last written after `earlier`.
    pub(crate) fn rows_since(&self, earlier: &Self) -> Vec<Row> {
        self.rows.values().filter(|(_, written)| *written > earlier.changes).map(|(row, _)| *row).collect()
    }

    fn merge(&mut self, mut rows: Vec<Row>) {
        // The sort is stable, so the later of two tied rows comes last and wins.
        rows.sort_by_key(|row| row.ts);
        for row in rows {
            if self.rows.get(&row.key()).is_some_and(|(stored, _)| stored.ts > row.ts) {
                continue;
            }
            if row.is_deleted {
                self.rows.remove(&row.key());
            } else {
                self.rows.insert(row.key(), (row, self.changes));
            }
        }
    }
}
