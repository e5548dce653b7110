//! The user's command line, to be repeated in a script with some flags changed.

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Args, Command};

use crate::slurm::Options;

/// Stands for the number of an array's task. No argument or path can hold this character.
pub(crate) const TASK: &str = "\0";
/// Where a script's line is continued.
const WIDTH: usize = 100;

/// A script is text, and so must be all that it names.
pub(crate) fn text(word: &OsStr) -> Result<String> {
    Ok(word.to_str().with_context(|| format!("{}: a script can only hold names in UTF-8", word.display()))?.into())
}

/// One word of bash that means exactly this text, with `$task` in the place of [`TASK`].
pub(crate) fn quote(word: &str) -> String {
    let is_flag = |flag: &str| flag.starts_with("--") && flag.chars().all(|c| c == '-' || c.is_ascii_lowercase());
    let (flag, value) = word
        .split_inclusive('=')
        .next()
        .filter(|start| start.strip_suffix('=').is_some_and(is_flag))
        .map_or(("", word), |flag| word.split_at(flag.len()));
    let piece = |piece: &str| match piece {
        "" if !word.is_empty() => String::new(),
        _ => shlex::try_quote(piece).expect("only NUL cannot be quoted").into(),
    };
    flag.to_owned() + &Vec::from_iter(value.split(TASK).map(piece)).join("\"$task\"")
}

/// Words that are already quoted, as one command over as many lines as it needs.
pub(crate) fn wrap(words: impl IntoIterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", &word]),
            None => lines.push(word),
        }
    }
    lines.join(" \\\n    ")
}

/// This program, a command of it, and flags by their long names.
#[derive(Clone, Debug)]
pub struct CommandLine {
    command: Vec<String>,
    flags: Vec<(String, Option<String>)>,
}

impl CommandLine {
    /// The `arguments` as `definition` reads them, without Slurm's [`Options`]. Values from the
    /// environment become flags, since a site may keep it from jobs.
    pub fn of(mut definition: Command, arguments: Vec<OsString>) -> Result<Self> {
        let matches = definition.try_get_matches_from_mut(arguments)?;
        let program = std::env::current_exe().context("cannot find this program's file")?;
        let (mut definition, mut matches, mut command) = (&definition, &matches, vec![text(program.as_os_str())?]);
        while let Some((name, inner)) = matches.subcommand() {
            (definition, matches) = (definition.find_subcommand(name).context("an unknown command")?, inner);
            command.push(name.into());
        }
        let (slurms, mut flags) = (Options::augment_args(Command::new("")), Vec::new());
        for argument in definition.get_arguments() {
            let id = argument.get_id();
            let given = matches.value_source(id.as_str()).is_some_and(|source| source != ValueSource::DefaultValue);
            if !given || slurms.get_arguments().any(|own| own.get_id() == id) {
                continue;
            }
            let long = argument.get_long().with_context(|| format!("{id} cannot be passed on to a job"))?;
            for value in matches.get_raw(id.as_str()).into_iter().flatten() {
                flags.push((long.into(), argument.get_action().takes_values().then(|| text(value)).transpose()?));
            }
        }
        Ok(Self { command, flags })
    }

    /// The same without these flags.
    pub fn without(&self, names: &[&str]) -> Self {
        let flags = self.flags.iter().filter(|(name, _)| !names.contains(&name.as_str())).cloned().collect();
        Self { command: self.command.clone(), flags }
    }

    /// The same with this value for a flag, in place of any that it has.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut line = self.without(&[name]);
        line.flags.push((name.into(), Some(value.to_string())));
        line
    }

    /// The same for the running task's share, which is one of `count`.
    pub fn with_shard(&self, count: u16) -> Self {
        self.with("shard", format!("{TASK}/{count}"))
    }

    pub(crate) fn in_bash(&self) -> String {
        // With the sign, a value that starts with a hyphen is not taken for a flag.
        let flags = self.flags.iter().map(|(name, value)| match value {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{name}"),
        });
        wrap(self.command.iter().cloned().chain(flags).map(|word| quote(&word)))
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn bash_reads_every_word_back() {
        let pieces = Vec::from_iter(
            "a -- --flag= = ' \" \\ $ $x ` ! * ? ~ # % ; & | < ( ) { , } [ é \n \t \r \0".split(' ').chain([" "]),
        );
        let mut random = rand_pcg::Pcg64::seed_from_u64(0);
        let word = |_| String::from_iter((0..random.random_range(0..6)).map(|_| *pieces.choose(&mut random).unwrap()));
        let words = Vec::from_iter((0..3000).map(word));
        let script = format!("task=7; printf '%s\\0' {}", wrap(words.iter().map(|word| quote(word))));
        let folder = tempfile::tempdir().unwrap();
        let printed = std::process::Command::new("bash").args(["-c", &script]).current_dir(&folder).output().unwrap();
        let expected = String::from_iter(words.iter().map(|word| word.replace(TASK, "7") + "\0"));
        assert_eq!(String::from_utf8(printed.stdout).unwrap(), expected);
    }
}
