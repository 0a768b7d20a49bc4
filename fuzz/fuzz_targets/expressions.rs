//! What a person types: a time, or a filter, which is also applied to a few rows.
#![no_main]

use std::time::SystemTime;

use hudi_fuzz::{accepted, sample_rows};
use hudi_schema::Predicate;
use hudi_timeline::{InstantTime, TimelineZone};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(text: &str) {
    for zone in [TimelineZone::Utc, TimelineZone::Local] {
        let Some(time) = accepted(InstantTime::parse_query(text, zone)) else { continue };
        assert_eq!(InstantTime::parse_query(time.as_str(), zone).unwrap(), time);
        let next = accepted(InstantTime::after(Some(&time), SystemTime::UNIX_EPOCH, zone));
        assert!(next.is_none_or(|next| next > time));
    }
    let Some(filter) = accepted(text.parse::<Predicate>()) else { return };
    let rows = sample_rows();
    let Some(passed) = accepted(filter.evaluate(&rows)) else { return };
    assert_eq!(passed.len(), rows.num_rows());
    assert!(!filter.columns().is_empty());
    if let Some(opposite) = accepted(format!("NOT ({text})").parse::<Predicate>()) {
        assert!(opposite.evaluate(&rows).unwrap().iter().eq(passed.iter().map(|flag| flag.map(|flag| !flag))));
    }
}
