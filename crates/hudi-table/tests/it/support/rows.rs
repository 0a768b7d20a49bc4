//! The rows that most tests write, and the changes made of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use hudi_table::{Operation, Query, Result, Table};

const PARTITIONS: [&str; 4] = ["a", "b", "c", "cold"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub(crate) part: &'static str,
    pub(crate) id: i64,
    pub(crate) ts: i64,
    pub(crate) qty: i64,
    /// A batch has this column only if some row has a value for it.
    pub(crate) extra: Option<i64>,
    /// `_hoodie_is_deleted`, which a batch has only if some row is marked.
    pub(crate) is_deleted: bool,
}

/// A row in the partition `a`.
pub(crate) fn row(id: i64, ts: i64, qty: i64) -> Row {
    Row { part: "a", id, ts, qty, extra: None, is_deleted: false }
}

impl Row {
    pub(crate) fn within(self, part: &'static str) -> Self {
        Self { part, ..self }
    }

    pub(crate) fn deleted(self) -> Self {
        Self { is_deleted: true, ..self }
    }

    pub(crate) fn key(&self) -> (&'static str, i64) {
        (self.part, self.id)
    }
}

/// One write.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Upsert(Vec<Row>),
    Insert(Vec<Row>),
    BulkInsert(Vec<Row>),
    /// With the rows' ordering values.
    Delete(Vec<Row>),
    /// With no ordering values.
    DeleteKeys(Vec<Row>),
    DeletePartition(Vec<Row>),
    Overwrite(Vec<Row>),
    OverwriteTable(Vec<Row>),
}

impl Change {
    pub(crate) fn operation(&self) -> Operation {
        self.parts().0
    }

    pub(crate) fn rows(&self) -> &[Row] {
        self.parts().1
    }

    pub(crate) fn batch(&self) -> RecordBatch {
        let all = batch(self.rows());
        match self {
            Self::DeleteKeys(_) => all.project(&[0, 1]).unwrap(),
            Self::DeletePartition(_) => all.project(&[1]).unwrap(),
            _ => all,
        }
    }

    fn parts(&self) -> (Operation, &[Row]) {
        match self {
            Self::Upsert(rows) => (Operation::Upsert, rows),
            Self::Insert(rows) => (Operation::Insert, rows),
            Self::BulkInsert(rows) => (Operation::BulkInsert, rows),
            Self::Delete(rows) | Self::DeleteKeys(rows) => (Operation::Delete, rows),
            Self::DeletePartition(rows) => (Operation::DeletePartition, rows),
            Self::Overwrite(rows) => (Operation::Overwrite, rows),
            Self::OverwriteTable(rows) => (Operation::OverwriteTable, rows),
        }
    }
}

pub(crate) fn batch(rows: &[Row]) -> RecordBatch {
    let longs = |value: fn(&Row) -> Option<i64>| Arc::new(rows.iter().map(value).collect::<Int64Array>()) as ArrayRef;
    let mut columns = vec![
        ("id", longs(|row| Some(row.id))),
        ("part", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.part)))),
        ("ts", longs(|row| Some(row.ts))),
        ("qty", longs(|row| Some(row.qty))),
    ];
    if rows.iter().any(|row| row.extra.is_some()) {
        columns.push(("extra", longs(|row| row.extra)));
    }
    if rows.iter().any(|row| row.is_deleted) {
        let flags: BooleanArray = rows.iter().map(|row| Some(row.is_deleted)).collect();
        columns.push(("_hoodie_is_deleted", Arc::new(flags)));
    }
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A query's rows, sorted.
pub(crate) fn read_rows(table: &Table, query: &Query) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for batch in table.read(query)? {
        let batch = batch?;
        let longs = |name| batch.column_by_name(name).map(AsArray::as_primitive::<Int64Type>);
        let [id, ts, qty] = ["id", "ts", "qty"].map(|name| longs(name).unwrap());
        let (part, mut extra) = (batch["part"].as_string::<i32>(), longs("extra").into_iter().flatten());
        let mut flags = batch.column_by_name("_hoodie_is_deleted").map(AsArray::as_boolean).into_iter().flatten();
        rows.extend((0..batch.num_rows()).map(|index| Row {
            part: PARTITIONS.into_iter().find(|known| *known == part.value(index)).unwrap(),
            id: id.value(index),
            ts: ts.value(index),
            qty: qty.value(index),
            extra: extra.next().flatten(),
            is_deleted: flags.next().flatten().unwrap_or(false),
        }));
    }
    rows.sort_unstable();
    Ok(rows)
}
