//! Flags that every library shares, and the checks on their values.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_core::Budget;

#[derive(Args, Clone, Copy)]
pub struct Common {
    /// Print the summary as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Fixes every random choice
    #[arg(long, global = true, default_value_t = 0, value_name = "N", display_order = 100)]
    pub seed: u64,
}

pub fn duration(text: &str) -> Result<Duration> {
    let duration = humantime::parse_duration(text.trim()).ok().filter(|duration| !duration.is_zero());
    duration.context("write a time such as 90s, 10m or 1h30m")
}

/// A number of measurements, or a time.
pub fn count_or_time(text: &str) -> Option<Budget> {
    let count = text.trim().parse().ok().filter(|count| *count > 0);
    count.map(Budget::Measurements).or_else(|| duration(text).ok().map(Budget::Time))
}

/// Refuses an output that cannot be written, or that would destroy one of the `others`.
pub fn check_output<'a>(output: &Path, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let clash = others.into_iter().any(|other| real(other) == real(output));
    ensure!(!clash, "{}: this command also uses the file for something else; name another output", output.display());
    kernelseer_core::files::check_writable(output)
}

/// A file's name without its folder, which means nothing on another machine.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
