//! Whether `run` will take hold of a program, told without starting it.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use kernelseer_core::table::columns;
use kernelseer_cuda::Node;
use kernelseer_dbcsr::bench::cuda::device_of;
use rustix::fs::Mode;
use serde::Serialize;

use crate::build_kind::BuildKind;
use crate::supply::{expect_gain, find_nvrtc};

/// The shared libraries that a program needs, as the dynamic linker would find them here.
#[derive(Default)]
struct Needs {
    found: Vec<PathBuf>,
    missing: Vec<String>,
}

impl Needs {
    fn of(program: &Path) -> Result<Self> {
        let listing = Command::new("ldd").arg(program).output().context("cannot run ldd")?;
        let mut needs = Self::default();
        // A line is `NAME => PATH (ADDRESS)`, `PATH (ADDRESS)` or `NAME => not found`.
        for line in String::from_utf8_lossy(&listing.stdout).lines().map(str::trim) {
            let (name, place) = line.split_once(" => ").unwrap_or((line, line));
            match place.rsplit_once(" (0x") {
                Some((path, _)) if path.contains('/') => needs.found.push(path.into()),
                None if place == "not found" => needs.missing.push(name.into()),
                _ => {}
            }
        }
        Ok(needs)
    }
}

/// What a program's files show.
pub(crate) struct Program {
    is_served: bool,
    /// Where its DBCSR is, or why that cannot be reached.
    pub finding: String,
    nvrtc: Option<PathBuf>,
}

impl Program {
    /// Looks for it on the `PATH`, as `run` does.
    pub fn examine(name: &OsStr) -> Result<Self> {
        let path =
            which::which(name).with_context(|| format!("{}: load its modules, or give its path", name.display()))?;
        let refused = |finding: String| Ok(Self { is_served: false, finding, nvrtc: None });
        let own_kind = match BuildKind::of(&path) {
            Ok(kind) => kind,
            Err(error) => return refused(format!("{error:#}")),
        };
        if Mode::from_raw_mode(path.metadata()?.mode()).intersects(Mode::SUID | Mode::SGID) {
            return refused(format!("{} is set-user-ID or set-group-ID, so nothing is preloaded", path.display()));
        }
        let Needs { found, missing } = Needs::of(&path)?;
        let of_libraries = found.iter().filter_map(|library| Some((library, BuildKind::of(library).ok()??)));
        let mut kinds = own_kind.map(|kind| (&path, kind)).into_iter().chain(of_libraries);
        // A file that only calls DBCSR may have the mark of a build without a GPU.
        let first = kinds.next();
        let holder = match first {
            Some((_, BuildKind::Cpu)) => kinds.find(|(_, kind)| *kind != BuildKind::Cpu).or(first),
            _ => first,
        };

        let Some((file, kind)) = holder else {
            let lacking =
                if missing.is_empty() { String::new() } else { format!(", but lacks {}", missing.join(", ")) };
            return refused(format!("{} shows no DBCSR{lacking}", path.display()));
        };
        let file = file.display();
        match kind {
            BuildKind::Cpu => refused(format!("{file} has a DBCSR that was built without CUDA")),
            BuildKind::Hidden => refused(format!("{file} has a static DBCSR; link it with `kernelseer run --stub`")),
            BuildKind::Refused(refusal) => refused(refusal.to_string()),
            BuildKind::Served => {
                let is_nvrtc =
                    |library: &&PathBuf| kernelseer_core::files::file_name(library).starts_with("libnvrtc.so");
                let finding = format!("{file} is a CUDA build whose stacks can be taken over");
                Ok(Self { is_served: true, finding, nvrtc: found.iter().find(is_nvrtc).cloned() })
            }
        }
    }
}

/// One thing that `run` needs.
#[derive(Serialize)]
struct Part {
    /// `None` if this machine cannot tell.
    ok: Option<bool>,
    detail: String,
}

impl Part {
    fn of(found: Result<String, impl ToString>) -> Self {
        Self { ok: Some(found.is_ok()), detail: found.unwrap_or_else(|error| error.to_string()) }
    }

    fn row(&self, name: &str) -> Vec<String> {
        let state = self.ok.map_or("?", |ok| if ok { "ok" } else { "NO" });
        [name, state, &self.detail].map(String::from).into()
    }
}

/// What `run` would meet in a program on this machine.
#[derive(Serialize)]
pub struct Prospect {
    /// Whether nothing stands against it. A login node has no GPU, and that does not count.
    pub takes_hold: bool,
    dbcsr: Part,
    nvrtc: Part,
    gpu: Part,
}

impl Prospect {
    /// `nvrtc` is where the user says that NVRTC is.
    pub fn of(program: &OsStr, nvrtc: Option<&Path>) -> Result<Self> {
        let program = Program::examine(program)?;
        let cards = Node::all_cards();
        let nvrtc = find_nvrtc(nvrtc, program.nvrtc.as_deref(), Node::target(cards.as_deref().ok(), false));
        let nvrtc = Part::of(nvrtc.map(|installation| installation.version()).map_err(|refusal| refusal.detail));
        let gpu = match cards.and_then(|cards| device_of(&cards[0])) {
            Ok(device) => Part::of(expect_gain(&device).map(|()| device.name)),
            Err(error) => Part { ok: None, detail: format!("{error:#}; ask again on a node of the job") },
        };
        let dbcsr = Part { ok: Some(program.is_served), detail: program.finding };
        Ok(Self { takes_hold: [&dbcsr, &nvrtc, &gpu].iter().all(|part| part.ok != Some(false)), dbcsr, nvrtc, gpu })
    }

    /// As text.
    pub fn lines(&self) -> Vec<String> {
        let verdict = match (self.takes_hold, self.gpu.ok) {
            (false, _) => "`kernelseer run` will not take hold of this program.",
            (true, None) => "`kernelseer run` will take hold of this program, on a GPU with fast FP64 tensor cores.",
            (true, Some(_)) => "`kernelseer run` will take hold of this program.",
        };
        let parts = columns(&[self.dbcsr.row("DBCSR"), self.nvrtc.row("NVRTC"), self.gpu.row("GPU")]);
        [verdict.into()].into_iter().chain(parts.iter().map(|part| format!("  {part}"))).collect()
    }
}
