use std::time::{Duration, SystemTime};

use hudi_error::ErrorKind;
use hudi_timeline::InstantTime;
use hudi_timeline::TimelineZone::Utc;

#[test]
fn a_query_time_may_be_written_in_several_ways() {
    for (text, digits) in [
        ("20310304050607089", "20310304050607089"),
        ("20310304050607", "20310304050607"),
        ("20310304", "20310304000000000"),
        (" 2031-03-04 ", "20310304000000000"),
        ("2031-03-04 05:06", "20310304050600000"),
        ("2031-03-04T05:06:07.089Z", "20310304050607089"),
        ("2031-03-04 05:06:07+09:00", "20310303200607000"),
        ("Earliest", "00000000000000000"),
    ] {
        assert_eq!(InstantTime::parse_query(text, Utc).unwrap().as_str(), digits, "{text}");
    }
    for text in ["", "yesterday", "2031-02-30", "203103040506", "+12031-03-04"] {
        assert_eq!(InstantTime::parse_query(text, Utc).unwrap_err().kind(), ErrorKind::InvalidInput, "{text}");
    }
}

#[test]
fn a_new_time_follows_the_latest_even_if_the_clock_lags() {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_930_367_167);
    let after = |latest: &str| InstantTime::after(Some(&latest.parse().unwrap()), now, Utc);
    assert_eq!(after("20200101000000000").unwrap().as_str(), "20310304050607000");
    assert_eq!(after("20310304050607000").unwrap().as_str(), "20310304050607001");
    assert_eq!(after("20311231235959999").unwrap().as_str(), "20320101000000000");
    assert_eq!(after("99999999999999999").unwrap_err().kind(), ErrorKind::Inconsistent);
}
