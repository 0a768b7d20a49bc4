//! The first stage: check each input row, bring it into the table's schema, and give it a key and a partition.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt8Array, new_null_array};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use hudi_error::{Classify, Error, Result};
use hudi_exec::{Resources, batch_bytes, make_batch, rows_within};
use hudi_schema::avro::{AvroType, Record};
use hudi_schema::{
    KeyGenerator, MergeRule, Partitioner, RowKind, TableSchema, conform, find_field, meta, root_of, storable_name,
    type_at, type_name,
};
use hudi_timeline::{TableConfig, TableType};
use rayon::prelude::*;

use crate::shuffle::{Prepared, Shuffle, Shuffled};
use crate::{Input, Operation, WriteOptions, WriteSettings};

const BATCH_ROWS: usize = 32_768;
const BATCH_BYTES: usize = 8 << 20;

/// The table's schema once it holds every input. Deletes do not change it.
pub(crate) fn evolve(
    before: &TableSchema,
    config: Option<&TableConfig>,
    options: &WriteOptions,
    inputs: &[Input<'_>],
    notes: &mut Vec<String>,
) -> Result<TableSchema> {
    if !options.operation.is_none_or(Operation::stores_rows) {
        return if config.is_some() {
            Ok(before.clone())
        } else {
            Err(Error::not_found("there is no table to delete from"))
        };
    }
    let mut schema = before.clone();
    for (index, input) in inputs.iter().enumerate() {
        let mut fields = input.schema().fields().to_vec();
        if let Some(marker) = options.delete_if.as_ref().and_then(|name| find_field(input.schema().fields(), name)) {
            fields.remove(marker);
        }
        let added =
            fields.iter().map(|field| field.name()).filter(|name| find_field(schema.user().fields(), name).is_none());
        for name in added.filter(|name| storable_name(name) != **name) {
            notes.push(format!(
                "column `{name}` is stored as `{}`: names can hold only letters, digits and `_`",
                storable_name(name)
            ));
        }
        let fields: Vec<_> = fields.iter().map(|field| typed_delete_flag(field)).collect();
        schema = schema.evolve(&Schema::new(fields)).map_err(|error| error.in_input(index))?;
        config
            .iter()
            .try_for_each(|config| check_widening(config, before, &schema))
            .map_err(|error| error.in_input(index))?;
    }
    Ok(schema)
}

/// Java casts the delete flag to a boolean, so it can have no other type.
fn typed_delete_flag(field: &Field) -> Field {
    if field.name() == meta::IS_DELETED { field.clone().with_data_type(DataType::Boolean) } else { field.clone() }
}

fn check_widening(config: &TableConfig, before: &TableSchema, after: &TableSchema) -> Result<()> {
    let refuse = |field: &str, old, new, why: &str| {
        Err(Error::invalid_input(format!("{} cannot widen to {}: {why}", type_name(old), type_name(new)))
            .in_column(field))
    };
    let types = |field: &str| {
        type_at(before.user(), field).ok().zip(type_at(after.user(), field).ok()).filter(|(old, new)| old != new)
    };
    for field in [config.key_fields(), config.partition_fields()].concat() {
        match types(&field) {
            Some((old, new)) if !new.is_integer() => {
                return refuse(&field, old, new, "keys or folders would be spelled anew");
            }
            _ => {}
        }
    }
    let has_old_logs = config.table_type() == TableType::MergeOnRead && !config.version().has_completion_times();
    for field in before.user().fields().iter().filter(|_| has_old_logs) {
        match types(field.name()) {
            Some((old, new)) if old.is_decimal() => {
                return refuse(field.name(), old, new, "Java 0.15 could not read the logs");
            }
            _ => {}
        }
    }
    Ok(())
}

pub(crate) struct Ingest<'a> {
    schema: &'a TableSchema,
    /// The key, then the user's columns.
    row_schema: SchemaRef,
    keys: KeyGenerator,
    partitioner: Partitioner,
    rule: MergeRule,
    operation: Operation,
    compares_rows: bool,
    delete_if: Option<&'a str>,
}

/// Rows of one input, and where they began in it.
struct Part {
    input: usize,
    first_row: u64,
    rows: RecordBatch,
}

impl<'a> Ingest<'a> {
    pub(crate) fn new(
        config: &TableConfig,
        schema: &'a TableSchema,
        keys: KeyGenerator,
        operation: Operation,
        settings: &WriteSettings,
        delete_if: Option<&'a str>,
    ) -> Result<Self> {
        let key = [schema.stored().fields()[meta::RECORD_KEY_INDEX].clone()];
        let combines = settings.combines_inserts && operation.stores_rows() && !keys.fields().is_empty();
        Ok(Self {
            schema,
            row_schema: Arc::new(Schema::new([&key, schema.user().fields().as_ref()].concat())),
            keys,
            partitioner: Partitioner::new(config, schema.user())?,
            rule: MergeRule::new(config.merge()?, schema.user())?,
            operation,
            compares_rows: operation.looks_keys_up() || combines,
            delete_if,
        })
    }

    pub(crate) fn rule(&self) -> &MergeRule {
        &self.rule
    }

    /// Reads every input to its end, while the rows read before are prepared on other threads.
    pub(crate) fn run(&self, inputs: Vec<Input<'_>>, resources: &Resources) -> Result<Shuffled> {
        resources.progress().begin("reading input", None);
        let mut shuffle = Shuffle::new(self.row_schema.clone(), resources);
        let mut parts = inputs.into_iter().enumerate().flat_map(|(index, input)| parts(index, input));
        let wave_bytes = (resources.memory_limit() / 16).min(32 << 20);
        let mut next_wave = move || {
            let (mut wave, mut bytes) = (Vec::new(), 0);
            while bytes < wave_bytes
                && let Some(part) = parts.next().transpose()?
            {
                bytes += batch_bytes(&part.rows) + 64 * part.rows.num_rows();
                wave.push(part);
            }
            Ok::<_, Error>(wave)
        };
        let mut wave = next_wave()?;
        while !wave.is_empty() {
            let mut absorbed = Ok(());
            // The input is read on the caller's thread, as it may block or have threads of its own.
            wave = rayon::in_place_scope(|scope| {
                scope.spawn(|_| absorbed = self.absorb(wave, &mut shuffle, resources));
                next_wave()
            })
            .or_else(|error| absorbed.clone().and(Err(error)))?;
            absorbed?;
        }
        Ok(shuffle.finish())
    }

    fn absorb(&self, wave: Vec<Part>, shuffle: &mut Shuffle, resources: &Resources) -> Result<()> {
        let prepare = |part: &Part| {
            self.prepare(&part.rows).map_err(|it| it.map_row(|row| part.first_row + row).in_input(part.input))
        };
        let prepared: Vec<_> = wave.par_iter().map(prepare).collect();
        resources.progress().advance(wave.iter().map(|part| part.rows.num_rows() as u64).sum());
        shuffle.add(&prepared.into_iter().collect::<Result<Vec<_>>>()?)
    }

    fn prepare(&self, input: &RecordBatch) -> Result<Prepared> {
        let count = input.num_rows();
        let rows = conform(&self.used_columns(input)?, self.schema.user())?;
        let partitions = self.partitioner.partitions(&rows)?;
        if self.operation == Operation::DeletePartition {
            return Ok(Prepared {
                rows: RecordBatch::new_empty(self.row_schema.clone()),
                versions: None,
                partitions,
                dropped: Vec::new(),
            });
        }
        let keys = if self.keys.fields().is_empty() {
            new_null_array(&DataType::Utf8, count)
        } else {
            Arc::new(self.keys.keys(&rows)?)
        };
        let deletes = self.deletes(input, &rows)?;
        let kinds = self.kinds(&rows, &deletes)?;
        check_constraints(self.schema.record(), &rows, &deletes)?;
        let versions = self
            .compares_rows
            .then(|| Prepared::versions(keys.clone(), self.rule.order_keys(&rows)?, kinds))
            .transpose()?;
        let dropped = if self.compares_rows { Vec::new() } else { deletes };
        Ok(Prepared {
            rows: make_batch(&self.row_schema, [&[keys], rows.columns()].concat(), count)?,
            versions,
            partitions,
            dropped,
        })
    }

    /// Checks that the input has the columns that place a row, and leaves out those that play no part.
    fn used_columns(&self, input: &RecordBatch) -> Result<RecordBatch> {
        let schema = input.schema_ref();
        let key = self
            .keys
            .fields()
            .iter()
            .filter(|_| self.operation != Operation::DeletePartition)
            .map(|it| (it.as_str(), "key"));
        let mut used = Vec::new();
        for (field, role) in key.chain(self.partitioner.fields().map(|field| (field, "partition"))) {
            let missing = |error: Error| {
                Error::invalid_input(format!("the {role} column is missing: {}", error.message())).in_column(field)
            };
            used.push(root_of(schema, field).map_err(missing)?);
        }
        match self.operation {
            Operation::DeletePartition => {}
            Operation::Delete => used.extend(self.rule.ordering_columns(schema)),
            _ => {
                used = (0..input.num_columns())
                    .filter(|it| Some(*it) != self.delete_if.and_then(|name| find_field(schema.fields(), name)))
                    .collect()
            }
        }
        let used = input.project(&used).or_internal()?;
        if !self.operation.stores_rows() {
            self.schema.evolve(&distinct_fields(used.schema_ref()))?;
        }
        Ok(used)
    }

    fn deletes(&self, input: &RecordBatch, rows: &RecordBatch) -> Result<Vec<bool>> {
        if self.operation == Operation::Delete {
            return Ok(vec![true; rows.num_rows()]);
        }
        let mut deletes = self.rule.marked_deletes(rows)?;
        if let Some(name) = self.delete_if {
            let marks =
                as_flags(input.column(root_of(input.schema_ref(), name)?)).map_err(|error| error.in_column(name))?;
            deletes.iter_mut().zip(&marks).for_each(|(delete, mark)| *delete |= mark == Some(true));
        }
        Ok(deletes)
    }

    /// A delete may lack an ordering value, and then always applies. Java cannot merge a row that lacks one.
    fn kinds(&self, rows: &RecordBatch, deletes: &[bool]) -> Result<UInt8Array> {
        let mut kinds: Vec<_> =
            deletes.iter().map(|delete| if *delete { RowKind::Delete } else { RowKind::Row }).collect();
        for (field, values) in self.rule.ordering_fields().iter().zip(self.rule.ordering_values(rows)?) {
            for row in (0..values.len()).filter(|row| values.null_count() > 0 && values.is_null(*row)) {
                if kinds[row] == RowKind::Row {
                    return Err(Error::invalid_input("the ordering value is null or missing")
                        .at_row(row as u64)
                        .in_column(field));
                }
                kinds[row] = RowKind::AlwaysDelete;
            }
        }
        Ok(kinds.into_iter().map(RowKind::code).collect())
    }
}

/// An input's rows, in batches of bounded size.
fn parts(index: usize, input: Input<'_>) -> impl Iterator<Item = Result<Part>> + '_ {
    let mut next_row = 0;
    input.flat_map(move |batch| -> Vec<Result<Part>> {
        let batch = match batch {
            Ok(batch) => batch,
            Err(ArrowError::ExternalError(cause)) => return vec![Err(Error::invalid_input(cause))],
            Err(cause) => return vec![Err(Error::invalid_input(cause).in_input(index))],
        };
        let (total, step) =
            (batch.num_rows(), rows_within(BATCH_BYTES, batch.num_rows(), batch_bytes(&batch)).min(BATCH_ROWS));
        let first_row = next_row;
        next_row += total as u64;
        let part = |start: usize| Part {
            input: index,
            first_row: first_row + start as u64,
            rows: batch.slice(start, step.min(total - start)),
        };
        (0..total).step_by(step).map(part).map(Ok).collect()
    })
}

fn distinct_fields(schema: &Schema) -> Schema {
    let fields = schema.fields().iter().enumerate();
    Schema::new(
        fields
            .filter(|(index, field)| schema.index_of(field.name()).ok() == Some(*index))
            .map(|(_, it)| it.clone())
            .collect::<Vec<_>>(),
    )
}

fn as_flags(values: &ArrayRef) -> Result<BooleanArray> {
    let not_a_flag = || Error::invalid_input("a delete marker must be true, false, 1, 0, yes, no or null");
    let flags = cast(values, &DataType::Boolean).map_err(|_| not_a_flag())?.as_boolean().clone();
    let is_unreadable =
        |row: &usize| flags.is_null(*row) && values.logical_nulls().is_none_or(|nulls| nulls.is_valid(*row));
    (0..values.len()).find(is_unreadable).map_or(Ok(flags.clone()), |row| Err(not_a_flag().at_row(row as u64)))
}

/// Checks the rules that a schema made by Java may have: fields that cannot be null, and enums.
fn check_constraints(record: &Record, rows: &RecordBatch, deletes: &[bool]) -> Result<()> {
    fn is_constrained(kind: &AvroType) -> bool {
        !kind.is_nullable()
            || match kind.non_null() {
                AvroType::Enum(..) => true,
                AvroType::Array(inner) | AvroType::Map(inner) => is_constrained(inner),
                AvroType::Record(record) => record.fields.iter().any(|field| is_constrained(&field.kind)),
                _ => false,
            }
    }
    let (columns, fields): (Vec<_>, Vec<_>) =
        record.fields.iter().cloned().enumerate().filter(|(_, it)| is_constrained(&it.kind)).unzip();
    if columns.is_empty() {
        return Ok(());
    }
    let is_kept: BooleanArray = deletes.iter().map(|delete| Some(!delete)).collect();
    let kept = filter_record_batch(&rows.project(&columns).or_internal()?, &is_kept).or_internal()?;
    let original_row = |row: u64| is_kept.values().set_indices().nth(row as usize).unwrap_or_default() as u64;
    hudi_log::encode_rows(&Record { name: record.name.clone(), fields }, &kept)
        .map(drop)
        .map_err(|error| error.map_row(original_row))
}
