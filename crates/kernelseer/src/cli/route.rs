//! Which library a command line is meant for.
//!
//! Each library has its own flags, under its name: `kernelseer clblast train`. The name may be left
//! out where the input files or the flags tell it.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{Arg, Command};

use super::words::{Owner, Value, values_in};

/// The flags that name a library's own files to read. What an output holds now says nothing about the command that
/// will replace it, and a value such as a GPU's name is no file even if there is one of that name.
pub const INPUT_FLAGS: [&str; 12] = [
    "after",
    "against",
    "clinfo",
    "device-from",
    "gather",
    "into",
    "known",
    "merge",
    "model",
    "problem",
    "replay",
    "shapes-from",
];

pub struct Library {
    pub name: &'static str,
    /// Whether a file or folder is one of its own.
    pub recognises: fn(&Path) -> bool,
    /// The same for `report`, whose files are summaries. Those of one library have keys that mark another's results.
    pub has_printed: fn(&Path) -> bool,
}

pub fn takes_path(argument: &Arg) -> bool {
    argument.get_value_parser().type_id() == TypeId::of::<PathBuf>()
}

/// The words that `command` would take as input files.
fn inputs(command: &Command, words: &[OsString]) -> Vec<PathBuf> {
    let is_input = |value: &Value| match value.owner {
        Owner::Command => command.get_positionals().any(takes_path),
        Owner::Flag { name, .. } => name.is_some_and(|name| INPUT_FLAGS.contains(&name)),
    };
    values_in(command, words).into_iter().filter(is_input).map(|value| value.text.into()).collect()
}

/// A library that has the command.
struct Candidate {
    name: &'static str,
    /// The command line with its name put in.
    arguments: Vec<OsString>,
    /// An input that is one of its files.
    own_file: Option<PathBuf>,
}

/// The command line, with the library's name put in where it is needed and missing.
pub fn with_library(mut definition: Command, libraries: &[Library], arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let is_command = |word: &OsString| definition.find_subcommand(word).is_some();
    let Some(position) = arguments.iter().skip(1).position(is_command) else { return Ok(arguments) };
    let (before, from_verb) = arguments.split_at(position + 1);
    let verb = &from_verb[0];
    let after = &from_verb[1..];
    // This gives each command the global flags, and each flag its number of values.
    definition.build();

    let mut candidates = Vec::new();
    for Library { name, recognises, has_printed } in libraries {
        let Some(command) = definition.find_subcommand(name).and_then(|own| own.find_subcommand(verb)) else {
            continue;
        };
        let recognises = if verb == "report" { has_printed } else { recognises };
        candidates.push(Candidate {
            name,
            arguments: [before, &[name.into()], from_verb].concat(),
            own_file: inputs(command, after).into_iter().find(|path| path.exists() && recognises(path)),
        });
    }

    let mut claims = candidates.iter().filter_map(|candidate| Some((candidate, candidate.own_file.as_ref()?)));
    match (claims.next(), claims.next()) {
        (Some((first, file)), Some((second, other_file))) if file != other_file => bail!(
            "{} is a file of {}, but {} is one of {}; a command takes the files of one library",
            file.display(),
            first.name,
            other_file.display(),
            second.name
        ),
        // Only the last library goes by names too, and a file's contents outweigh its name.
        (Some((first, _)), _) => return Ok(first.arguments.clone()),
        (None, _) => {}
    }

    let mut knows_the_flags = |line: &[OsString]| {
        let parsed = definition.try_get_matches_from_mut(line);
        !parsed.is_err_and(|error| error.kind() == ErrorKind::UnknownArgument)
    };
    if knows_the_flags(&arguments) {
        return Ok(arguments);
    }
    let mut lines = candidates.into_iter().map(|candidate| candidate.arguments);
    Ok(lines.find(|line| knows_the_flags(line)).unwrap_or(arguments))
}

#[cfg(test)]
mod tests {
    use clap::{ArgAction, value_parser};

    use super::*;

    fn inputs_of(line: &str) -> String {
        let path = |name: &'static str| Arg::new(name).value_parser(value_parser!(PathBuf));
        let mut command = Command::new("train").args([
            path("files").num_args(1..),
            path("merge").long("merge").alias("tables"),
            path("known").long("known").num_args(1..),
            path("output").long("output").short('o'),
            Arg::new("device").long("device"),
            Arg::new("json").long("json").action(ArgAction::SetTrue),
        ]);
        command.build();
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let found: Vec<String> = inputs(&command, &words).iter().map(|path| path.display().to_string()).collect();
        found.join(" ")
    }

    #[test]
    fn only_words_that_name_inputs_count() {
        assert_eq!(inputs_of("a --device H100 -o out b"), "a b");
        assert_eq!(inputs_of("--device=H100 a -oout b --output=out c"), "a b c");
        assert_eq!(inputs_of("--json a --tables b --merge=c"), "a b c");
        assert_eq!(inputs_of("--known a b --device H100"), "a b");
        assert_eq!(inputs_of("--shapes 5 a --help"), "a");
        assert_eq!(inputs_of("-o out -- -o b"), "-o b");
    }
}
