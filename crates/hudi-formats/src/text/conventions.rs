//! Decides each column's decimal separator and date order: by option, else by its own values, else by the other
//! columns of its file. Where nothing decides, reading the column as numbers or dates is an error.

use arrow::datatypes::DataType;

use super::profile::{Context, Members, Profile};
use super::tally::{Example, Votes};
use crate::error::{Error, ErrorKind, Result, quote};
use crate::options::{DateOrder, DecimalSeparator};
use crate::scalar::number::Plain;

#[derive(Clone, Debug, Default)]
pub(super) struct Conventions {
    pub(super) separator: DecimalSeparator,
    pub(super) order: DateOrder,
    unclear_number: Option<Example>,
    unclear_date: Option<Example>,
}

impl Conventions {
    /// Fails if reading the column as `data_type` would take a guess.
    pub(super) fn check(&self, data_type: &DataType) -> Result<()> {
        let (example, problem) = match (&self.unclear_number, &self.unclear_date) {
            (Some(example), _) if data_type.is_numeric() => (
                example,
                "may have a decimal separator or a thousands separator; pass --decimal-separator point or \
                 --decimal-separator comma",
            ),
            (_, Some(example)) if data_type.is_temporal() => {
                (example, "may have the day or the month first; pass --date-order dmy or --date-order mdy")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Ambiguous, format!("{} {problem}", quote(&example.text))).at(&example.place))
    }
}

/// Sets the conventions of every column in one file.
pub(super) fn settle(columns: &mut Members, context: &Context) {
    let (mut separators, mut orders) = (Seen::default(), Seen::default());
    visit(columns, &mut |profile| {
        let tally = &profile.tally;
        if tally.texts == 0 && (profile.target.is_some() || !(tally.has_codes || tally.is_doubtful())) {
            separators.add(&tally.separator);
            orders.add(&tally.order);
        }
    });
    visit(columns, &mut |profile| {
        settle_separator(profile, separators, context);
        settle_order(profile, orders, context);
    });
}

fn settle_separator(profile: &mut Profile, file: Seen, context: &Context) {
    let tally = &mut profile.tally;
    let votes = &tally.separator;
    let plain = votes.either.as_ref().is_some_and(|example| Plain::parse(&example.text).is_some());
    let given = context.options.decimal_separator.map(|separator| separator == DecimalSeparator::Comma);
    // 1.234 has a decimal point in JSON and between commas. Only between semicolons is it suspect by itself.
    let comma = given
        .or_else(|| earliest_is_other(votes))
        .or((plain && matches!(context.delimiter, None | Some(b','))).then_some(false))
        .or(file.only_other())
        .or((plain && context.delimiter != Some(b';')).then_some(false));
    if comma.is_none() {
        profile.conventions.unclear_number = votes.either.clone();
    }
    let dissent = if comma == Some(true) { &votes.usual } else { &votes.other };
    if let Some(example) = dissent.as_ref().or(tally.doubtful.as_ref().filter(|_| tally.is_doubtful())).cloned() {
        tally.add_text(&example.text, &example.place);
    }
    if comma == Some(true) {
        profile.conventions.separator = DecimalSeparator::Comma;
        tally.extent = tally.comma_extent;
    }
}

fn settle_order(profile: &mut Profile, file: Seen, context: &Context) {
    let votes = &profile.tally.order;
    let month_first = earliest_is_other(votes).or(votes.either.as_ref().and(file.only_other()));
    let found = month_first.map(|month_first| if month_first { DateOrder::MonthFirst } else { DateOrder::DayFirst });
    match context.options.date_order.or(found) {
        Some(order) => profile.conventions.order = order,
        None => profile.conventions.unclear_date = votes.either.clone(),
    }
}

/// Which way the first value that can be read only one way points.
fn earliest_is_other(votes: &Votes) -> Option<bool> {
    match (&votes.usual, &votes.other) {
        (Some(usual), Some(other)) => Some(other.place.row < usual.place.row),
        (None, None) => None,
        (_, other) => Some(other.is_some()),
    }
}

/// Which ways of reading the columns of a file need.
#[derive(Clone, Copy, Default)]
struct Seen {
    usual: bool,
    other: bool,
}

impl Seen {
    fn add(&mut self, votes: &Votes) {
        self.usual |= votes.usual.is_some();
        self.other |= votes.other.is_some();
    }

    /// `None` unless the columns agree.
    fn only_other(self) -> Option<bool> {
        (self.usual != self.other).then_some(self.other)
    }
}

fn visit(members: &mut Members, action: &mut dyn FnMut(&mut Profile)) {
    for (_, profile) in members.iter_mut() {
        let mut next = Some(profile);
        while let Some(profile) = next {
            action(profile);
            if let Some(members) = &mut profile.members {
                visit(members, action);
            }
            next = profile.items.as_deref_mut();
        }
    }
}
