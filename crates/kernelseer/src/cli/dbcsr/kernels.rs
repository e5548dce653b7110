//! The flags that say which kernels are compiled, and how.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_core::parse_duration;
use kernelseer_dbcsr::bench::cuda::{KernelOptions, Kernels, Reference, Settings};

#[derive(Args)]
#[command(next_help_heading = "Kernels")]
pub struct KernelFlags {
    /// Files or a folder of CUDA source with the stack calling convention, in place of the built-in kernels
    #[arg(long, value_name = "FILE|FOLDER", num_args = 1..)]
    pub source: Vec<PathBuf>,
    // clap would print the placeholder of n as a line break, so none is spelt with its braces.
    /// A kernel's C++ name, with placeholders in braces: m, n, k, algorithm, params (the algorithm's parameters in
    /// a table's order) or single parameters such as tile_m [default: found in the sources]
    #[arg(long, value_name = "TEMPLATE", requires = "source")]
    entry: Option<String>,
    /// A folder of headers, besides those of the sources
    #[arg(long, short = 'I', value_name = "FOLDER", requires = "source")]
    include: Vec<PathBuf>,
    /// A macro, whose value may hold the placeholders of --entry
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]", requires = "source")]
    define: Vec<String>,
    /// What results call these kernels; say dbcsr for DBCSR's [default: custom, or dbcsr for DBCSR's without --entry]
    #[arg(long, value_name = "NAME", requires = "source", value_parser = kernel_set_name)]
    kernel_set: Option<String>,
    /// Compile to PTX and let the driver finish, as DBCSR does
    #[arg(long)]
    ptx: bool,
    /// libnvrtc.so, its folder, or a toolkit or Python environment that has it
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    nvrtc: Option<PathBuf>,
    /// A kernel that runs longer has hung
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    timeout: Duration,
}

impl KernelFlags {
    fn kernels(&self) -> Result<Kernels> {
        if self.are_builtin() {
            return Ok(Kernels::builtin());
        }
        Kernels::read(&KernelOptions {
            sources: self.source.clone(),
            entry: self.entry.clone(),
            include: self.include.clone(),
            defines: self.define.clone(),
            name: self.kernel_set.clone(),
        })
    }

    /// Whether the kernels are the built-in ones.
    pub fn are_builtin(&self) -> bool {
        self.source.is_empty()
    }

    pub fn settings(&self, reference: Reference, seed: u64) -> Result<Settings> {
        let kernels = self.kernels()?;
        Ok(Settings {
            kernels,
            nvrtc: self.nvrtc.clone(),
            ptx: self.ptx,
            reference,
            timeout: self.timeout,
            seed,
            stack_files: Vec::new(),
        })
    }
}

/// A name that stays plain text in any file.
pub fn kernel_set_name(text: &str) -> Result<String> {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(
        plain && text.starts_with(char::is_alphabetic),
        "start with a letter, and use only letters, digits, '.', '_' and '-'"
    );
    Ok(text.to_lowercase())
}
