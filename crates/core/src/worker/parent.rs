//! A service that lasts through the deaths of its processes.

use std::collections::HashSet;

use super::failure::{Cause, Failure};
use super::process::{Process, Settings};
use super::protocol::Service;

/// A [`Service`] in a child process, which is started when it is needed. Dropping the worker kills it.
pub struct Worker<S: Service> {
    setup: S::Setup,
    settings: Settings,
    process: Option<Process>,
}

/// A process may be killed from outside, as for lack of memory. So a step is blamed only if it dies there again.
fn with_one_retry<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    let mut died_in = HashSet::new();
    loop {
        match attempt() {
            Err(Failure { cause: Cause::Died(_), step, while_starting }) if died_in.insert((while_starting, step)) => {}
            result => return result,
        }
    }
}

impl<S: Service> Worker<S> {
    /// One whose processes start from `setup`.
    pub fn new(setup: S::Setup, settings: Settings) -> Self {
        Self { setup, settings, process: None }
    }

    /// Starts its process now, and not with the first request.
    pub fn start(&mut self) -> Result<(), Failure> {
        self.process = Some(with_one_retry(|| self.take_process())?);
        Ok(())
    }

    /// Ends its process, so that the next request meets a fresh one.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Has it do a piece of work.
    pub fn ask(&mut self, request: &S::Request) -> Result<S::Reply, Failure> {
        with_one_retry(|| {
            let mut process = self.take_process()?;
            let reply = process.exchange(request, &self.settings)?;
            self.process = Some(process);
            Ok(reply)
        })
    }

    /// The running process, or else a new one.
    fn take_process(&mut self) -> Result<Process, Failure> {
        if let Some(process) = self.process.take() {
            return Ok(process);
        }
        let mut process = Process::start(S::NAME, &self.settings).map_err(|error| Failure {
            cause: Cause::Error(format!("cannot start a worker process: {error}")),
            step: None,
            while_starting: true,
        })?;
        match process.exchange(&self.setup, &self.settings) {
            Ok(()) => Ok(process),
            Err(failure) => Err(Failure { while_starting: true, ..failure }),
        }
    }
}
