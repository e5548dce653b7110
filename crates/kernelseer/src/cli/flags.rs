//! Flags that every library shares.

use std::ffi::OsStr;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use kernelseer_core::slurm::CommandLine;

#[derive(Args, Clone, Copy)]
pub struct Common {
    /// Print the summary as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Fixes every random choice
    #[arg(long, global = true, default_value_t = 0, value_name = "N", display_order = 100)]
    pub seed: u64,
}

/// The command line as the user typed it, for the jobs and the next steps that repeat it.
pub struct Typed {
    /// The program's.
    pub definition: fn() -> Command,
    /// With the library's name, where that was left out and is not DBCSR's.
    pub matches: ArgMatches,
}

impl Typed {
    pub fn command_line(&self) -> Result<CommandLine> {
        CommandLine::of((self.definition)(), &self.matches)
    }

    /// What was typed after a long flag. Nothing, if the command has no such flag.
    pub fn values_of(&self, flag: &str) -> Vec<&OsStr> {
        let mut matches = &self.matches;
        while let Some((_, inner)) = matches.subcommand() {
            matches = inner;
        }
        let id = flag.replace('-', "_");
        let values = matches.try_get_raw(&id).ok().flatten();
        let typed = values.filter(|_| matches.value_source(&id) == Some(ValueSource::CommandLine));
        typed.into_iter().flatten().collect()
    }
}
