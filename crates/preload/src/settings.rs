//! What the user asks of a run, and how that reaches the helpers.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::cache::library_name;
use crate::protocol::{SEPARATOR, VARIABLE};

/// The flags of `run`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// `None` takes the built-in one.
    pub model: Option<PathBuf>,
    /// The folder for each rank's summary.
    pub summary: Option<PathBuf>,
    /// The folder for samples of the stacks.
    pub record: Option<PathBuf>,
    /// `None` takes the user's folder of caches.
    pub cache: Option<PathBuf>,
    /// `None` tries the program's own first.
    pub nvrtc: Option<PathBuf>,
    /// Whether the summary is printed as JSON.
    pub json: bool,
    /// Fixes the searches.
    pub seed: u64,
}

impl Options {
    /// The same in whichever folder the program starts DBCSR.
    pub(crate) fn with_absolute_paths(mut self) -> Result<Self> {
        let Self { model, summary, record, cache, nvrtc, .. } = &mut self;
        for path in [model, summary, record, cache, nvrtc].into_iter().flatten() {
            *path = path::absolute(&path)?;
        }
        Ok(self)
    }
}

/// What a helper is told.
#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    pub options: Options,
    /// The folder of the cache that is in use.
    pub cache: PathBuf,
    /// A file that a helper makes, to show `run` that the library has found DBCSR.
    pub sign_of_life: PathBuf,
    /// The name of the library's file, which tells its build.
    pub library: String,
}

impl Settings {
    /// The value of [`VARIABLE`].
    pub fn to_variable(&self) -> Result<String> {
        let program = env::current_exe()?;
        let program = program.to_str().with_context(|| format!("{} is not UTF-8", program.display()))?;
        Ok(format!("{program}{SEPARATOR}{}", serde_json::to_string(self)?))
    }

    /// Those that this process has inherited.
    pub fn inherited() -> Result<Self> {
        let value = env::var(VARIABLE).context(VARIABLE)?;
        let (_, json) = value.split_once(SEPARATOR).unwrap_or_default();
        let settings: Self = serde_json::from_str(json).context(VARIABLE)?;
        ensure!(settings.library == library_name(), "kernelseer was replaced by another build after `run` had started");
        Ok(settings)
    }
}
