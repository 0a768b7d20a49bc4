//! Numbers as people write them, read without losing a digit.

use std::borrow::Cow;
use std::fmt::LowerExp;

use super::is_one_of;
use crate::options::DecimalSeparator;

/// A number as a programming language writes it: `-12.5e3`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plain<'a> {
    text: &'a str,
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: Option<i16>,
    /// How many zeros come before the first other digit.
    zeros: usize,
    /// How many digits there are from the first to the last that is not zero.
    significant: usize,
}

/// Why a number cannot be an integer of some scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    TooFine,
    TooLarge,
}

impl<'a> Plain<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = match rest.strip_prefix('.').map(digits) {
            Some((fraction, rest)) => (Some(fraction), rest),
            None => (None, rest),
        };
        let exponent = if rest.is_empty() { None } else { Some(rest.strip_prefix(['e', 'E'])?.parse().ok()?) };
        let all = || whole.bytes().chain(fraction.unwrap_or("").bytes());
        let count = whole.len() + fraction.map_or(0, str::len);
        let zeros = all().take_while(|&digit| digit == b'0').count();
        let significant = (count - zeros).saturating_sub(all().rev().take_while(|&digit| digit == b'0').count());
        (count > 0).then_some(Self { text, whole, fraction, exponent, zeros, significant })
    }

    /// Whether it is written with neither a point nor an exponent.
    pub(crate) fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_none()
    }

    /// Whether a number would not keep it as written: a postal code such as 02134, or a telephone number.
    pub(crate) fn is_code(&self) -> bool {
        (self.whole.len() > 1 && self.whole.starts_with('0')) || (self.text.starts_with('+') && self.whole.len() > 6)
    }

    /// Whether it looks like a long id that a spreadsheet has cut down to `1.23457E+15`.
    pub(crate) fn is_shortened_id(&self) -> bool {
        self.exponent.is_some() && self.fraction.is_some() && self.magnitude() > 11 && self.written_scale() < 0
    }

    /// The digits before the point, which is negative for a number below 0.1.
    pub(crate) fn magnitude(&self) -> i64 {
        if self.significant == 0 {
            return 0;
        }
        self.whole.len() as i64 - self.zeros as i64 + i64::from(self.exponent.unwrap_or(0))
    }

    /// The digits after the point, with trailing zeros.
    pub(crate) fn written_scale(&self) -> i64 {
        self.fraction.map_or(0, str::len) as i64 - i64::from(self.exponent.unwrap_or(0))
    }

    /// The number times ten to the power of `scale`.
    pub(crate) fn scaled(&self, scale: i8) -> Result<i128, Misfit> {
        if self.significant == 0 {
            return Ok(0);
        }
        let length = self.magnitude() + i64::from(scale);
        let padding = u32::try_from(length - self.significant as i64).map_err(|_| Misfit::TooFine)?;
        if length > 38 {
            return Err(Misfit::TooLarge);
        }
        let value = self.digits().fold(0, |value, digit| value * 10 + i128::from(digit - b'0')) * 10_i128.pow(padding);
        Ok(if self.text.starts_with('-') { -value } else { value })
    }

    /// The nearest double, if printing it can give these digits again.
    pub(crate) fn to_f64(self) -> Option<f64> {
        let always_fits = self.significant <= 15 && self.magnitude().abs() < 300;
        self.text.parse().ok().filter(|value| always_fits || self.is_spelling_of(value))
    }

    /// The nearest float, if printing it, as a float or as a double, can give these digits again.
    pub(crate) fn to_f32(self) -> Option<f32> {
        let always_fits = self.significant <= 6 && self.magnitude().abs() < 37;
        let fits = |value: &f32| always_fits || self.is_spelling_of(value) || self.is_spelling_of(&f64::from(*value));
        self.text.parse().ok().filter(fits)
    }

    /// Whether a program may have printed it from a double. One that has more digits is better kept as a decimal.
    pub(crate) fn is_double(&self) -> bool {
        (self.significant <= 15 && self.magnitude().abs() < 300)
            || ((self.significant <= 17 || self.exponent.is_some()) && self.to_f64().is_some())
    }

    /// Whether this is the shortest spelling of `value`, or `value` rounded to as many digits as this has.
    fn is_spelling_of<F: LowerExp>(&self, value: &F) -> bool {
        let equals = |text: String| {
            Plain::parse(&text)
                .is_some_and(|other| other.magnitude() == self.magnitude() && other.digits().eq(self.digits()))
        };
        let precision = self.significant.saturating_sub(1);
        equals(format!("{value:e}")) || (precision < 1000 && equals(format!("{value:.precision$e}")))
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.unwrap_or("").bytes()).skip(self.zeros).take(self.significant)
    }
}

/// Reads NaN and the infinities.
pub(crate) fn parse_non_finite(text: &str) -> Option<f64> {
    let word = text.strip_prefix(['-', '+']).unwrap_or(text);
    if is_one_of(word, &["nan", "inf", "infinity"]) { text.parse().ok() } else { None }
}

/// A number rewritten for [`Plain::parse`].
#[derive(Debug)]
pub(crate) struct Respelled<'a> {
    pub(crate) text: Cow<'a, str>,
    /// It could as well be something else: `(12)` a footnote, `123 456 789` a telephone, `10.200.100.250` an address.
    pub(crate) doubtful: bool,
}

/// Rewrites a number that may have grouped thousands, a decimal comma, full-width digits, or a minus that is
/// typographic, trailing or a pair of brackets.
pub(crate) fn respell(text: &str, separator: DecimalSeparator) -> Option<Respelled<'_>> {
    let (decimal_mark, group_mark) = match separator {
        DecimalSeparator::Point => ('.', ','),
        DecimalSeparator::Comma => (',', '.'),
    };
    if Plain::parse(text).is_some_and(|plain| decimal_mark == '.' || plain.fraction.is_none()) {
        return Some(Respelled { text: text.into(), doubtful: false });
    }
    if text.len() > 200 || text.bytes().any(|byte| byte.is_ascii_alphabetic() && !matches!(byte, b'e' | b'E')) {
        return None;
    }
    let text: String = text.chars().map(to_ascii).collect();
    let accounting = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or_else(|| text.strip_suffix('-'));
    let (sign, unsigned) = match accounting {
        Some(unsigned) => ("-", unsigned),
        None => text.split_at(usize::from(text.starts_with(['-', '+']))),
    };
    let (whole, fraction) = unsigned.split_once(decimal_mark).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let mark = whole.chars().find(|c| !c.is_ascii_digit());
    if let Some(mark) = mark
        && !([group_mark, ' ', '\u{a0}', '\''].contains(&mark) && is_grouped(whole, mark))
    {
        return None;
    }
    let mut plain: String = sign.chars().chain(whole.chars().filter(char::is_ascii_digit)).collect();
    if let Some(fraction) = fraction {
        plain.extend([".", Some(fraction).filter(|digits| !digits.is_empty())?]);
    }
    Plain::parse(&plain)?;
    let doubtful = fraction.is_none() && (accounting.is_some() || mark == Some(' ') || whole.matches('.').count() > 1);
    Some(Respelled { text: plain.into(), doubtful })
}

fn to_ascii(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '\u{2212}' => '-',
        '\u{2019}' => '\'',
        '\u{202f}' | '\u{2009}' => '\u{a0}',
        _ => c,
    }
}

/// Whether `whole` is in groups of three, or as in India in twos before the last three.
fn is_grouped(whole: &str, mark: char) -> bool {
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return false };
    let middle_is =
        |length: usize| (1..=length).contains(&first.len()) && middle.iter().all(|group| group.len() == length);
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && !first.starts_with('0')
        && last.len() == 3
        && (middle_is(3) || (mark == ',' && middle_is(2)))
}
