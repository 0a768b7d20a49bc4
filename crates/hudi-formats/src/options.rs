//! What a user can say about input files. Each option's type parses from its command-line spelling.

use std::str::FromStr;

use arrow::datatypes::SchemaRef;

use crate::error::{Error, ErrorKind, Result, quote};

/// How to read input. The default works everything out from the files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InputOptions {
    /// `--input-format`: the format of every file, whatever it looks like.
    pub format: Option<InputFormat>,
    /// The columns of the table. Text is parsed into these types, and other columns are inferred.
    pub table_schema: Option<SchemaRef>,
    /// `--schema`: the types of some or all columns. It wins over `table_schema`, and also casts typed input.
    pub declared_schema: Option<SchemaRef>,
    /// Names that the files should have. They help to find the header and decide its spelling.
    pub expected_columns: Vec<String>,
    /// `--delimiter`: what separates the cells of CSV.
    pub delimiter: Option<Delimiter>,
    /// `--date-order`: how to read `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// `--decimal-separator`: how to read `1,234`.
    pub decimal_separator: Option<DecimalSeparator>,
    /// `--null`: texts that stand for a missing value.
    pub null_texts: Vec<String>,
    /// `--encoding`: the encoding of text without a byte-order mark.
    pub encoding: Option<Encoding>,
    /// `--trim`: removes the spaces around unquoted CSV cells.
    pub trim: bool,
}

/// The format of an input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// Delimited text with a header, TSV included.
    Csv,
    /// JSON objects, one after another or in one array.
    JsonLines,
    /// Parquet.
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
}

impl FromStr for InputFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => Ok(Self::Csv),
            "jsonl" | "json" | "ndjson" => Ok(Self::JsonLines),
            "parquet" => Ok(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Ok(Self::Arrow),
            _ => Err(invalid(text, "an input format", "csv, jsonl, parquet or arrow")),
        }
    }
}

/// Which of the first two numbers of a date is the day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DateOrder {
    /// `dmy`: 31/01/2024.
    #[default]
    DayFirst,
    /// `mdy`: 01/31/2024.
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(invalid(text, "a date order", "dmy or mdy")),
        }
    }
}

/// The mark before the fraction of a number. The other mark groups thousands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalSeparator {
    /// `.` or `point`: 1,234.5.
    #[default]
    Point,
    /// `,` or `comma`: 1.234,5.
    Comma,
}

impl FromStr for DecimalSeparator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "." | "point" | "dot" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(invalid(text, "a decimal separator", "point or comma")),
        }
    }
}

/// The character between CSV cells: any ASCII character but a quote or a line end. A tab is `tab` or `\t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl FromStr for Delimiter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            [byte] if !b"\"\r\n".contains(byte) => Ok(Self(*byte)),
            _ => Err(invalid(text, "a delimiter", "one ASCII character, or tab")),
        }
    }
}

/// A text encoding, by its usual label: `utf-8`, `windows-1252`, `shift_jis` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        encoding_rs::Encoding::for_label_no_replacement(text.as_bytes())
            .map(Self)
            .ok_or_else(|| invalid(text, "an encoding", "a label such as utf-8, windows-1252, shift_jis or gbk"))
    }
}

pub(crate) fn invalid(text: &str, what: &str, choices: &str) -> Error {
    Error::new(ErrorKind::InvalidOption, format!("{} is not {what}; use {choices}", quote(text)))
}
