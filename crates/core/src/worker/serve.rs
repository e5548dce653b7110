//! The worker's side.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};
use serde::Serialize;

use super::protocol::{self, ARGUMENT, Message, Service, Steps};

/// A service that the program offers.
#[derive(Clone, Copy)]
pub struct Entry {
    name: &'static str,
    serve: fn(&mut UnixStream) -> io::Result<()>,
}

impl Entry {
    /// That of `S`.
    pub const fn of<S: Service>() -> Self {
        Self { name: S::NAME, serve: serve::<S> }
    }
}

/// If the program was started as a worker, serves its parent until that goes away. Returns whether it was.
pub fn serve_if_worker(services: &[Entry]) -> Result<bool> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|argument| argument != ARGUMENT) {
        return Ok(false);
    }
    let name = arguments.next().unwrap_or_default();
    let service = services.iter().find(|service| name == service.name);
    let service = service.with_context(|| format!("{ARGUMENT} is for kernelseer's own use"))?;
    // A kernel that hangs would otherwise hold the device after its parent was killed.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // This ends when the parent hangs up, and then nobody is left to hear of it.
    let _ = (service.serve)(&mut socket);
    Ok(true)
}

fn serve<S: Service>(socket: &mut UnixStream) -> io::Result<()> {
    let setup = protocol::receive(socket)?;
    let mut service = match S::start(setup, &mut Steps(socket)) {
        Ok(service) => service,
        Err(error) => return reply::<()>(socket, Err(error)),
    };
    reply(socket, Ok(()))?;
    loop {
        let request = protocol::receive(socket)?;
        let result = service.answer(request, &mut Steps(socket));
        reply(socket, result)?;
    }
}

fn reply<Reply: Serialize>(socket: &mut UnixStream, result: Result<Reply>) -> io::Result<()> {
    let message = match result {
        Ok(reply) => Message::Done(reply),
        Err(error) => Message::Failed(format!("{error:#}")),
    };
    protocol::send(socket, &message)
}
