//! How a command ends: with its answer, and with what the user can do next.
//!
//! The next step is a note, so standard output holds only results. Its command runs as it is printed.

use std::ffi::OsStr;
use std::path::Path;

use kernelseer_core::shell;

use super::flags::{Common, Typed};

/// The file in which a next step expects what `validate --json` has printed.
const VALIDATION: &str = "validation.json";

/// A step that follows a command.
pub struct Next {
    /// Goes on from "Next, ".
    advice: String,
    /// Quoted for a shell. Empty if the step is no command.
    words: Vec<String>,
    /// Flags that the step shares with the command before it.
    repeated: Vec<&'static str>,
    /// Whether the step is about the JSON. Any other is left out with `--json`, whose reader is a program.
    takes_the_json: bool,
}

impl Next {
    /// A step in words.
    pub fn advice(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), words: Vec::new(), repeated: Vec::new(), takes_the_json: false }
    }

    /// A step that starts with these words of a command line, which need no quotes.
    pub fn command(purpose: impl Into<String>, start: &str) -> Self {
        Self::advice(purpose).words(start)
    }

    /// Making a page of what `validate --json` has printed.
    pub fn report(library: &str) -> Self {
        let purpose = format!("with this output in {VALIDATION}, make a report");
        let start = format!("{library} report {VALIDATION}");
        Self { takes_the_json: true, ..Self::command(purpose, &start) }
    }

    /// With further words that need no quotes.
    pub fn words(mut self, words: &str) -> Self {
        self.words.extend(words.split_whitespace().map(String::from));
        self
    }

    /// With files as positional arguments.
    pub fn files(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.words.extend(paths.into_iter().map(shell::path));
        self
    }

    /// With a flag for each of these values.
    pub fn flag(mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for value in values {
            // With the sign, a value that starts with a hyphen is not taken for a flag.
            let separator = if value.as_ref().as_encoded_bytes().starts_with(b"-") { '=' } else { ' ' };
            self.words.push(format!("--{name}{separator}{}", shell::word(value)));
        }
        self
    }

    /// With the values that the user has given to these flags.
    pub fn repeating(mut self, flags: &[&'static str]) -> Self {
        self.repeated.extend(flags);
        self
    }

    fn text(mut self, typed: &Typed) -> String {
        for name in std::mem::take(&mut self.repeated) {
            self = self.flag(name, typed.values_of(name));
        }
        if self.words.is_empty() {
            format!("Next, {}.", self.advice)
        } else {
            format!("Next, {}:\n  {}", self.advice, self.words.join(" "))
        }
    }
}

/// What a command has come to.
pub struct Ending {
    is_yes: bool,
    next: Option<Next>,
}

impl Ending {
    /// Of a command that has done its work.
    pub fn done(next: impl Into<Option<Next>>) -> Self {
        Self::answer(true, next)
    }

    /// Of a check or a validation.
    pub fn answer(is_yes: bool, next: impl Into<Option<Next>>) -> Self {
        Self { is_yes, next: next.into() }
    }

    /// Says what to do next, and returns whether the answer is yes.
    pub fn conclude(self, typed: &Typed, common: Common) -> bool {
        if let Some(next) = self.next.filter(|next| !common.json || next.takes_the_json) {
            log::info!("{}", next.text(typed));
        }
        self.is_yes
    }
}

/// A name for a step's output that is not yet that of one of the user's files.
pub fn unused(name: impl Into<String>) -> String {
    let mut name = name.into();
    while Path::new(&name).exists() {
        name.insert_str(0, "new_");
    }
    name
}
