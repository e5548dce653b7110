//! The user's command line, to be repeated in a script with some flags changed.

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};

use super::bash::{TASK, quote, utf8, wrap};
use super::options::Options;

#[derive(Clone, Debug)]
struct Flag {
    /// The long one, without its hyphens.
    name: String,
    value: Option<String>,
}

impl Flag {
    /// With the sign, a value that starts with a hyphen is not taken for a flag.
    fn spelt(&self) -> String {
        match &self.value {
            Some(value) => format!("--{}={value}", self.name),
            None => format!("--{}", self.name),
        }
    }
}

/// The flags that the user gave, except Slurm's.
fn given_flags(definition: &Command, matches: &ArgMatches) -> Result<Vec<Flag>> {
    let of_slurm = Options::augment_args(Command::new(""));
    let mut flags = Vec::new();
    for argument in definition.get_arguments() {
        let id = argument.get_id();
        let is_given = matches.value_source(id.as_str()).is_some_and(|source| source != ValueSource::DefaultValue);
        let is_slurms = of_slurm.get_arguments().any(|own| own.get_id() == id);
        if !is_given || is_slurms {
            continue;
        }
        let name = argument.get_long().with_context(|| format!("{id} cannot be passed on to a job"))?;
        for value in matches.get_raw(id.as_str()).into_iter().flatten() {
            let value = if argument.get_action().takes_values() { Some(utf8(value)?) } else { None };
            flags.push(Flag { name: name.into(), value });
        }
    }
    Ok(flags)
}

/// This program, a command of it, and its flags.
#[derive(Clone, Debug)]
pub struct CommandLine {
    command: Vec<String>,
    flags: Vec<Flag>,
}

impl CommandLine {
    /// What `definition` has parsed into `matches`, without Slurm's [`Options`]. Values from the
    /// environment become flags, since a site may keep it from jobs.
    pub fn of(mut definition: Command, mut matches: &ArgMatches) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find this program's file")?;
        let mut command = vec![utf8(program.as_os_str())?];
        // That gives each command the global flags.
        definition.build();
        let mut definition = &definition;
        while let Some((name, inner)) = matches.subcommand() {
            definition = definition.find_subcommand(name).context("an unknown command")?;
            matches = inner;
            command.push(name.into());
        }
        Ok(Self { command, flags: given_flags(definition, matches)? })
    }

    /// The same without these flags.
    pub(super) fn without(&self, names: &[&str]) -> Self {
        let mut line = self.clone();
        line.flags.retain(|flag| !names.contains(&flag.name.as_str()));
        line
    }

    /// The same with this value for a flag, in place of any that it has.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut line = self.without(&[name]);
        line.flags.push(Flag { name: name.into(), value: Some(value.to_string()) });
        line
    }

    /// The same for the running task's shard, which is one of `count`.
    pub(super) fn with_shard(&self, count: u16) -> Self {
        self.with("shard", format!("{TASK}/{count}"))
    }

    pub(super) fn in_bash(&self) -> String {
        let words = self.command.iter().cloned().chain(self.flags.iter().map(Flag::spelt));
        wrap(words.map(|word| quote(&word)))
    }
}
