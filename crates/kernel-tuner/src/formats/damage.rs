//! Damage that a JSON parser passes over. With a brace too few, an entry takes in all that follow it, and with one too
//! many they stand outside the cache. Either looks like a run that has not ended.

use anyhow::{Result, bail};

use super::json::{Document, Member, Token, tokens};

/// The keys of an object that is being read.
#[derive(Clone, Copy, Default)]
struct Keys {
    parameters: u32,
    has_others: bool,
}

/// Whether the text has an object with all the parameters and more, or ends in one that has some of them.
fn has_entry(text: &str, names: &[String]) -> bool {
    if !text.contains('{') {
        return false;
    }
    let mut open: Vec<Keys> = Vec::new();
    let mut last_string = "";
    for (_, token) in tokens(text) {
        match token {
            Token::Quoted(string) => last_string = string.trim_matches('"'),
            Token::Byte(b'{') => open.push(Keys::default()),
            Token::Byte(b':') => {
                let Some(keys) = open.last_mut() else { continue };
                if names.iter().any(|name| name == last_string) {
                    keys.parameters += 1;
                } else {
                    keys.has_others = true;
                }
            }
            Token::Byte(b'}') => {
                if open.pop().is_some_and(|keys| keys.parameters as usize >= names.len() && keys.has_others) {
                    return true;
                }
            }
            Token::Byte(_) => {}
        }
    }
    open.iter().any(|keys| keys.parameters > 0)
}

fn is_on_one_line(entry: &Member) -> bool {
    !entry.value.get().contains('\n')
}

/// Refuses a cache of these parameters in which anything but a torn last entry would go unread.
pub(super) fn check(document: &Document, names: &[String]) -> Result<()> {
    const UNCLOSED: &str = "this entry does not end, and more follows it";
    let Some(cache) = &document.cache else { return Ok(()) };
    for entry in &cache.entries {
        if has_entry(&entry.value.get()[1..], names) {
            bail!("{}: {UNCLOSED}", document.place(entry.key));
        }
    }
    if !document.is_unfinished {
        return Ok(());
    }
    // The file's own closing brace has been taken for the entry's.
    if let [.., before, last] = &cache.entries[..]
        && is_on_one_line(before)
        && !is_on_one_line(last)
    {
        bail!("{}: {UNCLOSED}", document.place(last.key));
    }

    let tail = document.tail().trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
    let line = || document.line_at(document.text.len() - tail.len());
    if cache.is_closed {
        if has_entry(tail, names) {
            bail!("line {}: the cache is closed here, and entries follow", line());
        }
        return Ok(());
    }
    let opening = tokens(tail).find(|(_, token)| *token == Token::Byte(b'{'));
    let holds_another = opening.is_some_and(|(at, _)| has_entry(&tail[at + 1..], names));
    let runs_on = tail.contains('\n') && cache.entries.last().is_some_and(is_on_one_line);
    if holds_another || runs_on {
        bail!("line {}: {UNCLOSED}", line());
    }
    Ok(())
}
