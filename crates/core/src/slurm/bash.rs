//! The words and lines of a job script.

use std::ffi::OsStr;

use anyhow::{Context, Result};

use crate::shell;

/// Stands for the number of an array's task. No argument or path can hold this character.
pub(super) const TASK: &str = "\0";
/// Where a script's line is continued, so that a user can read it before submitting.
const WIDTH: usize = 100;

/// A script is text, and so must be all that it names.
pub(super) fn utf8(word: &OsStr) -> Result<String> {
    let text = word.to_str().with_context(|| format!("{}: a script can only hold names in UTF-8", word.display()))?;
    Ok(text.into())
}

/// A leading `--flag=`, which needs no quotes and reads better without, and the rest of the word.
fn split_flag(word: &str) -> (&str, &str) {
    let is_flag = |name: &str| name.starts_with("--") && name.chars().all(|c| c == '-' || c.is_ascii_lowercase());
    match word.split_once('=') {
        Some((name, _)) if is_flag(name) => word.split_at(name.len() + 1),
        _ => ("", word),
    }
}

/// One word of bash that means exactly this text, with `$task` in the place of [`TASK`].
pub(super) fn quote(word: &str) -> String {
    let (flag, value) = split_flag(word);
    let quote_piece = |piece: &str| match piece {
        "" if !word.is_empty() => String::new(),
        _ => shell::word(piece),
    };
    let pieces: Vec<String> = value.split(TASK).map(quote_piece).collect();
    format!("{flag}{}", pieces.join("\"$task\""))
}

/// Words that are already quoted, as one command over as many lines as it needs.
pub(super) fn wrap(words: impl IntoIterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", &word]),
            None => lines.push(word),
        }
    }
    lines.join(" \\\n    ")
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::terminal::is_obeyed;

    #[test]
    fn bash_reads_every_word_back() {
        let awkward = "a -- --flag= = ' \" \\ $ $x ` ! * ? ~ # % ; & | < ( ) { , } [ é \n \t \r \x1b \u{9b} \0";
        let pieces: Vec<&str> = awkward.split(' ').chain([" "]).collect();
        let mut random = rand_pcg::Pcg64::seed_from_u64(0);
        let word = |_| (0..random.random_range(0..6)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let words: Vec<String> = (0..3000).map(word).collect();
        let script = format!("task=7; printf '%s\\0' {}", wrap(words.iter().map(|word| quote(word))));
        assert!(!script.contains(is_obeyed));
        let folder = tempfile::tempdir().unwrap();
        let printed = std::process::Command::new("bash").args(["-c", &script]).current_dir(&folder).output().unwrap();
        let expected: String = words.iter().map(|word| word.replace(TASK, "7") + "\0").collect();
        assert_eq!(String::from_utf8(printed.stdout).unwrap(), expected);
    }
}
