//! The helper process, as the library sees it. It ends when its socket closes.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::protocol::{self, HELPER_ARGUMENT, Reason, Reply, Request, SEPARATOR, VARIABLE};

/// Longer than the helper's own limit for a compile. One that is silent for so long has hung.
const PATIENCE: Duration = Duration::from_secs(240);

/// `None` once it is lost.
pub struct Helper(Option<UnixStream>);

/// All other lines are the helper's to print.
fn warn_of_loss(error: &io::Error) {
    let line =
        format!("warning: kernelseer has no helper process ({error}), so it compiles nothing and gives no summary.\n");
    let _ = io::stderr().write_all(line.as_bytes());
}

fn spawn() -> io::Result<UnixStream> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    let end = value.as_bytes().windows(SEPARATOR.len()).position(|window| window == SEPARATOR.as_bytes());
    let end = end.ok_or_else(|| io::Error::other(format!("{VARIABLE} is not as `kernelseer run` sets it")))?;

    let (socket, theirs) = UnixStream::pair()?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    let mut command = Command::new(OsStr::from_bytes(&value.as_bytes()[..end]));
    command.arg(HELPER_ARGUMENT).env_remove("LD_PRELOAD");
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
    // In a group of its own, Ctrl-C does not reach it.
    command.process_group(0);
    command.spawn()?;
    Ok(socket)
}

impl Helper {
    pub fn start() -> Self {
        Self(spawn().inspect_err(warn_of_loss).ok())
    }

    /// Its reply, or the reason why there is nothing to be had.
    pub fn ask(&mut self, request: &Request) -> Result<Reply, Reason> {
        let socket = self.0.as_ref().ok_or(Reason::InternalError)?;
        match protocol::send(socket, request).and_then(|()| protocol::receive(socket)) {
            Ok(Reply::Refused { reason }) => Err(reason),
            Ok(reply) => Ok(reply),
            Err(error) => {
                warn_of_loss(&error);
                self.0 = None;
                Err(Reason::InternalError)
            }
        }
    }
}
