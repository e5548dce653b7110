//! The commands for DBCSR's OpenCL tables.

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;

use crate::flags::Common;

#[derive(Subcommand)]
pub enum Command {}

/// Whether this file or folder is one of this library's own, its models included.
pub fn recognises(_: &Path) -> bool {
    false
}

/// Whether the answer is yes.
pub fn run(command: Command, _: Common) -> Result<bool> {
    match command {}
}
