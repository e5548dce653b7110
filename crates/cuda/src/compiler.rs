//! Turning source into loadable images, through worker processes.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use kernelseer_core::worker::{Cause, Failure, Settings, Worker};

use crate::locate;
use crate::nvrtc::{Compile, CompileSetup, Identify, Image, Program, Version};

/// A program takes seconds. One that takes this long is counted as refused.
const COMPILE_LIMIT: Duration = Duration::from_secs(180);
/// NVRTC allocates and frees a lot. Without these, glibc returns the memory each time.
const KEEP_MEMORY: &str = "glibc.malloc.trim_threshold=4000000000:glibc.malloc.top_pad=67108864:\
                           glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1";

/// How every worker that loads CUDA is run. Nothing is compiled twice, so the driver's cache would only grow.
pub(crate) fn worker_settings(time_limit: Duration) -> Settings {
    let environment = vec![("GLIBC_TUNABLES", KEEP_MEMORY.into()), ("CUDA_CACHE_DISABLE", "1".into())];
    Settings { environment, ..Settings::new(time_limit) }
}

/// What to compile for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Compute capability times ten.
    pub capability: u32,
    /// Stop at PTX and let the driver finish.
    pub ptx: bool,
}

impl Target {
    /// The newest that the compiler knows.
    pub const NEWEST: Self = Self { capability: u32::MAX, ptx: false };

    /// The nearest that this compiler knows. A card that is newer than the compiler runs the PTX of an older one.
    fn within(self, version: &Version) -> Result<Self> {
        let Self { capability, ptx } = self;
        let nearest = version.capabilities.iter().copied().filter(|known| *known <= capability).max();
        let nearest = nearest.with_context(|| {
            format!(
                "NVRTC {} no longer compiles for sm_{capability}; name an older one with --nvrtc, such as that of \
                 `pip install nvidia-cuda-nvrtc-cu12`",
                version.major
            )
        })?;
        Ok(Self { capability: nearest, ptx: ptx || nearest != capability })
    }
}

/// An NVRTC that loads.
#[derive(Clone, Debug)]
struct Library {
    /// A bare name if the system's loader finds it.
    file: PathBuf,
    /// Those of a worker that is to load it.
    settings: Settings,
    version: Version,
}

/// `None` for a bare name.
fn folder_of(library: &Path) -> Option<&Path> {
    library.parent().filter(|_| library.is_absolute())
}

impl Library {
    fn load(file: PathBuf) -> Result<Self> {
        let mut settings = worker_settings(COMPILE_LIMIT);
        // NVRTC asks the loader for its built-in headers, which are a library beside it.
        if let Some(folder) = folder_of(&file) {
            let inherited = env::var_os("LD_LIBRARY_PATH");
            let mut folders = vec![folder.to_path_buf()];
            folders.extend(inherited.iter().flat_map(env::split_paths));
            settings.environment.push(("LD_LIBRARY_PATH", env::join_paths(folders)?));
        }
        let version = Worker::<Identify>::new(file.clone(), settings.clone()).ask(&());
        let version = version.map_err(|failure| failure.into_error("loading NVRTC"))?;
        Ok(Self { file, settings, version })
    }
}

/// An NVRTC that loads, with the target to use it on.
#[derive(Clone, Debug)]
pub struct Installation {
    library: Library,
    target: Target,
}

impl Installation {
    /// Finds an NVRTC that compiles for the target: at `nvrtc` if given, and nowhere else then. Otherwise through the
    /// system's loader, or in the usual places.
    pub fn find(nvrtc: Option<&Path>, target: Target) -> Result<Self> {
        ensure!(target.capability > 0, "only NVIDIA's GPUs can be compiled for");
        match nvrtc {
            Some(path) => Self::first_of(locate::named(path)?, target),
            None => {
                let of_the_loader = locate::LOADER_NAMES.into_iter().map(PathBuf::from);
                Self::first_of(of_the_loader.chain(locate::installed()), target)
            }
        }
    }

    /// The first of these libraries that serves, or else what is wrong with the first that is there.
    fn first_of(files: impl IntoIterator<Item = PathBuf>, target: Target) -> Result<Self> {
        let mut objection = None;
        for file in files {
            let is_there = file.is_absolute();
            let error = match Library::load(file) {
                Ok(library) => match target.within(&library.version) {
                    Ok(target) => return Ok(Self { library, target }),
                    Err(error) => error,
                },
                Err(error) if is_there => anyhow!("NVRTC does not load: {error}"),
                Err(_) => continue,
            };
            objection.get_or_insert(error);
        }
        Err(objection.unwrap_or_else(|| anyhow!(locate::ADVICE)))
    }

    /// The same NVRTC for another target.
    pub fn for_target(&self, target: Target) -> Result<Self> {
        Ok(Self { library: self.library.clone(), target: target.within(&self.library.version)? })
    }

    /// Such as `nvrtc 13.0 cubin`.
    pub fn describe(&self) -> String {
        format!("{} {}", self.version(), if self.target.ptx { "ptx" } else { "cubin" })
    }

    /// Such as `nvrtc 13.0`.
    pub fn version(&self) -> String {
        let Version { major, minor, .. } = self.library.version;
        format!("nvrtc {major}.{minor}")
    }

    /// The folder of CUDA's own headers, where one lies beside the library's.
    pub(crate) fn headers(&self) -> Option<PathBuf> {
        let own = &self.library.file;
        let library = if own.is_absolute() { own.clone() } else { locate::installed().next()? };
        Some(folder_of(&library)?.parent()?.join("include")).filter(|headers| headers.is_dir())
    }

    /// A compiler with a process of its own.
    pub fn compiler(&self) -> Compiler {
        let Target { capability, ptx } = self.target;
        let architecture = if ptx { "compute" } else { "sm" };
        let mut options = vec![format!("--gpu-architecture={architecture}_{capability}"), "--disable-warnings".into()];
        if self.library.version.major >= 13 {
            // Nothing is compiled twice, and the cache makes the processes wait for each other.
            options.push("--no-cache".into());
        }
        Compiler { worker: self.worker(false, COMPILE_LIMIT), idle_worker: None, options, to_ptx: ptx }
    }

    /// One that takes only idle cores, until a program has to wait longer than `patience` for that.
    pub fn idle_compiler(&self, patience: Duration) -> Compiler {
        Compiler { idle_worker: Some(self.worker(true, patience)), ..self.compiler() }
    }

    fn worker(&self, is_idle: bool, time_limit: Duration) -> Worker<Compile> {
        let setup = CompileSetup { library: self.library.file.clone(), is_idle };
        Worker::new(setup, Settings { time_limit, ..self.library.settings.clone() })
    }
}

/// One compiling process.
pub struct Compiler {
    worker: Worker<Compile>,
    /// It is asked first, until it is too slow.
    idle_worker: Option<Worker<Compile>>,
    /// Those that every program gets.
    options: Vec<String>,
    to_ptx: bool,
}

impl Compiler {
    /// Compiles any source, and instantiates the kernels with these C++ names. The inner error is the compiler's log.
    pub fn run(&mut self, source: &str, options: &[String], entries: Vec<String>) -> Result<Result<Image, String>> {
        let options = [options, &self.options].concat();
        let program = Program { source: source.into(), options, entries, to_ptx: self.to_ptx };
        match self.ask(&program) {
            Ok(result) => Ok(result),
            Err(failure) if failure.while_starting => Err(failure.into_error("starting the compiler")),
            Err(failure) => Ok(Err(failure.into_error("compiling").to_string())),
        }
    }

    fn ask(&mut self, program: &Program) -> Result<Result<Image, String>, Failure> {
        match self.idle_worker.as_mut().map(|worker| worker.ask(program)) {
            None | Some(Err(Failure { cause: Cause::TimedOut, .. })) => {
                self.idle_worker = None;
                self.worker.ask(program)
            }
            Some(reply) => reply,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_that_the_compiler_does_not_know_gets_the_ptx_of_an_older_one() {
        let version = Version { major: 13, minor: 0, capabilities: vec![75, 80, 90] };
        let target = |capability| Target { capability, ptx: false }.within(&version);
        assert!(matches!(target(90), Ok(Target { capability: 90, ptx: false })));
        assert!(matches!(target(86), Ok(Target { capability: 80, ptx: true })));
        assert!(target(60).unwrap_err().to_string().starts_with("NVRTC 13 no longer compiles for sm_60"));
    }
}
