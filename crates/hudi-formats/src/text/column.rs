//! Builds Arrow arrays, nested ones included, from the values of a text file.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, MapArray, NullBufferBuilder, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use arrow::error::ArrowError;

use super::leaf::{self, Leaf, Rules};
use super::profile::{Members, Profile};
use super::value::{Member, Origin, Value, is_absent, parse_nested};
use crate::error::{Error, Result, quote};
use crate::scalar::looks_missing;
use crate::schema::{map_fields, type_name};

/// What the columns of a batch share while it is built.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) null_texts: Vec<String>,
    /// Roughly the size of the batch so far.
    pub(super) bytes: usize,
}

pub(super) struct Column {
    data_type: DataType,
    nullable: bool,
    /// The bytes that every value takes, null or not.
    width: usize,
    shape: Shape,
    /// Used by the nested shapes. A leaf keeps its own.
    validity: NullBufferBuilder,
}

enum Shape {
    Leaf(Box<dyn Leaf>),
    Struct(Columns),
    List { field: FieldRef, lengths: Vec<usize>, items: Box<Column> },
    Map { field: FieldRef, lengths: Vec<usize>, entries: Columns },
}

impl Column {
    /// `profile` is what the first pass saw of this column in this file.
    pub(super) fn new(field: &Field, profile: Option<&Profile>) -> Result<Self> {
        let data_type = field.data_type();
        let items = profile.and_then(|profile| profile.items.as_deref());
        let shape = match (data_type, map_fields(data_type)) {
            (DataType::Struct(fields), _) => {
                Shape::Struct(Columns::new(fields, profile.and_then(|profile| profile.members.as_ref()))?)
            }
            (DataType::List(field), _) => {
                Shape::List { field: field.clone(), lengths: Vec::new(), items: Box::new(Self::new(field, items)?) }
            }
            (DataType::Map(field, _), Some((key, value))) => {
                let columns = vec![Self::new(key, None)?, Self::new(value, items)?];
                let entries = Columns::of(vec![key.clone(), value.clone()].into(), columns);
                Shape::Map { field: field.clone(), lengths: Vec::new(), entries }
            }
            _ => {
                let mut rules = Rules::default();
                if let Some(profile @ Profile { conventions, .. }) = profile {
                    conventions.check(data_type)?;
                    rules = Rules {
                        separator: conventions.separator,
                        order: conventions.order,
                        declared: profile.is_declared(),
                    };
                }
                Shape::Leaf(leaf::new(data_type, rules)?)
            }
        };
        let width = match data_type {
            DataType::FixedSizeBinary(size) => size.unsigned_abs() as usize,
            other => other.primitive_width().unwrap_or(4),
        };
        let validity = NullBufferBuilder::new(0);
        Ok(Self { data_type: data_type.clone(), nullable: field.is_nullable(), width, shape, validity })
    }

    pub(super) fn push(&mut self, value: &Value, shared: &mut Shared) -> Result<()> {
        let Some(written) = value.text() else { return self.push_missing(shared) };
        let is_string = matches!(self.data_type, DataType::Utf8);
        let is_binary = matches!(self.data_type, DataType::Binary);
        let text = if is_string { written } else { written.trim() };
        if !(is_string || (is_binary && text.is_empty())) && is_absent(text, &shared.null_texts) {
            return self.push_missing(shared);
        }
        let problem = match (&mut self.shape, value) {
            (Shape::Leaf(leaf), _) => {
                shared.bytes += self.width + if is_string || is_binary { text.len() } else { 0 };
                let origin = if let Value::Scalar(_, origin) = value { *origin } else { Origin::Literal };
                return leaf.push(text, origin).map_err(|problem| misfit(text, &self.data_type, problem));
            }
            (_, Value::Scalar(..)) => return self.push(&parse_nested(text)?, shared),
            (Shape::Struct(columns), Value::Object(members, _)) => {
                columns.push_members(members, shared)?;
                None
            }
            (Shape::List { lengths, items, .. }, Value::Array(values, _)) => {
                values.iter().try_for_each(|value| items.push(value, shared))?;
                lengths.push(values.len());
                None
            }
            (Shape::Map { lengths, entries, .. }, Value::Object(members, _)) => {
                entries.push_entries(members, shared)?;
                lengths.push(members.len());
                None
            }
            (Shape::List { .. }, _) => Some("it is not an array"),
            _ => Some("it is not an object"),
        };
        shared.bytes += self.width;
        self.validity.append_non_null();
        problem.map_or(Ok(()), |problem| Err(misfit(text, &self.data_type, problem)))
    }

    fn push_missing(&mut self, shared: &mut Shared) -> Result<()> {
        if !self.nullable {
            return Err(Error::invalid_value("a value is missing or null, which its type does not allow"));
        }
        self.push_null(shared);
        Ok(())
    }

    fn push_null(&mut self, shared: &mut Shared) {
        shared.bytes += self.width;
        match &mut self.shape {
            Shape::Leaf(leaf) => return leaf.push_null(),
            Shape::Struct(columns) => columns.columns.iter_mut().for_each(|column| column.push_null(shared)),
            Shape::List { lengths, .. } | Shape::Map { lengths, .. } => lengths.push(0),
        }
        self.validity.append_null();
    }

    /// Takes the values pushed so far.
    pub(super) fn take(&mut self) -> Result<ArrayRef, ArrowError> {
        let length = self.validity.len();
        let nulls = self.validity.finish();
        Ok(match &mut self.shape {
            Shape::Leaf(leaf) => leaf.take(),
            Shape::Struct(columns) => {
                Arc::new(StructArray::try_new_with_length(columns.fields.clone(), columns.take()?, nulls, length)?)
            }
            Shape::List { field, lengths, items } => {
                let offsets = OffsetBuffer::from_lengths(lengths.drain(..));
                Arc::new(ListArray::try_new(field.clone(), offsets, items.take()?, nulls)?)
            }
            Shape::Map { field, lengths, entries } => {
                let offsets = OffsetBuffer::from_lengths(lengths.drain(..));
                let entries = StructArray::try_new(entries.fields.clone(), entries.take()?, None)?;
                let sorted = matches!(self.data_type, DataType::Map(_, true));
                Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls, sorted)?)
            }
        })
    }
}

fn misfit(text: &str, data_type: &DataType, problem: &str) -> Error {
    let advice =
        if looks_missing(text) { format!("; if it means no value, pass --null '{text}'") } else { String::new() };
    Error::invalid_value(format!("{} does not fit the type {}: {problem}{advice}", quote(text), type_name(data_type)))
}

/// The columns of a batch or the fields of a struct.
pub(super) struct Columns {
    fields: Fields,
    columns: Vec<Column>,
    /// Positions by each spelling of a name in the file.
    positions: HashMap<String, usize>,
    /// Which columns the current object has.
    present: Vec<bool>,
}

impl Columns {
    pub(super) fn new(fields: &Fields, members: Option<&Members>) -> Result<Self> {
        let column = |field: &FieldRef| {
            let profile = members.and_then(|members| members.get(field.name()));
            Column::new(field, profile).map_err(|error| error.in_column(field.name()))
        };
        let mut columns = Self::of(fields.clone(), fields.iter().map(column).collect::<Result<_>>()?);
        for (key, name) in members.into_iter().flat_map(Members::spellings) {
            if let Some(&position) = columns.positions.get(name) {
                columns.positions.insert(key.to_owned(), position);
            }
        }
        Ok(columns)
    }

    fn of(fields: Fields, columns: Vec<Column>) -> Self {
        let positions = fields.iter().map(|field| field.name().clone()).zip(0..).collect();
        Self { present: vec![false; columns.len()], fields, columns, positions }
    }

    /// Adds a row that has a value for each column, in order.
    pub(super) fn push_values<'a>(
        &mut self,
        values: impl Iterator<Item = Value<'a>>,
        shared: &mut Shared,
    ) -> Result<()> {
        for ((value, column), field) in values.zip(&mut self.columns).zip(&self.fields) {
            column.push(&value, shared).map_err(|error| error.in_column(field.name()))?;
        }
        Ok(())
    }

    /// Adds a row from a JSON object. Columns that it does not name are null.
    pub(super) fn push_members(&mut self, members: &[Member], shared: &mut Shared) -> Result<()> {
        self.present.fill(false);
        for (index, (key, value)) in members.iter().enumerate() {
            let in_order = self.fields.get(index).is_some_and(|field| field.name() == key);
            let position = if in_order { Some(index) } else { self.positions.get(key.as_ref()).copied() };
            let pushed = match position {
                None => Err(Error::invalid_value("the type has no such field")),
                Some(position) if std::mem::replace(&mut self.present[position], true) => Err(named_twice()),
                Some(position) => self.columns[position].push(value, shared),
            };
            pushed.map_err(|error| error.in_column(key))?;
        }
        for ((column, field), _) in
            self.columns.iter_mut().zip(&self.fields).zip(&self.present).filter(|(_, present)| !**present)
        {
            column.push_missing(shared).map_err(|error| error.in_column(field.name()))?;
        }
        Ok(())
    }

    /// Adds each member of an object as a key and a value.
    fn push_entries(&mut self, members: &[Member], shared: &mut Shared) -> Result<()> {
        let mut keys: Vec<&str> = members.iter().map(|(key, _)| key.as_ref()).collect();
        keys.sort_unstable();
        if let Some(pair) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(named_twice().in_column(pair[0]));
        }
        for (key, value) in members {
            let key_value = Value::Scalar(key.as_ref().into(), Origin::String);
            for (column, value) in self.columns.iter_mut().zip([&key_value, value]) {
                column.push(value, shared).map_err(|error| error.in_column(key))?;
            }
        }
        Ok(())
    }

    pub(super) fn take(&mut self) -> Result<Vec<ArrayRef>, ArrowError> {
        self.columns.iter_mut().map(Column::take).collect()
    }
}

fn named_twice() -> Error {
    Error::malformed("the object has this name twice")
}
