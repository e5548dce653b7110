//! Turning source into loadable images, through worker processes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kernelseer_dbcsr::kernel::Status;
use serde::{Deserialize, Serialize};

use crate::locate;
use crate::nvrtc::{Image, Program, Version};
use crate::worker::{Reply, Request, Silence, Worker, unexpected};

/// A program takes seconds. One that takes this long is counted as refused.
const COMPILE_LIMIT: Duration = Duration::from_secs(180);

/// What to compile for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Compute capability times ten.
    pub capability: u32,
    /// Stop at PTX and let the driver finish, as DBCSR does.
    pub ptx: bool,
}

/// Why a kernel has no time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The kind.
    pub status: Status,
    /// What the compiler, the driver or the check said.
    pub detail: String,
}

/// The images of a job's configurations.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// Each image, with the indices of the configurations that its symbols belong to.
    pub images: Vec<(Image, Vec<usize>)>,
    /// For each configuration, its failure if it has already had one.
    pub failures: Vec<Option<Failure>>,
    /// Spent on compiling, where the family reports that.
    pub took: Duration,
}

impl Compiled {
    /// Nothing yet, for this many configurations.
    pub fn of(count: usize) -> Self {
        Self { failures: vec![None; count], ..Self::default() }
    }
}

/// An NVRTC that loads, with the target to use it on.
#[derive(Clone, Debug)]
pub(crate) struct Installation {
    libraries: Option<PathBuf>,
    version: Version,
    target: Target,
}

impl Installation {
    /// Finds NVRTC: at `nvrtc` if given, else through the system's loader, else in the usual places.
    pub fn find(nvrtc: Option<&Path>, mut target: Target) -> Result<Self> {
        let load = |libraries: Option<PathBuf>| match Worker::start(libraries.as_deref())?
            .ask(&Request::Version, COMPILE_LIMIT)
        {
            Ok(Reply::Version(version)) => Ok((libraries, version)),
            other => Err(unexpected(other, "loading NVRTC")),
        };
        let (libraries, version) = match nvrtc {
            Some(path) => load(Some(locate::named(path)?))?,
            None => load(None).or_else(|error| locate::installed().map_or(Err(error), |folder| load(Some(folder))))?,
        };
        ensure!(target.capability > 0, "only NVIDIA's GPUs can be compiled for");
        // A card that is newer than the compiler runs the PTX of an older one.
        let nearest =
            version.capabilities.iter().map(|known| *known as u32).filter(|known| *known <= target.capability).max();
        let nearest = nearest.with_context(|| {
            format!(
                "NVRTC {} no longer compiles for sm_{}; name an older one with --nvrtc",
                version.major, target.capability
            )
        })?;
        target = Target { capability: nearest, ptx: target.ptx || nearest != target.capability };
        Ok(Self { libraries, version, target })
    }

    /// Such as `nvrtc 13.0 cubin`.
    pub fn describe(&self) -> String {
        format!("{} {}", self.version(), if self.target.ptx { "ptx" } else { "cubin" })
    }

    pub fn version(&self) -> String {
        format!("nvrtc {}.{}", self.version.major, self.version.minor)
    }

    /// The folder of CUDA's own headers, where one lies beside the library's.
    pub fn headers(&self) -> Option<PathBuf> {
        let libraries = self.libraries.clone().or_else(locate::installed)?;
        Some(libraries.parent()?.join("include")).filter(|folder| folder.is_dir())
    }

    pub fn compiler(&self) -> Compiler {
        Compiler { installation: self.clone(), worker: None }
    }
}

/// One compiling process, which is started anew if it dies.
pub(crate) struct Compiler {
    installation: Installation,
    worker: Option<Worker>,
}

impl Compiler {
    /// Compiles any source for the target. The inner error is the compiler's log.
    pub fn run(
        &mut self,
        source: &str,
        mut options: Vec<String>,
        entries: Vec<String>,
    ) -> Result<Result<Image, String>> {
        let Installation { libraries, version, target } = &self.installation;
        options.push(format!("--gpu-architecture={}_{}", if target.ptx { "compute" } else { "sm" }, target.capability));
        options.push("--disable-warnings".into());
        if version.major >= 13 {
            // Nothing is compiled twice, and the cache makes the processes wait for each other.
            options.push("--no-cache".into());
        }
        let request = Request::Compile(Program { source: source.into(), options, entries, to_ptx: target.ptx });
        // A process may be killed from outside, as for lack of memory, so the source gets a second chance.
        let mut died = false;
        loop {
            let mut worker = self.worker.take().map_or_else(|| Worker::start(libraries.as_deref()), Ok)?;
            match worker.ask(&request, COMPILE_LIMIT) {
                Ok(Reply::Compiled(result)) => {
                    self.worker = Some(worker);
                    return Ok(result);
                }
                Err(Silence::Died) if !died => died = true,
                other => return Ok(Err(unexpected(other, "compiling").to_string())),
            }
        }
    }
}
