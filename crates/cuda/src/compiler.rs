//! Turning the configurations of a shape into loadable images, through worker processes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_smm::{Config, Outcome, Shape, Status};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::nvrtc::{Image, Program, Version};
use crate::worker::{Reply, Request, Worker, unexpected};
use crate::{Kernels, locate};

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

/// The images of a job's configurations.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// Each image, with the indices of the configurations that its symbols belong to.
    pub images: Vec<(Image, Vec<usize>)>,
    /// For each configuration, its failure if it has already had one.
    pub failures: Vec<Option<Outcome>>,
}

/// An NVRTC that loads, with the kernels and the target to use it on.
#[derive(Clone, Debug)]
pub struct Toolchain {
    libraries: Option<PathBuf>,
    version: Version,
    kernels: Kernels,
    target: Target,
}

impl Toolchain {
    /// Finds NVRTC: at `nvrtc` if given, else through the system's loader, else in the usual places.
    pub fn find(nvrtc: Option<&Path>, kernels: Kernels, mut target: Target) -> Result<Self> {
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
        Ok(Self { libraries, version, kernels, target })
    }

    /// Such as `nvrtc 13.0 cubin`.
    pub fn describe(&self) -> String {
        format!("nvrtc {}.{} {}", self.version.major, self.version.minor, if self.target.ptx { "ptx" } else { "cubin" })
    }

    /// Compiles each kernel, on all cores, and returns the compiler's complaint where it has one.
    pub fn try_each(&self, kernels: &[(Shape, Config)], tick: impl Fn() + Sync) -> Result<Vec<Option<String>>> {
        self.compiler().check_source()?;
        let share = kernels.len().div_ceil(rayon::current_num_threads()).max(1);
        let try_share = |share: &[(Shape, Config)]| {
            let mut compiler = self.compiler();
            let try_one = |(shape, config): &(Shape, Config)| {
                let failure = compiler.compile(*shape, &[*config])?.failures.swap_remove(0);
                tick();
                Ok(failure.map(|outcome| outcome.detail))
            };
            share.iter().map(try_one).collect::<Result<Vec<_>>>()
        };
        Ok(kernels.par_chunks(share).map(try_share).collect::<Result<Vec<_>>>()?.concat())
    }

    pub(crate) fn compiler(&self) -> Compiler<'_> {
        Compiler { toolchain: self, worker: None }
    }
}

/// One compiling process, which is started anew if it dies.
pub(crate) struct Compiler<'a> {
    toolchain: &'a Toolchain,
    worker: Option<Worker>,
}

impl Compiler<'_> {
    /// Compiles any source for the target. The inner error is the compiler's log.
    pub fn run(
        &mut self,
        source: &str,
        mut options: Vec<String>,
        entries: Vec<String>,
    ) -> Result<Result<Image, String>> {
        let Toolchain { libraries, version, target, .. } = self.toolchain;
        options.push(format!("--gpu-architecture={}_{}", if target.ptx { "compute" } else { "sm" }, target.capability));
        options.push("--disable-warnings".into());
        if version.major >= 13 {
            // Nothing is compiled twice, and the cache makes the processes wait for each other.
            options.push("--no-cache".into());
        }
        let request = Request::Compile(Program { source: source.into(), options, entries, to_ptx: target.ptx });
        let mut worker = self.worker.take().map_or_else(|| Worker::start(libraries.as_deref()), Ok)?;
        match worker.ask(&request, COMPILE_LIMIT) {
            Ok(Reply::Compiled(result)) => {
                self.worker = Some(worker);
                Ok(result)
            }
            other => Ok(Err(unexpected(other, "compiling").to_string())),
        }
    }

    /// Fails if the source is refused whatever the configuration.
    pub fn check_source(&mut self) -> Result<()> {
        let (kernels, shape) = (&self.toolchain.kernels, Shape { m: 4, n: 4, k: 4 });
        if let Some(config) = kernelseer_smm::fallback(shape).filter(|_| !kernels.compile_singly())
            && let Err(log) = self.run(&kernels.source, kernels.options(shape, &config), Vec::new())?
        {
            bail!("the kernels do not compile:\n{log}");
        }
        Ok(())
    }

    /// Compiles the configurations as one program, which shares the cost of parsing. If that is
    /// refused, each is tried alone, so that one bad configuration costs only itself.
    pub fn compile(&mut self, shape: Shape, configs: &[Config]) -> Result<Compiled> {
        let kernels = &self.toolchain.kernels;
        let mut compiled = Compiled { images: Vec::new(), failures: vec![None; configs.len()] };
        let singly = |indices: &[usize]| indices.iter().map(|&index| vec![index]).collect::<Vec<_>>();
        let all: Vec<usize> = (0..configs.len()).collect();
        let mut groups = if kernels.compile_singly() || all.is_empty() { singly(&all) } else { vec![all] };
        while let Some(group) = groups.pop() {
            let entries = group.iter().map(|&index| kernels.entry(shape, &configs[index])).collect();
            match self.run(&kernels.source, kernels.options(shape, &configs[group[0]]), entries)? {
                Ok(image) => compiled.images.push((image, group)),
                Err(_) if group.len() > 1 => groups.extend(singly(&group)),
                Err(log) => compiled.failures[group[0]] = Some(Outcome::failed(Status::CompileError, log)),
            }
        }
        Ok(compiled)
    }
}
