//! `kernelseer diff`

use anyhow::{Result, bail};
use clap::Args;

use crate::flags::Common;

#[derive(Args)]
pub struct Flags {}

pub fn run(_: Flags, _: Common) -> Result<()> {
    bail!("diff is not written yet")
}
