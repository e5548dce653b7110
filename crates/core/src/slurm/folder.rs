//! Where a run's jobs keep their files.

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::bash::{TASK, utf8};

/// The folder beside a run's output, with its tasks' files and logs. All jobs must be able to reach it.
#[derive(Clone, Debug)]
pub(super) struct Folder(String);

impl Folder {
    pub fn beside(output: &Path) -> Result<Self> {
        let mut output = std::path::absolute(output)?;
        // However the output is spelt, its jobs have one name.
        if let Some(parent) = output.parent().and_then(|parent| parent.canonicalize().ok())
            && let Some(name) = output.file_name()
        {
            output = parent.join(name);
        }
        Ok(Self(utf8(output.as_os_str())? + ".shares"))
    }

    /// It is absolute.
    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.0)
    }

    /// The running task's file of this kind.
    pub fn task_file(&self, extension: &str) -> String {
        self.file(&format!("share-{TASK}.{extension}"))
    }

    pub fn job_name(&self) -> String {
        format!("kernelseer-{:.8x}", Sha256::digest(&self.0))
    }
}
