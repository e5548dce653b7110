//! Child processes that do the CUDA work, and the messages to and from them.
//!
//! A worker is this same program. It talks over a socket on its standard input, so that whatever
//! a user's kernel prints cannot get among the messages.

use std::io::{
    Read, Write, {self},
};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kernelseer_dbcsr::bench::Job;
use kernelseer_dbcsr::kernel::Outcome;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::compiler::Compiled;
use crate::gpu::{
    Card, {self},
};
use crate::harness::{Harness, Reference};
use crate::launch::{Geometry, Repeats, Rig, Rigging, Timed};
use crate::nvrtc::{
    Image, Program, Version, {self},
};

/// The argument that makes the program a worker.
pub const WORKER_ARGUMENT: &str = "--internal-worker";

/// NVRTC allocates and frees a lot. Without these, glibc returns the memory each time.
const KEEP_MEMORY: &str = "glibc.malloc.trim_threshold=4000000000:glibc.malloc.top_pad=67108864:\
    glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1";

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Version,
    Compile(Program),
    Survey,
    Attach {
        ordinal: usize,
        image: Image,
        reference: Reference,
        seed: u64,
    },
    /// Configurations that have already failed are left out.
    Measure(Job, Compiled),
    Rig {
        ordinal: usize,
        harness: Image,
        rigging: Arc<Rigging>,
    },
    Time(Vec<Geometry>, Repeats, Compiled),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Version(Version),
    Compiled(Result<Image, String>),
    Cards(Vec<Card>),
    Attached,
    /// This configuration is about to run; if nothing more comes, it is to blame.
    Running(usize),
    Measured(Vec<Outcome>),
    Timed(Vec<Timed>),
    /// The worker cannot go on.
    Failed(String),
}

/// Is told which kernel is about to run, so that a fault, which ends the measuring with an error,
/// can be put down to it.
pub(crate) type Announce<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// What a worker has on its GPU.
enum Attached {
    Nothing,
    Stacks(Box<Harness>),
    Arguments(Box<Rig>),
}

fn send(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    socket.write_all(&[&(body.len() as u64).to_le_bytes(), &body[..]].concat())
}

fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> io::Result<T> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; u64::from_le_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

/// Why a worker gave no reply.
#[derive(Debug)]
pub(crate) enum Silence {
    TimedOut,
    Died,
}

/// A running worker. Dropping it kills it, and so does the end of the thread that started it.
pub(crate) struct Worker {
    child: Child,
    socket: UnixStream,
}

impl Worker {
    /// Starts one that looks for libraries in `libraries` first.
    pub fn start(libraries: Option<&Path>) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // Unlike the program's path, this still works after the file was replaced by a new build.
        let mut command = Command::new("/proc/self/exe");
        // In a group of its own, Ctrl-C does not reach it, and the parent decides when it ends.
        command
            .arg0("kernelseer")
            .arg(WORKER_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(io::stderr())
            .process_group(0);
        command.env("GLIBC_TUNABLES", KEEP_MEMORY).env("CUDA_CACHE_DISABLE", "1");
        if let Some(folder) = libraries {
            let inherited = std::env::var_os("LD_LIBRARY_PATH");
            let folders = [PathBuf::from(folder)].into_iter().chain(inherited.iter().flat_map(std::env::split_paths));
            command.env("LD_LIBRARY_PATH", std::env::join_paths(folders)?);
        }
        Ok(Self { child: command.spawn().context("cannot start a worker process")?, socket })
    }

    /// Sends a request and waits for the first reply.
    pub fn ask(&mut self, request: &Request, patience: Duration) -> Result<Reply, Silence> {
        send(&mut self.socket, request).map_err(|_| Silence::Died)?;
        self.next(patience)
    }

    /// Waits for a further reply.
    pub fn next(&mut self, patience: Duration) -> Result<Reply, Silence> {
        self.socket.set_read_timeout(Some(patience)).and_then(|()| receive(&mut self.socket)).map_err(|error| {
            let timed_out = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
            if timed_out { Silence::TimedOut } else { Silence::Died }
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The error for any answer but the one that was needed.
pub(crate) fn unexpected(answer: Result<Reply, Silence>, task: &str) -> anyhow::Error {
    match answer {
        Ok(Reply::Failed(cause)) => anyhow::anyhow!(cause),
        Ok(_) => anyhow::anyhow!("a worker process answered out of turn while {task}"),
        Err(Silence::TimedOut) => anyhow::anyhow!("a worker process stopped answering while {task}"),
        Err(Silence::Died) => anyhow::anyhow!("a worker process died while {task}"),
    }
}

/// Answers the parent's requests until it goes away.
pub fn serve() -> Result<()> {
    // A kernel that hangs would otherwise hold the GPU after its parent was killed.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut attached = Attached::Nothing;
    while let Ok(request) = receive(&mut socket) {
        let reply =
            answer(request, &mut attached, &mut socket).unwrap_or_else(|error| Reply::Failed(format!("{error:#}")));
        if send(&mut socket, &reply).is_err() {
            break;
        }
    }
    Ok(())
}

fn answer(request: Request, attached: &mut Attached, socket: &mut UnixStream) -> Result<Reply> {
    let announce = &mut |index| Ok(send(socket, &Reply::Running(index))?);
    Ok(match request {
        Request::Version => Reply::Version(nvrtc::version()?),
        Request::Compile(program) => {
            // Compilers fill every core, and must not keep the GPU's feeder waiting.
            let _ = rustix::process::setpriority_process(None, 10);
            Reply::Compiled(nvrtc::compile(&program)?)
        }
        Request::Survey => Reply::Cards(gpu::survey()?),
        Request::Attach { ordinal, image, reference, seed } => {
            *attached = Attached::Stacks(Harness::new(ordinal, image, reference, seed)?.into());
            Reply::Attached
        }
        Request::Measure(job, compiled) => {
            let Attached::Stacks(harness) = attached else { bail!("no GPU is attached") };
            Reply::Measured(harness.measure(&job, compiled, announce)?)
        }
        Request::Rig { ordinal, harness, rigging } => {
            *attached = Attached::Arguments(Rig::new(ordinal, harness, &rigging, announce)?.into());
            Reply::Attached
        }
        Request::Time(geometries, repeats, compiled) => {
            let Attached::Arguments(rig) = attached else { bail!("no GPU is attached") };
            Reply::Timed(rig.time(&geometries, repeats, compiled, announce)?)
        }
    })
}
