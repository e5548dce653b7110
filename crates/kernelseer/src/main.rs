//! The `kernelseer` command: flags and glue. The work is done in the other crates.

mod cli;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::cli::flags::{Common, Typed};
use crate::cli::{clblast, dbcsr, doctor, kernel_tuner, manual, opencl, route};

/// Learns from tuned GPU kernels and predicts the parameters of untuned ones.
#[derive(Parser)]
#[command(
    version,
    after_help = "A command is for the library that its files belong to, and else for DBCSR. \
    `kernelseer clblast predict --help` shows another library's flags.\n\n\
    Exit codes: 0 fine, 1 a check or validation said no, 2 trouble."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Dbcsr(Box<dbcsr::Command>),
    /// The commands for DBCSR's OpenCL tables
    #[command(subcommand)]
    Opencl(Box<opencl::Command>),
    /// The commands for any CUDA kernel, with Kernel Tuner's files
    #[command(subcommand)]
    KernelTuner(Box<kernel_tuner::Command>),
    /// The commands for CLBlast
    #[command(subcommand)]
    Clblast(Box<clblast::Command>),
    /// Say whether this machine has a GPU, a driver, NVRTC and OpenCL, and how to get what it lacks
    Doctor(doctor::Flags),
    /// Print a shell's completion script
    Completions(manual::CompletionFlags),
    /// Print the man page, or write one for each command
    Man(manual::ManFlags),
}

/// Whether the answer is yes.
fn run() -> Result<bool> {
    let services =
        [&kernelseer_cuda::WORKERS[..], &kernelseer_clblast::WORKERS, &[kernelseer_dbcsr::bench::cuda::WORKER]]
            .concat();
    if kernelseer_core::worker::serve_if_worker(&services)? {
        return Ok(true);
    }
    // Past a limit on file sizes, a write should fail like one to a full disk, not kill.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;
    let typed =
        Typed { definition: Arguments::command, arguments: route::with_library(std::env::args_os().collect())? };
    let Arguments { command, common } = Arguments::parse_from(&typed.arguments);
    match command {
        Command::Dbcsr(command) => dbcsr::run(*command, common, &typed),
        Command::Opencl(command) => opencl::run(*command, common),
        Command::KernelTuner(command) => kernel_tuner::run(*command, common, &typed),
        Command::Clblast(command) => clblast::run(*command, common),
        Command::Doctor(flags) => doctor::run(flags, common),
        Command::Completions(flags) => manual::completions(flags, Arguments::command()).map(|()| true),
        Command::Man(flags) => manual::man(flags, Arguments::command(), common).map(|()| true),
    }
}

fn main() -> ExitCode {
    kernelseer_core::terminal::attach();
    match run() {
        Ok(yes) => ExitCode::from(u8::from(!yes)),
        Err(error)
            if error.downcast_ref().is_some_and(|cause: &std::io::Error| cause.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            log::error!("{error:#}");
            ExitCode::from(2)
        }
    }
}
