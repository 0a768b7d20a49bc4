use hudi_error::ErrorKind;
use hudi_timeline::Properties;
use proptest::collection::vec;
use proptest::prelude::*;

const TEXT: &str = "[ =:#!\\\\\t\r\n\u{c}uaé😀]{0,6}|.{0,8}";

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_survives_as_ascii(entries in vec((TEXT, TEXT), 0..5)) {
        let mut properties = Properties::default();
        entries.into_iter().for_each(|(key, value)| properties.set(key, value));
        let bytes = properties.to_bytes();
        prop_assert!(bytes.is_ascii());
        prop_assert_eq!(Properties::parse(&bytes).unwrap(), properties);
    }
}

#[test]
fn every_form_of_javas_syntax_is_read() {
    let text = b"# note \\\na = 1\r\n! note\n  b:2\rc 3\nd=x\\\n   y\\\\\ne\\ f=\\u00e9\xe9\\t\ng\na=last";
    let properties = Properties::parse(text).unwrap();
    let expected = [("a", "last"), ("b", "2"), ("c", "3"), ("d", "xy\\"), ("e f", "éé\t"), ("g", "")];
    assert_eq!(properties.iter().collect::<Vec<_>>(), expected);
    assert_eq!(properties.get("g"), None);
}

#[test]
fn a_bad_escape_is_malformed() {
    for text in ["a=\\u12", "a=\\u+123", "a=\\uzzzz"] {
        assert_eq!(Properties::parse(text.as_bytes()).unwrap_err().kind(), ErrorKind::Malformed, "{text}");
    }
}
