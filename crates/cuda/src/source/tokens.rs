//! C++ text as its tokens, without preprocessing.

/// What a token is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Code,
    /// A line of the preprocessor, from its `#` to its [`END_OF_DIRECTIVE`].
    Directive,
    /// The token is a whole comment.
    Comment,
}

/// A word, a number, a quoted literal, a comment or a sign.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub part: Part,
    /// Counted from 1.
    pub line: usize,
}

/// The last token of each directive, which is the one place where a line break means something.
pub(super) const END_OF_DIRECTIVE: &str = "\n";

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| is_in_word(c) && !c.is_ascii_digit())
}

/// The length of the literal that `text` starts with; `None` if its line does not close it.
fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\n') => return None,
            (_, '\\') => drop(characters.next()),
            (place, c) if c == quote => return Some(place + 1),
            _ => {}
        }
    }
}

/// The length of the token that `text` starts with, whose first character is `first`.
fn token_length(text: &str, first: char) -> usize {
    if text.starts_with("//") {
        text.find('\n').unwrap_or(text.len())
    } else if let Some(inside) = text.strip_prefix("/*") {
        inside.find("*/").map_or(text.len(), |end| end + "/**/".len())
    } else if text.starts_with("++") || text.starts_with("--") {
        // A blank among other signs changes nothing, or leaves no valid program.
        2
    } else if first == '"' || first == '\'' {
        quoted_length(text, first).unwrap_or(1)
    } else if is_in_word(first) {
        text.find(|c| !is_in_word(c)).unwrap_or(text.len())
    } else {
        first.len_utf8()
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut line = 1;
    let mut part = Part::Code;
    while let Some(first) = rest.chars().next() {
        let continuation = ["\\\n", "\\\r\n"].into_iter().find(|continuation| rest.starts_with(continuation));
        let (piece, after) = rest.split_at(continuation.map_or_else(|| token_length(rest, first), str::len));
        if first == '#' {
            part = Part::Directive;
        }
        if first == '\n' && part == Part::Directive {
            tokens.push(Token { text: END_OF_DIRECTIVE, part, line });
            part = Part::Code;
        } else if piece.starts_with("//") || piece.starts_with("/*") {
            tokens.push(Token { text: piece, part: Part::Comment, line });
        } else if continuation.is_none() && !first.is_whitespace() {
            tokens.push(Token { text: piece, part, line });
        }
        line += piece.matches('\n').count();
        rest = after;
    }
    if part == Part::Directive {
        tokens.push(Token { text: END_OF_DIRECTIVE, part, line });
    }
    tokens
}

/// One spelling for all texts that differ only in their blanks and line breaks.
pub(super) fn normalised(text: &str) -> String {
    let mut spelling = String::new();
    for token in tokens(text) {
        match token.part {
            Part::Comment => spelling.extend(token.text.split_whitespace()),
            Part::Code | Part::Directive => spelling += token.text,
        }
        spelling.push(' ');
    }
    spelling
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_count_only_where_they_change_the_program() {
        let alike = [
            ("int f(int*a){return a[0]+1;}", "\r\nint f( int * a )\r\n{\r\n\treturn a[0] + 1;  \r\n}\r\n"),
            ("#define A 1 + 2", "#  define A 1 \\\r\n  + 2\r\n"),
            ("a; // one  remark\n", "a;//one remark\r\n"),
        ];
        for (one, other) in alike {
            assert_eq!(normalised(one), normalised(other));
        }
        let unlike = [
            ("long long a;", "longlong a;"),
            ("a+ ++b", "a++ +b"),
            ("#define A\nb", "#define A b"),
            ("// a\nb", "// a b"),
            (r#"asm("\" a b")"#, r#"asm("\" a  b")"#),
        ];
        for (one, other) in unlike {
            assert_ne!(normalised(one), normalised(other));
        }
    }

    #[test]
    fn unclosed_quotes_and_comments_end() {
        let texts: Vec<&str> = tokens("#error it's\né \" /*/ b").iter().map(|token| token.text).collect();
        assert_eq!(texts, ["#", "error", "it", "'", "s", "\n", "é", "\"", "/*/ b"]);
    }
}
