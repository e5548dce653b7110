//! The `kernelseer` command: flags and glue. The work is done in the libraries' crates.

mod cli;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use kernelseer_core::{terminal, worker};

/// The exit code for trouble. 1 is kept for a check or validation that says no.
const TROUBLE: u8 = 2;

/// Whether the answer is yes.
fn run() -> Result<bool> {
    let services =
        [&kernelseer_cuda::WORKERS[..], &kernelseer_clblast::WORKERS, &[kernelseer_dbcsr::bench::cuda::WORKER]];
    if worker::serve_if_worker(&services.concat())? || kernelseer_preload::serve_if_helper()? {
        return Ok(true);
    }
    // Past a limit on file sizes, a write should fail like one to a full disk, not kill.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;
    cli::run(std::env::args_os().collect())
}

/// A reader that has gone away, as `head` does, has all that it wanted.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

fn main() -> ExitCode {
    terminal::attach();
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("{error:#}");
            ExitCode::from(TROUBLE)
        }
    }
}
