//! What the first pass learns about a column and the values nested in it.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Fields};

use super::conventions::Conventions;
use super::tally::Tally;
use super::value::{Member, Origin, Value, is_absent, parse_nested};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::names::{DELETE_MARKER, Names};
use crate::options::InputOptions;
use crate::schema::map_fields;

/// Objects with more different names than this are maps, whose names are data.
const MAX_MEMBERS: usize = 10_000;

/// What is known about the file that a value is in.
pub(super) struct Context<'a> {
    pub(super) options: &'a InputOptions,
    /// `None` for JSON.
    pub(super) delimiter: Option<u8>,
}

impl<'a> Context<'a> {
    pub(super) fn new(options: &'a InputOptions, delimiter: Option<u8>) -> Self {
        Self { options, delimiter }
    }
}

/// The type that the table or the user has given to a column.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) data_type: DataType,
    /// Whether it is from the declared schema.
    pub(super) declared: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Profile {
    pub(super) target: Option<Target>,
    /// Whether any value is not null. One such as `""` or `NULL` counts here, but not in the tally.
    pub(super) has_values: bool,
    pub(super) tally: Tally,
    /// The items of arrays, or the values of maps.
    pub(super) items: Option<Box<Profile>>,
    /// The members of objects.
    pub(super) members: Option<Members>,
    pub(super) conventions: Conventions,
}

impl Profile {
    pub(super) fn new(target: Option<Target>) -> Self {
        let (mut items, mut members) = (None, None);
        if let Some(Target { data_type, declared }) = &target {
            let inner =
                |data_type: &DataType| Self::new(Some(Target { data_type: data_type.clone(), declared: *declared }));
            match data_type {
                DataType::List(item) => items = Some(Box::new(inner(item.data_type()))),
                DataType::Struct(fields) => members = Some(Members::of_struct(fields, *declared)),
                other => items = map_fields(other).map(|(_, value)| Box::new(inner(value.data_type()))),
            }
        }
        Self { target, items, members, ..Self::default() }
    }

    /// Takes note of one value. One that does not fit the target is left for the second pass to report.
    pub(super) fn observe(&mut self, value: &Value, place: &Place, context: &Context) -> Result<()> {
        self.has_values |= !matches!(value, Value::Null);
        match (value, self.target.as_ref().map(|target| &target.data_type)) {
            (Value::Null, _) | (_, Some(DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_))) => {}
            (Value::Scalar(text, _), _) if is_absent(text.trim(), &context.options.null_texts) => {}
            (Value::Scalar(text, _), Some(target)) if target.is_nested() => {
                self.observe(&parse_nested(text)?, place, context)?;
            }
            (Value::Scalar(text, Origin::String), None) if text.trim() != text => self.tally.add_text(text, place),
            (Value::Scalar(text, origin), target) => {
                self.tally.add(text.trim(), *origin, target.is_some(), place, context)
            }
            (Value::Array(items, _), None | Some(DataType::List(_))) => {
                let profile = self.items.get_or_insert_default();
                items.iter().try_for_each(|item| profile.observe(item, place, context))?;
            }
            (Value::Object(members, _), Some(DataType::Map(..))) => {
                let profile = self.items.get_or_insert_default();
                members.iter().try_for_each(|(_, value)| profile.observe(value, place, context))?;
            }
            (Value::Object(members, _), None | Some(DataType::Struct(_))) => {
                self.members.get_or_insert_default().observe(members, place, context)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds what another file shows about the same column.
    pub(super) fn merge(&mut self, other: &Self) {
        self.has_values |= other.has_values;
        self.tally.merge(&other.tally);
        if let Some(items) = &other.items {
            self.items.get_or_insert_default().merge(items);
        }
        if let Some(members) = &other.members {
            self.members.get_or_insert_default().merge(members);
        }
    }

    pub(super) fn is_declared(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.declared)
    }

    pub(super) fn holds_text(&self) -> bool {
        self.target.as_ref().map_or_else(|| self.tally.data_type(), |target| target.data_type.clone()) == DataType::Utf8
    }

    /// Whether exactly one value is text among numbers, dates or booleans.
    pub(super) fn has_one_stray_text(&self) -> bool {
        self.tally.texts == 1 && self.tally.typed() > 0
    }
}

/// The columns of a file, or the members of the objects in one column, in the order in which they first appear.
#[derive(Clone, Debug, Default)]
pub(super) struct Members {
    names: Names,
    targets: HashMap<String, Target>,
    profiles: Vec<(String, Profile)>,
    /// Positions in `profiles`, by known name and by each spelling in the file.
    positions: HashMap<String, usize>,
}

impl Members {
    /// No columns yet, but the names and types that they will get if they appear.
    pub(super) fn of_file(options: &InputOptions, names: Names) -> Self {
        let marker = Target { data_type: DataType::Boolean, declared: false };
        let mut members = Self { names, targets: [(DELETE_MARKER.to_owned(), marker)].into(), ..Self::default() };
        for (schema, declared) in [(&options.table_schema, false), (&options.declared_schema, true)] {
            schema.iter().for_each(|schema| members.add_targets(schema.fields(), declared));
        }
        members
    }

    /// Every field of the struct, whether or not the file has it.
    fn of_struct(fields: &Fields, declared: bool) -> Self {
        let mut members = Self::default();
        members.names.add(fields.iter().map(|field| field.name().as_str()));
        members.add_targets(fields, declared);
        for field in fields {
            members.push(field.name());
        }
        members
    }

    fn add_targets(&mut self, fields: &Fields, declared: bool) {
        for field in fields.iter().filter(|field| !field.data_type().is_null()) {
            let target = Target { data_type: field.data_type().clone(), declared };
            self.targets.insert(self.names.resolve(field.name()).to_owned(), target);
        }
    }

    fn push(&mut self, name: &str) -> usize {
        self.positions.insert(name.to_owned(), self.profiles.len());
        self.profiles.push((name.to_owned(), Profile::new(self.targets.get(name).cloned())));
        self.profiles.len() - 1
    }

    /// The position of the column that the file spells `key`, which is added if it is new.
    pub(super) fn position(&mut self, key: &str) -> Result<usize> {
        if let Some(&position) = self.positions.get(key) {
            return Ok(position);
        }
        if self.positions.len() >= MAX_MEMBERS {
            let message = format!(
                "there are more than {MAX_MEMBERS} different names; if they are the keys of a map, give the column \
                 a map type with --schema"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let name = self.names.resolve(key).to_owned();
        let position = self.positions.get(&name).copied().unwrap_or_else(|| self.push(&name));
        self.positions.insert(key.to_owned(), position);
        Ok(position)
    }

    pub(super) fn observe(&mut self, members: &[Member], place: &Place, context: &Context) -> Result<()> {
        for (index, (key, value)) in members.iter().enumerate() {
            let in_order = self.profiles.get(index).is_some_and(|(name, _)| name == key);
            let position = if in_order { index } else { self.position(key)? };
            let (name, profile) = &mut self.profiles[position];
            profile.observe(value, place, context).map_err(|error| error.in_column(name))?;
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (name, profile) in other.iter() {
            match self.positions.get(name) {
                Some(&position) => self.profiles[position].1.merge(profile),
                None => {
                    let position = self.push(name);
                    self.profiles[position].1 = profile.clone();
                }
            }
        }
    }

    pub(super) fn names(&self) -> &Names {
        &self.names
    }

    pub(super) fn get(&self, name: &str) -> Option<&Profile> {
        self.positions.get(name).map(|&position| &self.profiles[position].1)
    }

    /// Each spelling in the file with the name that it stands for.
    pub(super) fn spellings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.positions.iter().map(|(key, &position)| (key.as_str(), self.profiles[position].0.as_str()))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.profiles.iter().map(|(name, profile)| (name.as_str(), profile))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Profile)> {
        self.profiles.iter_mut().map(|(name, profile)| (name.as_str(), profile))
    }
}
