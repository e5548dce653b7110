//! The command line: each command is its flags, one call, and printing.

mod clblast;
mod console;
mod dbcsr;
mod doctor;
mod flags;
mod kernel_tuner;
mod manual;
mod next;
mod opencl;
mod report;
mod route;
mod run;
mod shards;
mod words;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use flags::{Common, Typed};
use next::Ending;
use route::Library;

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
    /// Run CP2K, or any program with DBCSR's CUDA build, on predicted kernels
    Run(run::Flags),
    #[command(flatten)]
    Unnamed(Box<dbcsr::Command>),
    /// The commands for DBCSR's CUDA and HIP tables, which are those above
    #[command(subcommand)]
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
    /// Say whether this machine has a GPU, a driver, NVRTC and OpenCL, and whether `run` reaches a program
    Doctor(doctor::Flags),
    /// Print a shell's completion script
    Completions(manual::CompletionFlags),
    /// Print the man page, or write one for each command
    Man(manual::ManFlags),
}

/// Those whose files tell a command's library. DBCSR takes whatever is left.
const LIBRARIES: [Library; 3] = [
    Library { name: "opencl", recognises: opencl::recognises, has_printed: |_| false },
    Library { name: "kernel-tuner", recognises: kernel_tuner::recognises, has_printed: kernel_tuner::is_validation },
    Library { name: "clblast", recognises: clblast::recognises, has_printed: clblast::is_validation },
];

/// Does what the program's arguments say, and returns whether the answer is yes.
pub fn run(arguments: Vec<OsString>) -> Result<bool> {
    let arguments = route::with_library(Arguments::command(), &LIBRARIES, arguments)?;
    let arguments = words::with_positionals_spared(Arguments::command(), arguments);
    let matches = Arguments::command().get_matches_from(arguments);
    let Arguments { command, common } = Arguments::from_arg_matches(&matches)?;
    let typed = Typed { definition: Arguments::command, matches };
    let ending = match command {
        Command::Run(flags) => run::run(flags, common),
        Command::Unnamed(command) | Command::Dbcsr(command) => dbcsr::run(*command, common, &typed),
        Command::Opencl(command) => opencl::run(*command, common),
        Command::KernelTuner(command) => kernel_tuner::run(*command, common, &typed),
        Command::Clblast(command) => clblast::run(*command, common),
        Command::Doctor(flags) => doctor::run(flags, common),
        Command::Completions(flags) => manual::completions(flags, Arguments::command()).map(|()| Ending::done(None)),
        Command::Man(flags) => manual::man(flags, Arguments::command(), common).map(|()| Ending::done(None)),
    }?;
    Ok(ending.conclude(&typed, common))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Flags that name a path which says nothing of the library: outputs, and what the compiler needs.
    const OTHER_PATHS: [&str; 8] = ["output", "markdown", "table", "tuner-json", "code", "nvrtc", "include", "source"];

    #[test]
    fn routing_knows_of_every_flag_that_names_a_path() {
        let definition = Arguments::command();
        let libraries = LIBRARIES.map(|library| definition.find_subcommand(library.name).unwrap());
        let arguments =
            libraries.into_iter().flat_map(|library| library.get_subcommands()).flat_map(|verb| verb.get_arguments());
        let flags: Vec<&str> =
            arguments.filter(|argument| route::takes_path(argument)).filter_map(|flag| flag.get_long()).collect();
        for flag in &flags {
            assert!(route::INPUT_FLAGS.contains(flag) || OTHER_PATHS.contains(flag), "is --{flag} an input?");
        }
        for flag in route::INPUT_FLAGS {
            assert!(flags.contains(&flag), "no library has --{flag}");
        }
    }
}
