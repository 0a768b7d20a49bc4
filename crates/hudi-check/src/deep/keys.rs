//! Record keys and partition paths against the rows that they were made from.

use std::sync::{Mutex, PoisonError};

use arrow::array::{Array, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use hudi_error::Result;
use hudi_reader::Snapshot;
use hudi_schema::{KeyGenerator, KeySpelling, Partitioner, type_at};
use hudi_timeline::keys;

use super::stored_keys;
use crate::census::KnownFile;
use crate::findings::Tally;
use crate::problem::Problem;
use crate::properties;
use crate::subject::{Subject, cause};

/// The two points on which spellings differ, and how to tell which side a spelling is on.
type Axis = (Problem, fn(&KeySpelling) -> bool);
const AXES: [Axis; 2] =
    [(Problem::MixedFieldNames, |it| it.names_fields), (Problem::MixedTimestamps, |it| it.timestamps_as_text)];

/// How many rows have keys on one side of an axis, and the first such file and key.
#[derive(Clone, Debug, Default)]
struct Side {
    rows: u64,
    example: Option<(String, String)>,
}

#[derive(Debug, Default)]
pub(super) struct KeyRules {
    /// Each spelling that the table's key fields allow. It is empty if keys cannot be worked out.
    spellings: Vec<(KeySpelling, KeyGenerator)>,
    partitioner: Option<Partitioner>,
    /// Whether partition paths depend on a time zone that the table does not record.
    is_zoned: bool,
    has_meta: bool,
    sides: Mutex<[[Side; 2]; 2]>,
}

impl KeyRules {
    /// Notes what cannot be checked without Java code or a writer's settings.
    pub(super) fn new(subject: &Subject, snapshot: &Snapshot) -> Self {
        let (config, schema) = (subject.config(), snapshot.schema().user());
        let mut rules = Self { has_meta: subject.has_meta(), ..Self::default() };
        if !subject.knows_settings || schema.fields().is_empty() {
            return rules;
        }
        let unchecked = |problem, what: &str, why: &str| {
            // What follows a semicolon is advice for a writer.
            let why = why.split(';').next().unwrap_or(why);
            subject.found(problem, properties::PATH, format!("{what} were not compared with their rows: {why}"));
        };
        let is_timestamp = |field: &String| matches!(type_at(schema, field), Ok(DataType::Timestamp(..)));
        let has = |setting: &str| config.properties().iter().any(|(key, it)| key.ends_with(setting) && !it.is_empty());
        rules.is_zoned = if has("timebased.output.dateformat") {
            !has("timebased.timezone") && !has("timebased.output.timezone")
        } else {
            config.partition_fields().iter().any(is_timestamp)
        };
        match KeyGenerator::new(config) {
            Ok(generator) if generator.fields().is_empty() => {}
            Ok(generator) => {
                let has_timestamp = generator.fields().iter().any(is_timestamp);
                let allowed = KeySpelling::ALL.into_iter().filter(|it| {
                    (generator.may_name_single_field() || !it.names_fields) && (has_timestamp || !it.timestamps_as_text)
                });
                rules.spellings = allowed.map(|spelling| (spelling, generator.spelled(spelling))).collect();
            }
            Err(error) => unchecked(Problem::UncheckedKeys, "keys", error.message()),
        }
        match Partitioner::new(config, schema) {
            _ if config.is_on(keys::DROP_PARTITION_COLUMNS) => {}
            Ok(partitioner) => rules.partitioner = Some(partitioner),
            Err(error) => unchecked(Problem::UncheckedPartitions, "partition paths", error.message()),
        }
        rules
    }

    /// The fields that keys are made from, in a table that does not store its keys.
    pub(super) fn unstored_key(&self) -> Option<&KeyGenerator> {
        self.spellings.first().map(|(_, generator)| generator).filter(|_| !self.has_meta)
    }

    pub(super) fn check_keys(&self, file: &KnownFile<'_>, batch: &RecordBatch, tally: &mut Tally) {
        if !self.has_meta || self.spellings.is_empty() {
            return;
        }
        let made: Result<Vec<_>> = self.spellings.iter().map(|(_, generator)| generator.keys(batch)).collect();
        match stored_keys(batch).and_then(|stored| Ok((stored, made?))) {
            Ok((stored, made)) => self.compare(file, &stored, &made, tally),
            Err(error) => tally.add(Problem::WrongKey, || format!("a row gives no key: {}", cause(&error))),
        }
    }

    fn compare(&self, file: &KnownFile<'_>, stored: &StringArray, made: &[StringArray], tally: &mut Tally) {
        let mut sides = <[[Side; 2]; 2]>::default();
        let mut matching = Vec::new();
        for (row, key) in (0..stored.len()).map(|row| (row, stored.value(row))) {
            matching.clear();
            matching.extend(self.spellings.iter().zip(made).filter_map(|((spelling, _), keys)| {
                let made = keys.value(row);
                (key == made || (spelling.timestamps_as_text && differ_by_zone(key, made))).then_some(*spelling)
            }));
            let Some(first) = matching.first() else {
                let expected = made.first().map(|keys| keys.value(row)).unwrap_or_default();
                tally.add(Problem::WrongKey, || format!("a row has the key `{key}`, but its fields give `{expected}`"));
                continue;
            };
            for ((_, side_of), sides) in AXES.iter().zip(&mut sides) {
                if matching.iter().all(|spelling| side_of(spelling) == side_of(first)) {
                    let side = &mut sides[usize::from(side_of(first))];
                    side.rows += 1;
                    side.example.get_or_insert_with(|| (file.path.clone(), key.to_owned()));
                }
            }
        }
        let mut all = self.sides.lock().unwrap_or_else(PoisonError::into_inner);
        for (total, side) in all.iter_mut().flatten().zip(sides.into_iter().flatten()) {
            total.rows += side.rows;
            total.example = total.example.take().into_iter().chain(side.example).min();
        }
    }

    /// Reports a table that has keys on both sides of an axis, in a file of the rarer side.
    pub(super) fn report_spellings(&self, subject: &Subject) {
        let all = self.sides.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for ((problem, _), mut sides) in AXES.into_iter().zip(all) {
            sides.sort_by_key(|side| side.rows);
            if let [
                Side { rows: few, example: Some((file, rare)) },
                Side { rows: many, example: Some((other, usual)) },
            ] = sides
            {
                let what = format!(
                    "keys have two spellings, so an update can add a second row: {few} like `{rare}` here, and {many} \
                     like `{usual}` in {other}"
                );
                subject.found(problem, &file, what);
            }
        }
    }

    /// `may_have_moved` says that an update could have changed a partition field and left the row where it was.
    pub(super) fn check_partitions(
        &self,
        file: &KnownFile<'_>,
        batch: &RecordBatch,
        may_have_moved: bool,
        tally: &mut Tally,
    ) {
        let problem = match (self.is_zoned, may_have_moved) {
            (true, _) => Problem::ZonedPartition,
            (false, true) => Problem::MovedPartition,
            (false, false) => Problem::WrongPartition,
        };
        match self.partitioner.as_ref().map(|partitioner| partitioner.partitions(batch)) {
            None => {}
            Some(Err(error)) => tally.add(problem, || format!("a row gives no partition path: {}", cause(&error))),
            Some(Ok(found)) => {
                let paths = found.of_row.iter().filter_map(|index| found.paths.get(*index as usize));
                for path in paths.filter(|path| **path != file.partition) {
                    tally.add(problem, || format!("the fields of a row put it in the partition `{path}`"));
                }
            }
        }
    }
}

/// Whether two keys differ only in the date, hour and minute of timestamps. Java writes those in its own zone.
fn differ_by_zone(a: &str, b: &str) -> bool {
    const SHAPE: &[u8] = b"0000-00-00 00:00";
    let is_time = |text: &[u8]| {
        let shape = text.iter().map(|byte| if byte.is_ascii_digit() { b'0' } else { *byte });
        shape.take(SHAPE.len()).eq(SHAPE.iter().copied())
    };
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        let step = if is_time(a) && is_time(b) { SHAPE.len() } else { usize::from(x == y) };
        if step == 0 {
            return false;
        }
        (a, b) = (&a[step..], &b[step..]);
    }
    a.is_empty() && b.is_empty()
}

#[cfg(test)]
mod tests {
    use super::differ_by_zone;

    #[test]
    fn a_zone_changes_only_the_date_hour_and_minute() {
        let utc = "id:7,at:2031-03-04 23:06:07.0";
        assert!(differ_by_zone(utc, "id:7,at:2031-03-05 04:36:07.0"));
        assert!(!differ_by_zone(utc, "id:8,at:2031-03-04 23:06:07.0"));
        assert!(!differ_by_zone(utc, "id:7,at:2031-03-04 23:06:08.0"));
        assert!(!differ_by_zone(utc, "id:7,at:2031-03-04 23:06:07.01"));
    }
}
