//! Avro records straight into Arrow columns.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, NullBufferBuilder, RecordBatch, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use hudi_error::{Classify, Error, Result};
use hudi_exec::make_batch;
use hudi_schema::avro::{AvroType, Nulls, Record};

use crate::allowance::Allowance;
use crate::cursor::{Cursor, unscaled};

/// Decodes some of the fields of records that have one schema.
#[derive(Debug)]
pub struct RowDecoder {
    record: Record,
    wanted: Vec<bool>,
    schema: SchemaRef,
}

impl RowDecoder {
    /// A decoder that keeps the fields whose positions are `wanted`, and steps over the others.
    pub fn new(record: Record, wanted: impl Fn(usize) -> bool) -> Self {
        let wanted: Vec<_> = (0..record.fields.len()).map(wanted).collect();
        let kept = record.fields.iter().zip(&wanted).filter(|(_, wanted)| **wanted);
        let fields: Vec<_> = kept.map(|(field, _)| field.kind.arrow_field(&field.name, Nulls::Anywhere)).collect();
        Self { schema: Arc::new(Schema::new(fields)), record, wanted }
    }

    /// One row for each datum.
    pub fn decode<'a>(&self, datums: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<RecordBatch> {
        let rows = datums.len();
        let fields = self.record.fields.iter().zip(&self.wanted);
        let mut columns: Vec<_> =
            fields.map(|(field, wanted)| (field, wanted.then(|| Column::new(&field.kind, rows)))).collect();
        let allowance = &mut Allowance::new();
        for datum in datums {
            allowance.earn(datum);
            let mut cursor = Cursor(datum);
            for (field, column) in &mut columns {
                let outcome = match column {
                    Some(column) => column.push(&mut cursor, allowance),
                    None => skip(&field.kind, &mut cursor, allowance),
                };
                outcome.map_err(|error| error.in_column(&field.name))?;
            }
            cursor.finish()?;
        }
        let arrays = columns.into_iter().filter_map(|(_, column)| column).map(|column| column.finish().map(make_array));
        make_batch(&self.schema, arrays.collect::<Result<Vec<ArrayRef>>>()?, rows)
    }
}

/// The buffers of one array. Which of them are in use depends on `kind`.
struct Column<'a> {
    kind: &'a AvroType,
    /// For a union with null, whether null is its first branch.
    null_first: Option<bool>,
    nulls: NullBufferBuilder,
    values: MutableBuffer,
    offsets: Vec<i32>,
    children: Vec<Column<'a>>,
}

impl<'a> Column<'a> {
    fn new(declared: &'a AvroType, rows: usize) -> Self {
        let kind = declared.non_null();
        let children = match kind {
            AvroType::Array(items) => vec![Self::new(items, 0)],
            AvroType::Map(values) => vec![Self::new(&AvroType::String, 0), Self::new(values, 0)],
            AvroType::Record(record) => record.fields.iter().map(|field| Self::new(&field.kind, 0)).collect(),
            _ => Vec::new(),
        };
        let null_first = if let AvroType::Nullable(_, null_first) = declared { Some(*null_first) } else { None };
        let (nulls, values) = (NullBufferBuilder::new(rows), MutableBuffer::new(rows));
        Self { kind, null_first, nulls, values, offsets: vec![0], children }
    }

    fn push(&mut self, cursor: &mut Cursor<'_>, allowance: &mut Allowance) -> Result<()> {
        if let Some(null_first) = self.null_first
            && cursor.second_branch()? != null_first
        {
            return self.push_null(allowance);
        }
        self.nulls.append_non_null();
        match self.kind {
            AvroType::Int | AvroType::Date | AvroType::TimeMillis => self.values.push(cursor.int()?),
            AvroType::Long | AvroType::TimeMicros | AvroType::Timestamp(..) => self.values.push(cursor.long()?),
            AvroType::Boolean => self.values.extend_from_slice(cursor.take(1)?),
            AvroType::Float => self.values.push(f32::from_le_bytes(cursor.array()?)),
            AvroType::Double => self.values.push(f64::from_le_bytes(cursor.array()?)),
            AvroType::Fixed(fixed) => self.values.extend_from_slice(cursor.take(fixed.size.into())?),
            AvroType::Decimal(_, _, Some(fixed)) => self.values.push(unscaled(cursor.take(fixed.size.into())?)?),
            AvroType::Decimal(_, _, None) => self.values.push(unscaled(cursor.bytes()?)?),
            AvroType::Bytes | AvroType::String => return self.push_bytes(cursor.bytes()?),
            AvroType::Enum(_, symbols) => {
                let symbol = usize::try_from(cursor.long()?).ok().and_then(|index| symbols.get(index));
                let symbol = symbol.ok_or_else(|| Error::malformed("an enum has no such symbol"))?;
                allowance.spend(symbol.len())?;
                return self.push_bytes(symbol.as_bytes());
            }
            AvroType::Array(_) | AvroType::Map(_) => {
                allowance.items(cursor, |cursor, allowance| self.push_children(cursor, allowance))?;
                return self.push_offset(self.children[0].nulls.len());
            }
            _ => return allowance.spend(0).and_then(|()| self.push_children(cursor, allowance)),
        }
        Ok(())
    }

    fn push_children(&mut self, cursor: &mut Cursor<'_>, allowance: &mut Allowance) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.push(cursor, allowance))
    }

    fn push_null(&mut self, allowance: &mut Allowance) -> Result<()> {
        let width = match self.kind {
            AvroType::Boolean => 1,
            AvroType::Int | AvroType::Date | AvroType::TimeMillis | AvroType::Float => 4,
            AvroType::Long | AvroType::TimeMicros | AvroType::Timestamp(..) | AvroType::Double => 8,
            AvroType::Decimal(..) => 16,
            AvroType::Fixed(fixed) => fixed.size.into(),
            _ => 0,
        };
        allowance.spend(width)?;
        self.nulls.append_null();
        self.values.extend_zeros(width);
        match self.kind {
            AvroType::Bytes | AvroType::String | AvroType::Enum(..) => self.push_offset(self.values.len()),
            AvroType::Array(_) | AvroType::Map(_) => self.push_offset(self.children[0].nulls.len()),
            _ => self.children.iter_mut().try_for_each(|child| child.push_null(allowance)),
        }
    }

    fn push_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.values.extend_from_slice(bytes);
        self.push_offset(self.values.len())
    }

    fn push_offset(&mut self, offset: usize) -> Result<()> {
        self.offsets.push(offset.try_into().map_err(|_| Error::unsupported("a column of one chunk exceeds 2 GiB"))?);
        Ok(())
    }

    fn finish(mut self) -> Result<ArrayData> {
        let kind = self.kind.arrow_type(Nulls::Anywhere);
        let data = ArrayData::builder(kind.clone()).len(self.nulls.len());
        let children = self.children.into_iter().map(Self::finish).collect::<Result<Vec<_>>>()?;
        let (offsets, values) = (Buffer::from_vec(self.offsets), Buffer::from(self.values));
        let data = match &kind {
            DataType::Null => return data.build().or_internal(),
            DataType::Boolean => {
                data.add_buffer(values.iter().map(|byte| *byte != 0).collect::<BooleanBuffer>().into_inner())
            }
            DataType::Utf8 | DataType::Binary => data.buffers(vec![offsets, values]),
            DataType::Struct(_) => data.child_data(children),
            DataType::List(_) => data.add_buffer(offsets).child_data(children),
            DataType::Map(entry, _) => {
                let entries = ArrayData::builder(entry.data_type().clone()).len(children[0].len()).child_data(children);
                data.add_buffer(offsets).add_child_data(entries.build().or_malformed()?)
            }
            _ => data.add_buffer(values),
        };
        data.nulls(self.nulls.finish()).build().or_malformed()
    }
}

fn skip(kind: &AvroType, cursor: &mut Cursor<'_>, allowance: &mut Allowance) -> Result<()> {
    match kind {
        AvroType::Nullable(inner, null_first) => {
            if cursor.second_branch()? == *null_first {
                skip(inner, cursor, allowance)
            } else {
                Ok(())
            }
        }
        AvroType::Null => allowance.spend(0),
        AvroType::Boolean => cursor.take(1).map(drop),
        AvroType::Float => cursor.take(4).map(drop),
        AvroType::Double => cursor.take(8).map(drop),
        AvroType::Fixed(fixed) | AvroType::Decimal(_, _, Some(fixed)) => cursor.take(fixed.size.into()).map(drop),
        AvroType::Bytes | AvroType::String | AvroType::Decimal(..) => cursor.bytes().map(drop),
        AvroType::Array(items) => allowance.items(cursor, |cursor, allowance| skip(items, cursor, allowance)),
        AvroType::Map(values) => cursor.items(|cursor| cursor.bytes().and_then(|_| skip(values, cursor, allowance))),
        AvroType::Record(record) => {
            allowance.spend(0)?;
            record.fields.iter().try_for_each(|field| skip(&field.kind, cursor, allowance))
        }
        _ => cursor.long().map(drop),
    }
}
