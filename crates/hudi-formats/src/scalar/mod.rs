//! Single values to and from text.

pub(crate) mod calendar;
pub(crate) mod moment;
pub(crate) mod number;

/// Whether `text` is one of `words`, in any letter case.
pub(crate) fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether `text` often stands for a missing value but might be a real one.
pub(crate) fn looks_missing(text: &str) -> bool {
    is_one_of(text, &["na", "n/a", "#n/a", "n.a.", "none", "nil", "nan", "nat", "-", "--", "?", "0000-00-00"])
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    if is_one_of(text, &["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        is_one_of(text, &["false", "f", "no", "n", "0"]).then_some(false)
    }
}

/// Appends the bytes that hexadecimal `text` spells, with or without `0x` or `\x` before it.
pub(crate) fn parse_hex(text: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("\\x")).unwrap_or(text);
    let digit = |byte: &u8| u8::try_from(char::from(*byte).to_digit(16)?).ok();
    for pair in digits.as_bytes().chunks(2) {
        bytes.push(digit(pair.first()?)? << 4 | digit(pair.get(1)?)?);
    }
    Some(())
}
