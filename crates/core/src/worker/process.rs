//! One worker process, as its parent sees it.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::failure::{Cause, Failure};
use super::protocol::{self, ARGUMENT, Message};

/// How a worker is run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How long it may take to start, and to answer a request or begin its first step.
    pub time_limit: Duration,
    /// How long each step may take.
    pub step_limit: Duration,
    /// Variables to set for it.
    pub environment: Vec<(&'static str, OsString)>,
    /// Whether what it prints is thrown away. Otherwise it goes to standard error.
    pub is_silenced: bool,
}

impl Settings {
    /// With one limit for everything.
    pub fn new(time_limit: Duration) -> Self {
        Self { time_limit, step_limit: time_limit, environment: Vec::new(), is_silenced: false }
    }
}

/// Starts a child from a thread that lasts as long as the program. Linux sends the death signal when the *thread*
/// that started a child ends (see `PR_SET_PDEATHSIG`), and a worker may outlive the thread that first asks it.
fn spawn(command: Command) -> io::Result<Child> {
    struct Order {
        command: Command,
        result: Sender<io::Result<Child>>,
    }
    static SPAWNER: LazyLock<Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel();
        thread::spawn(move || {
            for Order { mut command, result } in orders {
                let _ = result.send(command.spawn());
            }
        });
        sender
    });
    let (result, child) = mpsc::channel();
    SPAWNER.send(Order { command, result }).expect("the spawning thread never ends");
    child.recv().expect("the spawning thread answers every order")
}

/// Dropping it kills it.
pub(super) struct Process {
    child: Child,
    socket: UnixStream,
}

impl Process {
    pub fn start(service: &str, settings: &Settings) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // Unlike the program's path, this still works after the file was replaced by a new build.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("kernelseer").args([ARGUMENT, service]);
        command.envs(settings.environment.iter().cloned());
        command.stdin(OwnedFd::from(theirs));
        if settings.is_silenced {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        } else {
            command.stdout(io::stderr());
        }
        // In a group of its own, Ctrl-C does not reach it, and the parent decides when it ends.
        command.process_group(0);
        Ok(Self { child: spawn(command)?, socket })
    }

    /// Sends a message, and follows the worker's steps until it is done.
    pub fn exchange<Reply: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        settings: &Settings,
    ) -> Result<Reply, Failure> {
        // A worker that has died shows when its answer is read.
        let _ = protocol::send(&mut self.socket, message);
        let mut step = None;
        let cause = loop {
            let limit = if step.is_some() { settings.step_limit } else { settings.time_limit };
            match self.receive(limit) {
                Ok(Message::Step(next)) => step = Some(next),
                Ok(Message::Done(reply)) => return Ok(reply),
                Ok(Message::Failed(error)) => break Cause::Error(error),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    break Cause::TimedOut;
                }
                Err(_) => break Cause::Died(self.end()),
            }
        };
        Err(Failure { cause, step, while_starting: false })
    }

    fn receive<Reply: DeserializeOwned>(&mut self, limit: Duration) -> io::Result<Message<Reply>> {
        self.socket.set_read_timeout(Some(limit))?;
        protocol::receive(&mut self.socket)
    }

    fn end(&mut self) -> Option<std::process::ExitStatus> {
        // It may have ended by itself.
        let _ = self.child.kill();
        self.child.wait().ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
