//! Times on the timeline.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use hudi_error::{Error, Result};

const DIGITS: &str = "%Y%m%d%H%M%S%3f";
const MAX_DIGITS: usize = 32;

/// The zone in which a table's times are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimelineZone {
    /// UTC.
    Utc,
    /// Whichever zone the writer's machine is in.
    Local,
}

impl TimelineZone {
    /// What a clock in this zone shows at `moment`.
    pub fn wall_clock(self, moment: SystemTime) -> NaiveDateTime {
        match self {
            Self::Utc => DateTime::<Utc>::from(moment).naive_utc(),
            Self::Local => DateTime::<Local>::from(moment).naive_local(),
        }
    }
}

/// A time as the timeline stores it, normally `yyyyMMddHHmmssSSS`. Times compare as text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstantTime(Arc<str>);

impl InstantTime {
    /// The time before every commit.
    pub fn beginning() -> Self {
        Self("00000000000000000".into())
    }

    /// The time of `now`, or the millisecond after `latest` if the clock has not passed that.
    pub fn after(latest: Option<&Self>, now: SystemTime, zone: TimelineZone) -> Result<Self> {
        let time = Self::at(zone.wall_clock(now));
        let Some(latest) = latest.filter(|latest| **latest >= time) else { return Ok(time) };
        let next = latest.wall_clock().map(|clock| Self::at(clock + TimeDelta::milliseconds(1)));
        next.filter(|next| next > latest)
            .ok_or_else(|| Error::inconsistent(format!("no time can follow the instant {latest}")))
    }

    /// Reads a time as a person gives it: an instant's digits, a date, or a date and time.
    ///
    /// Without an offset it is in the table's `zone`. `0` and `earliest` are the [beginning](Self::beginning).
    pub fn parse_query(text: &str, zone: TimelineZone) -> Result<Self> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("earliest") || (!text.is_empty() && text.bytes().all(|byte| byte == b'0')) {
            return Ok(Self::beginning());
        }
        if let (14 | 17.., Ok(time)) = (text.len(), text.parse()) {
            return Ok(time);
        }
        let spaced = text.replacen('T', " ", 1);
        let zoned = ["%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M%#z"]
            .iter()
            .find_map(|format| DateTime::parse_from_str(&spaced, format).ok())
            .map(|moment| zone.wall_clock(moment.into()));
        let plain = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"]
            .iter()
            .find_map(|format| NaiveDateTime::parse_from_str(&spaced, format).ok());
        let date = NaiveDate::parse_from_str(text, if text.len() == 8 { "%Y%m%d" } else { "%Y-%m-%d" }).ok();
        let clock = zoned.or(plain).or(date.map(|date| date.and_time(NaiveTime::MIN)));
        clock.and_then(|clock| Self::at(clock).as_str().parse().ok()).ok_or_else(|| {
            Error::invalid_input(format!(
                "`{text}` is not a time; give an instant's digits such as 20310304050607000, \
                 or a date and time such as '2031-03-04 05:06:07'"
            ))
        })
    }

    /// The digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The date and time that the digits spell, if they spell one.
    pub fn wall_clock(&self) -> Option<NaiveDateTime> {
        NaiveDateTime::parse_from_str(format!("{:0<17}", self.as_str()).get(..17)?, DIGITS).ok()
    }

    fn at(clock: NaiveDateTime) -> Self {
        Self(clock.format(DIGITS).to_string().into())
    }
}

impl FromStr for InstantTime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || text.len() > MAX_DIGITS || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Error::malformed(format!("`{text}` is not an instant time")));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for InstantTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl std::borrow::Borrow<str> for InstantTime {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl serde::Serialize for InstantTime {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}
