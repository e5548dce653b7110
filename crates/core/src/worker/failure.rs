//! Why a worker gave no reply.

use std::process::ExitStatus;

use anyhow::anyhow;

/// How a worker failed.
#[derive(Clone, Debug)]
pub enum Cause {
    /// It reported this error, or could not be started.
    Error(String),
    /// It ran past its time limit.
    TimedOut,
    /// It ended without a word, and did so again on its second try.
    Died(Option<ExitStatus>),
}

/// A worker's failure. Its process is gone, and the next request starts a new one.
#[derive(Clone, Debug)]
pub struct Failure {
    /// How.
    pub cause: Cause,
    /// The last step that it had begun.
    pub step: Option<usize>,
    /// Whether it failed before it got to the request.
    pub while_starting: bool,
}

impl Failure {
    /// As an error. `task` completes "a worker process died while".
    pub fn into_error(self, task: &str) -> anyhow::Error {
        match self.cause {
            Cause::Error(error) => anyhow!(error),
            Cause::TimedOut => anyhow!("a worker process stopped answering while {task}"),
            Cause::Died(_) => anyhow!("a worker process died while {task}"),
        }
    }
}
