//! Dates and times as people write them.

use super::calendar::{NANOS_PER_SECOND, days_from_date};
use super::is_one_of;
use crate::options::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How a date is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// 2024-01-31.
    Iso,
    /// 31.01.2024, which has the day first wherever it is used.
    Dotted,
    /// 01/31/2024, 2024/01/31 or 31 Jan 2024.
    Local,
    /// A date only if its column is known to hold dates: 2024.1.3 may be a version, and 1234-5-6 a part number.
    Doubtful,
}

/// A date, with a time and a zone if it has them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// Days since 1970 when the day is taken to come before the month.
    pub(crate) day_first: Option<i64>,
    /// The same for the other order. The two are equal when the order does not matter.
    pub(crate) month_first: Option<i64>,
    pub(crate) style: Style,
    /// Nanoseconds since midnight.
    pub(crate) time: Option<i64>,
    /// Seconds east of UTC.
    pub(crate) offset: i64,
}

impl Moment {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut scanner = Scanner { rest: text };
        let mut moment = scanner.date()?;
        if !scanner.rest.is_empty() {
            scanner.eat(b",");
            if scanner.eat(b"Tt").is_none() && !scanner.spaces() {
                return None;
            }
            moment.time = Some(scanner.time()?);
            moment.offset = scanner.offset()?;
        }
        scanner.rest.is_empty().then_some(moment)
    }

    /// Reads `20240131`, which is a number unless its column is known to hold dates.
    pub(crate) fn parse_compact(text: &str) -> Option<Self> {
        let digits: i64 = text.parse().ok().filter(|_| text.len() == 8)?;
        let year = Some(digits / 10_000).filter(|&year| is_usual(year))?;
        Self::on(year, digits / 100 % 100, digits % 100, Style::Doubtful)
    }

    pub(crate) fn days(&self, order: DateOrder) -> Option<i64> {
        match order {
            DateOrder::DayFirst => self.day_first,
            DateOrder::MonthFirst => self.month_first,
        }
    }

    fn on(year: i64, month: i64, day: i64, style: Style) -> Option<Self> {
        let days = Some(days_from_date(year, month, day)?);
        Some(Self { day_first: days, month_first: days, style, time: None, offset: 0 })
    }
}

/// Reads a time of day as nanoseconds since midnight.
pub(crate) fn parse_time(text: &str) -> Option<i64> {
    let mut scanner = Scanner { rest: text };
    scanner.time().filter(|_| scanner.rest.is_empty())
}

fn is_usual(year: i64) -> bool {
    (1800..=2200).contains(&year) || year == 9999
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn date(&mut self) -> Option<Moment> {
        if let Some(month) = self.month_name() {
            self.eat(b" -")?;
            let day = self.number(1, 2)?;
            self.eat(b",");
            self.eat(b" -")?;
            return Moment::on(self.number(4, 4)?, month, day, Style::Local);
        }
        if let Some(sign) = self.eat(b"+-") {
            let year = self.number(4, 9)?;
            return self.after_year(if sign == b'-' { -year } else { year }, true);
        }
        match self.rest.bytes().take_while(u8::is_ascii_digit).count() {
            4 => self.number(4, 4).and_then(|year| self.after_year(year, false)),
            _ => self.number(1, 2).and_then(|first| self.before_year(first)),
        }
    }

    fn after_year(&mut self, year: i64, signed: bool) -> Option<Moment> {
        let mark = self.eat(b"-/.")?;
        let before = self.rest.len();
        let month = self.number(1, 2)?;
        self.eat(&[mark])?;
        let day = self.number(1, 2)?;
        let padded = before - self.rest.len() == "01-31".len();
        let style = match mark {
            _ if signed => Style::Doubtful,
            b'-' if padded => Style::Iso,
            b'.' if !padded => Style::Doubtful,
            _ if is_usual(year) => Style::Local,
            _ => Style::Doubtful,
        };
        Moment::on(year, month, day, style)
    }

    fn before_year(&mut self, first: i64) -> Option<Moment> {
        let mark = self.eat(b"-/. ")?;
        if let Some(month) = self.month_name() {
            self.eat(b",");
            self.eat(&[mark])?;
            return Moment::on(self.number(4, 4)?, month, first, Style::Local);
        }
        let second = self.number(1, 2).filter(|_| mark != b' ')?;
        self.eat(&[mark])?;
        let year = self.number(4, 4)?;
        let (day_first, month_first) = (days_from_date(year, second, first), days_from_date(year, first, second));
        let style = match mark {
            _ if !is_usual(year) => Style::Doubtful,
            b'.' => Style::Dotted,
            _ => Style::Local,
        };
        day_first.or(month_first).map(|_| Moment { day_first, month_first, style, time: None, offset: 0 })
    }

    fn month_name(&mut self) -> Option<i64> {
        let word = Some(self.peek_word()).filter(|word| word.len() >= 3)?;
        let is_start = |name: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let (month, _) = (1..).zip(MONTHS).find(|(_, name)| is_start(name))?;
        self.rest = &self.rest[word.len()..];
        self.eat(b".");
        Some(month)
    }

    fn time(&mut self) -> Option<i64> {
        let mut hour = self.number(1, 2)?;
        self.eat(b":")?;
        let minute = self.number(2, 2)?;
        let (mut second, mut nanos) = (0, 0);
        if self.eat(b":").is_some() {
            second = self.number(2, 2)?;
            if self.eat(b".,").is_some() {
                let before = self.rest.len();
                nanos = self.number(1, 9)?;
                nanos *= 10_i64.pow(u32::try_from(9 - (before - self.rest.len())).ok()?);
            }
        }
        self.spaces();
        let word = self.peek_word();
        if is_one_of(word, &["am", "pm"]) && (1..=12).contains(&hour) {
            hour = hour % 12 + if word.eq_ignore_ascii_case("pm") { 12 } else { 0 };
            self.rest = &self.rest[word.len()..];
            self.spaces();
        }
        (hour < 24 && minute < 60 && second < 60)
            .then(|| (hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND + nanos)
    }

    fn offset(&mut self) -> Option<i64> {
        let word = self.peek_word();
        if is_one_of(word, &["z", "utc", "gmt"]) {
            self.rest = &self.rest[word.len()..];
        }
        let Some(sign) = self.eat(b"+-") else { return Some(0) };
        let hours = self.number(1, 2)?;
        let minutes = if self.eat(b":").is_some() || !self.rest.is_empty() { self.number(2, 2)? } else { 0 };
        (hours <= 18 && minutes < 60).then_some((hours * 3600 + minutes * 60) * if sign == b'-' { -1 } else { 1 })
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        (count >= least).then(|| digits.bytes().fold(0, |value, digit| value * 10 + i64::from(digit - b'0')))
    }

    fn peek_word(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(u8::is_ascii_alphabetic).count()]
    }

    fn spaces(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start();
        self.rest.len() < before
    }

    /// Takes one of these ASCII characters.
    fn eat(&mut self, marks: &[u8]) -> Option<u8> {
        let mark = self.rest.bytes().next().filter(|byte| marks.contains(byte))?;
        self.rest = &self.rest[1..];
        Some(mark)
    }
}
