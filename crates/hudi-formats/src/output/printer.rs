//! Prints the values of an array as plain text or as JSON.

use arrow::array::{Array, ArrayRef, AsArray, GenericListArray, OffsetSizeTrait};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    Time32MillisecondType, Time64MicrosecondType, TimeUnit,
};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::scalar::calendar::{write_date, write_time, write_timestamp};

type Print = Box<dyn Fn(usize, &mut Vec<u8>) + Send + Sync>;

/// What the plain text of a column's values is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Numbers and booleans, which JSON takes as they are.
    Literal,
    /// Literal, but for NaN and the infinities, which JSON takes only as strings.
    Float,
    /// Dates and times, which need quotes in JSON and never an escape.
    Simple,
    /// Any text at all.
    Text,
    /// JSON.
    Nested,
}

pub(super) struct Printer {
    pub(super) kind: Kind,
    nulls: Option<NullBuffer>,
    print: Print,
}

impl Printer {
    pub(super) fn new(array: &ArrayRef) -> Result<Self, ArrowError> {
        use DataType::*;
        let (kind, print): (Kind, Print) = match *array.data_type() {
            Boolean => {
                let values = array.as_boolean().values().clone();
                let word = move |row| if values.value(row) { "true" } else { "false" };
                (Kind::Literal, Box::new(move |row, out| out.extend_from_slice(word(row).as_bytes())))
            }
            Int32 => (Kind::Literal, each::<Int32Type>(array, write_integer)),
            Int64 => (Kind::Literal, each::<Int64Type>(array, write_integer)),
            Float32 => (
                Kind::Float,
                each::<Float32Type>(array, |value, out| {
                    if value.is_finite() {
                        drop(serde_json::to_writer(out, &value))
                    } else {
                        write_non_finite(value.into(), out)
                    }
                }),
            ),
            Float64 => (
                Kind::Float,
                each::<Float64Type>(array, |value, out| {
                    if value.is_finite() {
                        drop(serde_json::to_writer(out, &value))
                    } else {
                        write_non_finite(value, out)
                    }
                }),
            ),
            Decimal128(_, scale @ 0..) => {
                (Kind::Literal, each::<Decimal128Type>(array, move |value, out| write_decimal(value, scale, out)))
            }
            Date32 => (Kind::Simple, each::<Date32Type>(array, |days, out| write_date(days.into(), out))),
            Time32(unit @ TimeUnit::Millisecond) => (
                Kind::Simple,
                each::<Time32MillisecondType>(array, move |ticks, out| write_time(ticks.into(), unit, out)),
            ),
            Time64(unit @ TimeUnit::Microsecond) => {
                (Kind::Simple, each::<Time64MicrosecondType>(array, move |ticks, out| write_time(ticks, unit, out)))
            }
            Timestamp(unit, ref zone) => {
                let suffix = zone.as_ref().map(|_| b'Z');
                let print = move |ticks, out: &mut Vec<u8>| {
                    write_timestamp(ticks, unit, out);
                    out.extend(suffix);
                };
                (Kind::Simple, each::<Int64Type>(&cast(array, &Int64)?, print))
            }
            Utf8 => {
                let values = array.as_string::<i32>().clone();
                (Kind::Text, Box::new(move |row, out| out.extend_from_slice(values.value(row).as_bytes())))
            }
            Binary => {
                let values = array.as_binary::<i32>().clone();
                (Kind::Text, Box::new(move |row, out| write_hex(values.value(row), out)))
            }
            List(_) => (Kind::Nested, list(array.as_list::<i32>())?),
            LargeList(_) => (Kind::Nested, list(array.as_list::<i64>())?),
            Map(..) => (Kind::Nested, map(array)?),
            Struct(ref fields) => {
                let object = Object::new(fields.iter().map(|field| field.name()), array.as_struct().columns())?;
                (Kind::Nested, Box::new(move |row, out| object.write(row, out)))
            }
            LargeUtf8 | Utf8View => return Self::new(&cast(array, &Utf8)?),
            LargeBinary | BinaryView | FixedSizeBinary(_) => return Self::new(&cast(array, &Binary)?),
            Float16 => return Self::new(&cast(array, &Float32)?),
            Dictionary(_, ref values) => return Self::new(&cast(array, values)?),
            FixedSizeList(ref item, _) => return Self::new(&cast(array, &List(item.clone()))?),
            ref other => (if other.is_numeric() { Kind::Literal } else { Kind::Text }, as_arrow_prints(array)?),
        };
        Ok(Self { kind, nulls: array.logical_nulls(), print })
    }

    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Writes a value that is not null.
    pub(super) fn write_plain(&self, row: usize, out: &mut Vec<u8>) {
        (self.print)(row, out);
    }

    pub(super) fn write_json(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) {
            return out.extend_from_slice(b"null");
        }
        if matches!(self.kind, Kind::Simple | Kind::Text) {
            return self.write_json_string(row, out);
        }
        let start = out.len();
        self.write_plain(row, out);
        if self.kind == Kind::Float && out.last().is_some_and(u8::is_ascii_alphabetic) {
            out.insert(start, b'"');
            out.push(b'"');
        }
    }

    fn write_json_string(&self, row: usize, out: &mut Vec<u8>) {
        out.push(b'"');
        let start = out.len();
        self.write_plain(row, out);
        if out[start..].iter().any(|&byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            let text = out.split_off(start);
            out.pop();
            drop(serde_json::to_writer(out, &String::from_utf8_lossy(&text)));
        } else {
            out.push(b'"');
        }
    }
}

/// Prints named columns as a JSON object.
pub(super) struct Object {
    /// Each column with the text that comes before its value.
    members: Vec<(String, Printer)>,
}

impl Object {
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a String>, columns: &[ArrayRef]) -> Result<Self, ArrowError> {
        let member = |(index, (name, column)): (usize, (&String, &ArrayRef))| {
            let comma = if index == 0 { "" } else { "," };
            Ok((format!("{comma}{}:", serde_json::Value::from(name.as_str())), Printer::new(column)?))
        };
        Ok(Self { members: names.zip(columns).enumerate().map(member).collect::<Result<_, ArrowError>>()? })
    }

    pub(super) fn write(&self, row: usize, out: &mut Vec<u8>) {
        out.push(b'{');
        for (prefix, printer) in &self.members {
            out.extend_from_slice(prefix.as_bytes());
            printer.write_json(row, out);
        }
        out.push(b'}');
    }
}

fn each<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    print: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'static,
) -> Print {
    let values = array.as_primitive::<T>().values().clone();
    Box::new(move |row, out| print(values[row], out))
}

/// Prints the items between two offsets with commas between them and `brackets` around them.
fn sequence<O: OffsetSizeTrait>(
    offsets: &[O],
    brackets: [u8; 2],
    item: impl Fn(usize, &mut Vec<u8>) + Send + Sync + 'static,
) -> Print {
    let offsets: Vec<usize> = offsets.iter().map(|offset| offset.as_usize()).collect();
    Box::new(move |row, out| {
        out.push(brackets[0]);
        for index in offsets[row]..offsets[row + 1] {
            if index > offsets[row] {
                out.push(b',');
            }
            item(index, out);
        }
        out.push(brackets[1]);
    })
}

fn list<O: OffsetSizeTrait>(list: &GenericListArray<O>) -> Result<Print, ArrowError> {
    let items = Printer::new(list.values())?;
    Ok(sequence(list.value_offsets(), *b"[]", move |index, out| items.write_json(index, out)))
}

fn map(array: &ArrayRef) -> Result<Print, ArrowError> {
    let map = array.as_map();
    let (keys, values) = (Printer::new(map.keys())?, Printer::new(map.values())?);
    Ok(sequence(map.value_offsets(), *b"{}", move |index, out| {
        keys.write_json_string(index, out);
        out.push(b':');
        values.write_json(index, out);
    }))
}

/// For the types that no table has.
fn as_arrow_prints(array: &ArrayRef) -> Result<Print, ArrowError> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
    let texts = (0..array.len()).map(|row| formatter.value(row).try_to_string()).collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(move |row, out| out.extend_from_slice(texts[row].as_bytes())))
}

fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

fn write_non_finite(value: f64, out: &mut Vec<u8>) {
    let word = if value.is_nan() {
        "NaN"
    } else if value > 0.0 {
        "Infinity"
    } else {
        "-Infinity"
    };
    out.extend_from_slice(word.as_bytes());
}

fn write_decimal(value: i128, scale: i8, out: &mut Vec<u8>) {
    let scale = usize::from(scale.unsigned_abs());
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if value < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}
