//! Counts what the scalars of a column look like, in constant memory, and names a type that holds them all.

use arrow::datatypes::{DataType, TimeUnit};

use super::profile::Context;
use super::value::Origin;
use crate::error::Place;
use crate::options::DecimalSeparator;
use crate::scalar::is_one_of;
use crate::scalar::moment::{Moment, Style};
use crate::scalar::number::{Plain, parse_non_finite, respell};
use crate::schema::utc_timestamp;

/// After this many texts, a column that has more of them than of anything else is no longer examined.
const ENOUGH_TEXTS: u64 = 100;

/// A value that a message may have to show.
#[derive(Clone, Debug)]
pub(super) struct Example {
    pub(super) place: Place,
    pub(super) text: String,
}

fn keep_first(slot: &mut Option<Example>, text: &str, place: &Place) {
    slot.get_or_insert_with(|| Example { place: place.clone(), text: text.chars().take(200).collect() });
}

/// The evidence between two ways of reading a column.
#[derive(Clone, Debug, Default)]
pub(super) struct Votes {
    /// The first value that can be read only with a decimal point, or only with the day first.
    pub(super) usual: Option<Example>,
    /// The first that can be read only the other way.
    pub(super) other: Option<Example>,
    /// The first that has a different meaning each way.
    pub(super) either: Option<Example>,
}

/// What a type needs in order to hold some numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) beyond_int: bool,
    beyond_long: bool,
    beyond_double: bool,
    fractional: bool,
    magnitude: i64,
    scale: i64,
}

impl Extent {
    fn of(number: &Plain) -> Self {
        let whole = if number.magnitude() < 10 { Ok(0) } else { number.scaled(0) };
        Self {
            beyond_int: whole.is_ok_and(|whole| i32::try_from(whole).is_err()),
            beyond_long: !whole.is_ok_and(|whole| i64::try_from(whole).is_ok()),
            beyond_double: !number.is_double(),
            fractional: !number.is_integer(),
            magnitude: number.magnitude(),
            scale: number.written_scale(),
        }
    }

    fn include(&mut self, other: Self) {
        self.beyond_int |= other.beyond_int;
        self.beyond_long |= other.beyond_long;
        self.beyond_double |= other.beyond_double;
        self.fractional |= other.fractional;
        self.magnitude = self.magnitude.max(other.magnitude);
        self.scale = self.scale.max(other.scale);
    }

    fn data_type(&self, non_finite: bool) -> DataType {
        match i8::try_from(self.scale) {
            _ if !self.fractional && self.beyond_long => DataType::Utf8,
            _ if !self.fractional && !non_finite => DataType::Int64,
            _ if !self.beyond_double => DataType::Float64,
            Ok(scale) if !non_finite && self.magnitude + self.scale <= 38 => DataType::Decimal128(38, scale),
            _ => DataType::Utf8,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    booleans: u64,
    pub(super) numbers: u64,
    non_finite: u64,
    dates: u64,
    timestamps: u64,
    pub(super) texts: u64,
    /// Whether there are digits that only text keeps as written, such as 02134 and +4930123456.
    pub(super) has_codes: bool,
    pub(super) first_text: Option<Example>,
    pub(super) first_number: Option<Example>,
    /// The first number or date that is not in the spelling of a program.
    pub(super) respelled: Option<Example>,
    /// The first value that is a number only if the column is known to hold numbers.
    pub(super) doubtful: Option<Example>,
    /// The numbers as read with a decimal point, or with the column's separator once that is chosen.
    pub(super) extent: Extent,
    /// The numbers as read with a decimal comma.
    pub(super) comma_extent: Extent,
    pub(super) separator: Votes,
    pub(super) order: Votes,
}

impl Tally {
    /// Counts trimmed `text`. `typed` says that the column's type is given, so JSON strings may be numbers.
    pub(super) fn add(&mut self, text: &str, origin: Origin, typed: bool, place: &Place, context: &Context) {
        let may_be_literal = typed || origin != Origin::String;
        if self.texts > ENOUGH_TEXTS && self.texts > self.typed() {
            self.texts += 1;
        } else if may_be_literal && is_one_of(text, &["true", "false"]) {
            self.booleans += 1;
        } else if may_be_literal && self.add_plain_number(text, origin, place) {
            self.numbers += 1;
        } else if let Some(moment) = Moment::parse(text).filter(|moment| typed || is_inferable(moment)) {
            self.add_moment(&moment, text, place);
        } else if may_be_literal && self.add_local_number(text, place, context) {
            self.numbers += 1;
        } else if parse_non_finite(text).is_some() {
            self.non_finite += 1;
        } else {
            self.add_text(text, place);
        }
    }

    pub(super) fn add_text(&mut self, text: &str, place: &Place) {
        self.texts += 1;
        keep_first(&mut self.first_text, text, place);
    }

    fn add_plain_number(&mut self, text: &str, origin: Origin, place: &Place) -> bool {
        let Some(number) = Plain::parse(text) else { return false };
        let extent = Extent::of(&number);
        keep_first(&mut self.first_number, text, place);
        self.has_codes |= number.is_code();
        self.extent.include(extent);
        if text.starts_with('+') {
            keep_first(&mut self.doubtful, text, place);
        }
        if origin == Origin::Literal || !text.contains('.') {
            self.comma_extent.include(extent);
        } else if self.separator.usual.is_none() {
            match Reading::of(text, DecimalSeparator::Comma) {
                Some(reading) => {
                    self.comma_extent.include(reading.extent);
                    keep_first(&mut self.separator.either, text, place);
                }
                None => keep_first(&mut self.separator.usual, text, place),
            }
        }
        true
    }

    fn add_local_number(&mut self, text: &str, place: &Place, context: &Context) -> bool {
        let (point, comma) = (Reading::of(text, DecimalSeparator::Point), Reading::of(text, DecimalSeparator::Comma));
        let Some(reading) = point.as_ref().or(comma.as_ref()) else { return false };
        match (&point, &comma) {
            (Some(point), Some(comma)) if point.plain == comma.plain => {}
            (Some(_), Some(_)) => {
                // 1,234 is the better example, because 1.234 has a usual reading.
                self.separator.either.take_if(|example| Plain::parse(&example.text).is_some());
                keep_first(&mut self.separator.either, text, place);
            }
            (Some(_), None) => keep_first(&mut self.separator.usual, text, place),
            (None, _) => keep_first(&mut self.separator.other, text, place),
        }
        self.extent.include(point.as_ref().map(|point| point.extent).unwrap_or_default());
        self.comma_extent.include(comma.as_ref().map(|comma| comma.extent).unwrap_or_default());
        self.has_codes |= reading.is_code;
        // Where commas separate cells, "1,2" is as likely to be a list.
        let maybe_list =
            point.is_none() && context.delimiter == Some(b',') && context.options.decimal_separator.is_none();
        keep_first(if reading.doubtful || maybe_list { &mut self.doubtful } else { &mut self.respelled }, text, place);
        true
    }

    fn add_moment(&mut self, moment: &Moment, text: &str, place: &Place) {
        *(if moment.time.is_some() { &mut self.timestamps } else { &mut self.dates }) += 1;
        if moment.style != Style::Iso {
            keep_first(&mut self.respelled, text, place);
        }
        match (moment.day_first, moment.month_first) {
            (Some(_), None) => keep_first(&mut self.order.usual, text, place),
            (None, _) => keep_first(&mut self.order.other, text, place),
            (one, other) if one == other || moment.style == Style::Dotted => {}
            _ => keep_first(&mut self.order.either, text, place),
        }
    }

    /// The values that are not text.
    pub(super) fn typed(&self) -> u64 {
        self.booleans + self.numbers + self.dates + self.timestamps
    }

    pub(super) fn is_empty(&self) -> bool {
        self.typed() + self.texts + self.non_finite == 0
    }

    /// Whether the doubtful numbers are the only sign that the column has numbers in a local spelling.
    pub(super) fn is_doubtful(&self) -> bool {
        self.doubtful.is_some() && self.respelled.is_none() && self.separator.usual.is_none()
    }

    /// Adds the counts of the same column in another file. Each file's separator must have been chosen.
    pub(super) fn merge(&mut self, other: &Self) {
        self.booleans += other.booleans;
        self.numbers += other.numbers;
        self.non_finite += other.non_finite;
        self.dates += other.dates;
        self.timestamps += other.timestamps;
        self.texts += other.texts;
        self.has_codes |= other.has_codes;
        self.extent.include(other.extent);
        self.first_text = self.first_text.take().or_else(|| other.first_text.clone());
        self.respelled = self.respelled.take().or_else(|| other.respelled.clone());
    }

    pub(super) fn data_type(&self) -> DataType {
        let typed = self.typed();
        if typed == 0 || self.texts > 0 || self.has_codes {
            DataType::Utf8
        } else if self.numbers == typed {
            self.extent.data_type(self.non_finite > 0)
        } else if self.non_finite > 0 {
            DataType::Utf8
        } else if self.booleans == typed {
            DataType::Boolean
        } else if self.dates == typed {
            DataType::Date32
        } else if self.dates + self.timestamps == typed {
            utc_timestamp(TimeUnit::Microsecond)
        } else {
            DataType::Utf8
        }
    }
}

/// Whether it is surely a date, and no finer than a microsecond.
fn is_inferable(moment: &Moment) -> bool {
    moment.style != Style::Doubtful && moment.time.is_none_or(|nanos| nanos % 1000 == 0)
}

/// A number as one decimal separator reads it.
struct Reading {
    plain: String,
    extent: Extent,
    is_code: bool,
    doubtful: bool,
}

impl Reading {
    fn of(text: &str, separator: DecimalSeparator) -> Option<Self> {
        let respelled = respell(text, separator)?;
        let number = Plain::parse(&respelled.text)?;
        let (extent, is_code) = (Extent::of(&number), number.is_code());
        Some(Self { plain: respelled.text.into_owned(), extent, is_code, doubtful: respelled.doubtful })
    }
}
