//! Parses scalars into an array of one type, refusing any that the type would change.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryBuilder, BooleanBuilder, FixedSizeBinaryBuilder, NullArray, PrimitiveBuilder, StringBuilder,
};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    Time32MillisecondType, Time64MicrosecondType, TimeUnit, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType,
};

use super::value::Origin;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{DateOrder, DecimalSeparator};
use crate::scalar::calendar::{NANOS_PER_SECOND, SECONDS_PER_DAY, ticks_per_second};
use crate::scalar::moment::{Moment, parse_time};
use crate::scalar::number::{Misfit, Plain, parse_non_finite, respell};
use crate::scalar::{parse_boolean, parse_hex};
use crate::schema::type_name;

/// A parsed value, or why the text does not fit, as the end of a sentence.
type Fit<T> = Result<T, &'static str>;

const OUT_OF_RANGE: &str = "it is out of range";
const TOO_FINE: &str = "its fraction of a second would be cut";
const WOULD_ROUND: &str = "it would be rounded";

/// How the text of one column is spelled.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rules {
    pub(super) separator: DecimalSeparator,
    pub(super) order: DateOrder,
    /// Whether the user has asked for this type, and so accepts that 007 becomes 7.
    pub(super) declared: bool,
}

pub(super) trait Leaf: Send {
    fn push(&mut self, text: &str, origin: Origin) -> Fit<()>;
    fn push_null(&mut self);
    /// Takes the values pushed so far.
    fn take(&mut self) -> ArrayRef;
}

pub(super) fn new(data_type: &DataType, rules: Rules) -> Result<Box<dyn Leaf>> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond};
    Ok(match *data_type {
        DataType::Null => Box::new(Nulls(0)),
        DataType::Utf8 => Box::new(StringBuilder::with_capacity(0, 0)),
        DataType::Boolean => Box::new(BooleanBuilder::with_capacity(0)),
        DataType::Binary => Box::new(BinaryBuilder::with_capacity(0, 0)),
        DataType::FixedSizeBinary(size @ 0..) => Box::new(FixedSizeBinaryBuilder::with_capacity(0, size)),
        DataType::Int32 => parsed::<Int32Type>(data_type, move |text, origin| rules.integer(text, origin)),
        DataType::Int64 => parsed::<Int64Type>(data_type, move |text, origin| rules.integer(text, origin)),
        DataType::Float32 => parsed::<Float32Type>(data_type, move |text, origin| match parse_non_finite(text) {
            Some(value) => Ok(value as f32),
            None => rules.number(text, origin, |number| number.to_f32().ok_or(WOULD_ROUND)),
        }),
        DataType::Float64 => parsed::<Float64Type>(data_type, move |text, origin| match parse_non_finite(text) {
            Some(value) => Ok(value),
            None => rules.number(text, origin, |number| number.to_f64().ok_or(WOULD_ROUND)),
        }),
        DataType::Decimal128(precision @ 1..=38, scale) => parsed::<Decimal128Type>(data_type, move |text, origin| {
            let value = rules.number(text, origin, |number| scaled(&number, scale))?;
            if value.abs() < 10_i128.pow(precision.into()) { Ok(value) } else { Err(OUT_OF_RANGE) }
        }),
        DataType::Date32 => parsed::<Date32Type>(data_type, move |text, _| rules.date(text)),
        DataType::Time32(Millisecond) => parsed::<Time32MillisecondType>(data_type, |text, _| time(text, Millisecond)),
        DataType::Time64(Microsecond) => parsed::<Time64MicrosecondType>(data_type, |text, _| time(text, Microsecond)),
        DataType::Timestamp(unit @ (Millisecond | Microsecond | Nanosecond), ref zone) => {
            let zoned = zone.is_some();
            let parse = move |text: &str, _: Origin| rules.timestamp(text, unit, zoned);
            match unit {
                Millisecond => parsed::<TimestampMillisecondType>(data_type, parse),
                Microsecond => parsed::<TimestampMicrosecondType>(data_type, parse),
                _ => parsed::<TimestampNanosecondType>(data_type, parse),
            }
        }
        _ => {
            return Err(Error::new(ErrorKind::Unsupported, format!("text cannot be read as {}", type_name(data_type))));
        }
    })
}

impl Rules {
    fn number<T>(&self, text: &str, origin: Origin, convert: impl Fn(Plain) -> Fit<T>) -> Fit<T> {
        let checked = |number: Plain| {
            if number.is_code() && number.is_integer() && !self.declared {
                return Err(
                    "its leading zero or plus sign would be lost; name the column's type in --schema to accept that",
                );
            }
            convert(number)
        };
        let separator = if origin == Origin::Literal { DecimalSeparator::Point } else { self.separator };
        if let Some(number) = Plain::parse(text).filter(|_| separator == DecimalSeparator::Point) {
            return checked(number);
        }
        let Some(respelled) = respell(text, separator) else {
            return Err(match separator {
                DecimalSeparator::Comma => "it is not a number with a decimal comma (see --decimal-separator)",
                _ if respell(text, DecimalSeparator::Comma).is_some() => {
                    "it is not a number with a decimal point (see --decimal-separator)"
                }
                _ => "it is not a number",
            });
        };
        Plain::parse(&respelled.text).ok_or("it is not a number").and_then(checked)
    }

    fn integer<T: TryFrom<i128>>(&self, text: &str, origin: Origin) -> Fit<T> {
        self.number(text, origin, |number| {
            let value = T::try_from(scaled(&number, 0)?).map_err(|_| OUT_OF_RANGE)?;
            if number.is_shortened_id() && !self.declared {
                return Err("its last digits may have been lost, as in a spreadsheet; write it in full");
            }
            Ok(value)
        })
    }

    /// The moment and its day since 1970.
    fn moment(&self, text: &str) -> Fit<(Moment, i64)> {
        let moment = Moment::parse(text).or_else(|| Moment::parse_compact(text));
        let moment = moment.ok_or("it is not a date such as 2024-01-31 or 2024-01-31T10:30:00Z")?;
        let days = moment.days(self.order).ok_or(match self.order {
            DateOrder::DayFirst => "it has the month first, and the column has the day first (see --date-order)",
            DateOrder::MonthFirst => "it has the day first, and the column has the month first (see --date-order)",
        })?;
        Ok((moment, days))
    }

    fn date(&self, text: &str) -> Fit<i32> {
        let (moment, days) = self.moment(text)?;
        if moment.time.unwrap_or(0) != 0 || moment.offset != 0 {
            return Err("its time of day would be lost");
        }
        days.try_into().map_err(|_| OUT_OF_RANGE)
    }

    fn timestamp(&self, text: &str, unit: TimeUnit, zoned: bool) -> Fit<i64> {
        let (moment, days) = self.moment(text)?;
        if moment.offset != 0 && !zoned {
            return Err("its time zone would be lost");
        }
        let midnight = i128::from(days * SECONDS_PER_DAY - moment.offset) * i128::from(ticks_per_second(unit));
        (midnight + i128::from(ticks(moment.time.unwrap_or(0), unit)?)).try_into().map_err(|_| OUT_OF_RANGE)
    }
}

fn scaled(number: &Plain, scale: i8) -> Fit<i128> {
    number.scaled(scale).map_err(|misfit| match misfit {
        Misfit::TooFine => WOULD_ROUND,
        Misfit::TooLarge => OUT_OF_RANGE,
    })
}

fn ticks(nanos: i64, unit: TimeUnit) -> Fit<i64> {
    let per_tick = NANOS_PER_SECOND / ticks_per_second(unit);
    if nanos % per_tick == 0 { Ok(nanos / per_tick) } else { Err(TOO_FINE) }
}

fn time<T: TryFrom<i64>>(text: &str, unit: TimeUnit) -> Fit<T> {
    ticks(parse_time(text).ok_or("it is not a time such as 10:30:00")?, unit)?.try_into().map_err(|_| OUT_OF_RANGE)
}

fn hex(text: &str) -> Fit<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len() / 2);
    parse_hex(text, &mut bytes).map(|()| bytes).ok_or("it is not pairs of hexadecimal digits")
}

struct Parsed<T: ArrowPrimitiveType, F> {
    values: PrimitiveBuilder<T>,
    parse: F,
}

fn parsed<T: ArrowPrimitiveType>(
    data_type: &DataType,
    parse: impl Fn(&str, Origin) -> Fit<T::Native> + Send + 'static,
) -> Box<dyn Leaf> {
    Box::new(Parsed { values: PrimitiveBuilder::<T>::with_capacity(0).with_data_type(data_type.clone()), parse })
}

impl<T: ArrowPrimitiveType, F: Fn(&str, Origin) -> Fit<T::Native> + Send> Leaf for Parsed<T, F> {
    fn push(&mut self, text: &str, origin: Origin) -> Fit<()> {
        (self.parse)(text, origin).map(|value| self.values.append_value(value))
    }

    fn push_null(&mut self) {
        self.values.append_null();
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}

/// Implements [`Leaf`] for one of Arrow's builders, given how it takes a text.
macro_rules! builder_leaf {
    ($builder:ty, |$values:ident, $text:ident| $push:expr) => {
        impl Leaf for $builder {
            fn push(&mut self, $text: &str, _: Origin) -> Fit<()> {
                let $values = self;
                $push;
                Ok(())
            }

            fn push_null(&mut self) {
                self.append_null();
            }

            fn take(&mut self) -> ArrayRef {
                Arc::new(self.finish())
            }
        }
    };
}

builder_leaf!(StringBuilder, |values, text| values.append_value(text));
builder_leaf!(BooleanBuilder, |values, text| values
    .append_value(parse_boolean(text).ok_or("it is not true or false")?));
builder_leaf!(BinaryBuilder, |values, text| values.append_value(hex(text)?));
builder_leaf!(FixedSizeBinaryBuilder, |values, text| values
    .append_value(hex(text)?)
    .map_err(|_| "it has another number of bytes")?);

struct Nulls(usize);

impl Leaf for Nulls {
    fn push(&mut self, _: &str, _: Origin) -> Fit<()> {
        Err("it is not null")
    }

    fn push_null(&mut self) {
        self.0 += 1;
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(NullArray::new(std::mem::take(&mut self.0)))
    }
}
