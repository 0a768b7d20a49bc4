//! Splitting a filter into words, values and signs.

use hudi_error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    QuotedName(String),
    Text(String),
    Number(String),
    Sign(&'static str),
}

const SIGNS: [&str; 11] = ["<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", ","];

/// Each token, with the byte offset at which it starts.
pub(super) fn tokenize(filter: &str) -> Result<Vec<(usize, Token)>> {
    let (mut tokens, mut rest) = (Vec::new(), filter.trim_start());
    while let Some(first) = rest.chars().next() {
        let offset = filter.len() - rest.len();
        let run = |is_part: fn(char) -> bool| {
            rest.char_indices().skip(1).find(|(_, c)| !is_part(*c)).map_or(rest.len(), |it| it.0)
        };
        let (token, length) = match first {
            '\'' | '"' | '`' => {
                let (text, length) = quoted(rest, first).ok_or_else(|| invalid(filter, offset, "a closing quote"))?;
                (if first == '\'' { Token::Text(text) } else { Token::QuotedName(text) }, length)
            }
            '0'..='9' | '-' | '+' | '.' => {
                let number = &rest[..run(|c| c.is_ascii_digit() || ".eE+-".contains(c))];
                number.parse::<f64>().map_err(|_| invalid(filter, offset, "a number"))?;
                (Token::Number(number.to_owned()), number.len())
            }
            _ if first.is_alphabetic() || first == '_' => {
                let word = &rest[..run(|c| c.is_alphanumeric() || c == '_' || c == '.')];
                (Token::Word(word.to_owned()), word.len())
            }
            _ => {
                let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign));
                sign.map(|sign| (Token::Sign(sign), sign.len()))
                    .ok_or_else(|| invalid(filter, offset, "a comparison"))?
            }
        };
        tokens.push((offset, token));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// The content and the length of the quoted text that `rest` starts with. A doubled quote stands for one.
fn quoted(rest: &str, quote: char) -> Option<(String, usize)> {
    let (mut text, mut chars) = (String::new(), rest.char_indices().skip(1).peekable());
    loop {
        let (offset, c) = chars.next()?;
        if c == quote && chars.next_if(|(_, next)| *next == quote).is_none() {
            return Some((text, offset + 1));
        }
        text.push(c);
    }
}

pub(super) fn invalid(filter: &str, offset: usize, expected: &str) -> Error {
    let near: String = filter[offset..].chars().take(24).collect();
    let place = if near.is_empty() { "at its end".to_owned() } else { format!("at `{near}`") };
    Error::invalid_input(format!("the filter needs {expected} {place}"))
}
