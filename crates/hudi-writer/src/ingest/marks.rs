//! The column that marks rows as deletes.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use hudi_error::{Error, Result};
use hudi_schema::{TableSchema, find_field, folded_name, meta, root_of};

use crate::{Operation, WriteOptions};

/// A marker is not stored, so it cannot be a column that the table has or needs.
pub(super) fn check_marker(before: &TableSchema, options: &WriteOptions) -> Result<()> {
    let Some(marker) = &options.delete_if else { return Ok(()) };
    let refuse = |cause: &str| Err(Error::invalid_input(cause).in_column(marker));
    match options.operation {
        Some(Operation::DeletePartition) => return refuse("`delete-partition` takes no delete marker"),
        Some(Operation::Delete) => return Ok(()),
        _ => {}
    }
    let spec = &options.table;
    let partitions = spec.partition_by.iter().flatten().map(|level| &level.column);
    let mut defining = spec.key.iter().chain(&spec.order_by).flatten().chain(partitions);
    if defining.any(|field| folded_name(field) == folded_name(marker)) {
        return refuse("a delete marker is not stored, so it cannot be a key, partition or ordering column");
    }
    if find_field(before.user().fields(), marker).is_some() && folded_name(marker) != meta::IS_DELETED {
        return refuse("the table stores this column, and a delete marker is not stored; mark deletes in another");
    }
    Ok(())
}

/// Whether the column `marker` marks each row.
pub(super) fn marked(input: &RecordBatch, marker: &str) -> Result<Vec<bool>> {
    let Some(column) = find_field(input.schema_ref().fields(), marker) else {
        let cause = match root_of(input.schema_ref(), marker) {
            Ok(_) => "a delete marker must be a whole column".to_owned(),
            Err(error) => format!("the delete marker is missing: {}", error.message()),
        };
        return Err(Error::invalid_input(cause).in_column(marker));
    };
    flags(input.column(column)).map_err(|error| error.in_column(marker))
}

fn flags(values: &ArrayRef) -> Result<Vec<bool>> {
    let not_a_flag = || Error::invalid_input("a delete marker must be true, false, 1, 0, yes, no or null");
    let convert = |kind| cast(values, &kind).map_err(|_| not_a_flag());
    let flags: Vec<_> = if values.data_type().is_numeric() {
        let flag = |number: f64| (number == 0.0 || number == 1.0).then_some(number == 1.0);
        convert(DataType::Float64)?.as_primitive::<Float64Type>().iter().map(|number| number.and_then(flag)).collect()
    } else {
        convert(DataType::Boolean)?.as_boolean().iter().collect()
    };
    let nulls = values.logical_nulls();
    let read = |(row, flag): (usize, Option<bool>)| {
        let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        flag.or(is_null.then_some(false)).ok_or_else(|| not_a_flag().at_row(row as u64))
    };
    flags.into_iter().enumerate().map(read).collect()
}
