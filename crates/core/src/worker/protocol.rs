//! What a worker and its parent say to each other.
//!
//! They talk over a socket on the worker's standard input, so that nothing that a driver or a kernel prints can get
//! among the messages. Each message is its length and then its body in postcard's encoding.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The argument that makes the program a worker. The name of a [`Service`] follows it.
pub(super) const ARGUMENT: &str = "--internal-worker";

/// The work that is done in a worker process. Any error ends the process, whose state may be spoilt.
///
/// postcard does not describe its data, so the three types cannot use serde's `flatten`, `tag` or `skip_serializing_if`.
pub trait Service: Sized {
    /// Tells it from the program's other services.
    const NAME: &str;
    /// What each new process starts from.
    type Setup: Serialize + DeserializeOwned;
    /// A piece of work.
    type Request: Serialize + DeserializeOwned;
    /// Its result.
    type Reply: Serialize + DeserializeOwned;

    /// Readies a new process.
    fn start(setup: Self::Setup, steps: &mut Steps) -> Result<Self>;

    /// Does a piece of work.
    fn answer(&mut self, request: Self::Request, steps: &mut Steps) -> Result<Self::Reply>;
}

/// From a worker to its parent.
#[derive(Serialize, Deserialize)]
pub(super) enum Message<Reply> {
    Step(usize),
    Done(Reply),
    Failed(String),
}

/// Tells the parent which part of a request is about to run, so that a crash or a hang can be put down to it.
pub struct Steps<'a>(pub(super) &'a mut UnixStream);

impl Steps<'_> {
    /// The step with this number begins, and with it [`Settings::step_limit`](super::Settings::step_limit).
    pub fn begin(&mut self, step: usize) -> Result<()> {
        Ok(send(self.0, &Message::<()>::Step(step))?)
    }
}

pub(super) fn send(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    let length = body.len().to_le_bytes();
    socket.write_all(&[&length, &body[..]].concat())
}

pub(super) fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_le_bytes(length)];
    socket.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
