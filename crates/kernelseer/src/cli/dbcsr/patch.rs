//! The flags that ask for a table as a patch.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::install::PatchOptions;

#[derive(Args)]
pub struct PatchFlags {
    /// Write the new table as a patch, which `patch -p1` applies in DBCSR's source tree
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// DBCSR's own table, which the patch changes [default: that of --merge]
    #[arg(long, value_name = "TABLE", requires = "patch")]
    patch_base: Option<PathBuf>,
}

impl PatchFlags {
    pub fn is_given(&self) -> bool {
        self.patch.is_some()
    }

    pub fn options(&self, merge: Option<&Path>) -> Result<Option<PatchOptions>> {
        PatchOptions::of(self.patch.as_deref(), self.patch_base.as_deref(), merge)
    }
}
