//! Flags that every library shares.

use std::ffi::OsString;

use anyhow::Result;
use clap::{Args, Command};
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

/// The command line as the user typed it, for the jobs that repeat it.
pub struct Typed {
    /// The program's.
    pub definition: fn() -> Command,
    /// With the library's name, where that was left out and is not DBCSR's.
    pub arguments: Vec<OsString>,
}

impl Typed {
    pub fn command_line(&self) -> Result<CommandLine> {
        CommandLine::of((self.definition)(), self.arguments.clone())
    }
}
