//! String literals of C and C++.

use anyhow::{Context, Result, bail};

fn escape(byte: u8) -> String {
    match byte {
        // Two question marks begin a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }
}

/// Text as a literal, in ASCII.
pub(crate) fn quote(text: &str) -> String {
    let escaped: String = text.bytes().map(escape).collect();
    format!("\"{escaped}\"")
}

/// The value of the literal whose opening quote came just before `text`, and what follows its closing quote.
pub(super) fn unquote(text: &str) -> Result<(String, &str)> {
    let mut value = Vec::new();
    let mut rest = text.as_bytes();
    let after_quote = loop {
        let (byte, after) = match rest {
            [] => bail!("a string has no closing quote"),
            [b'"', after @ ..] => break after,
            [b'\\', byte @ (b'"' | b'\\' | b'?' | b'\''), after @ ..] => (*byte, after),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                (64 * (high - b'0') + 8 * (middle - b'0') + (low - b'0'), after)
            }
            [b'\\', ..] => bail!("a string has an unknown escape"),
            [byte, after @ ..] => (*byte, after),
        };
        value.push(byte);
        rest = after;
    };
    let value = String::from_utf8(value).context("a string is not UTF-8")?;
    Ok((value, &text[text.len() - after_quote.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_trigraphs_and_other_letters_are_escaped_and_come_back() {
        let literal = quote("\"é??/");
        assert_eq!(literal, r#""\"\303\251\?\?/""#);
        assert_eq!(unquote(&format!("{}, 1", &literal[1..])).unwrap(), ("\"é??/".into(), ", 1"));
    }
}
