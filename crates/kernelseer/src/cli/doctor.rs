//! `kernelseer doctor`: what this machine offers for measuring, and what to do about each part that it lacks.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use kernelseer_clblast::DeviceIndex;
use kernelseer_clblast::bench::{Library, local_device};
use kernelseer_cuda::{Card, Installation, Node, driver_version};
use kernelseer_dbcsr::bench::cuda::{Kernels, Live, Reference, Settings, device_of};
use kernelseer_preload::Prospect;
use serde_json::{Map, Value, json};

use super::console;
use super::flags::Common;
use super::next::{Ending, Next};

/// The trial takes a second, or several on a GPU that has to wake up.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(
    after_help = "Without PROGRAM and --require, the exit code is 0 whatever is missing, since predicting needs \
    none of it."
)]
pub struct Flags {
    /// Say whether `run` takes hold of this program, without starting it, and exit with 1 if not
    #[arg(conflicts_with = "require")]
    program: Option<OsString>,
    /// Exit with 1 unless measuring works this way, as the first line of a job script
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    require: Vec<Platform>,
    /// libnvrtc.so, its folder, or a toolkit or Python environment that has it
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    nvrtc: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Platform {
    Cuda,
    Opencl,
}

/// One thing that measuring needs.
struct Part {
    name: &'static str,
    works: bool,
    /// What it is, or else what is wrong and what to do.
    detail: String,
}

impl Part {
    fn new(name: &'static str, found: Result<String>) -> Self {
        Self { name, works: found.is_ok(), detail: found.unwrap_or_else(|error| format!("{error:#}")) }
    }
}

/// All parts of one platform.
struct Diagnosis {
    platform: Platform,
    /// What is measured through it.
    purpose: &'static str,
    parts: Vec<Part>,
}

/// Such as `2 x H100`: the cards that would measure.
fn describe_cards(cards: &[Card]) -> Result<String> {
    let alike = cards.iter().filter(|card| card.is_like(&cards[0])).count();
    Ok(format!("{alike} x {}", device_of(&cards[0])?.name))
}

fn try_one_kernel(node: &Node, seed: u64) -> Result<String> {
    let kernels = Kernels::builtin();
    let settings = Settings {
        kernels,
        nvrtc: None,
        ptx: false,
        reference: Reference::Cpu,
        timeout: PATIENCE,
        seed,
        stack_files: Vec::new(),
    };
    Live::on(node, device_of(node.card())?, settings, &[])?.try_one_kernel(PATIENCE)?;
    Ok("a built-in kernel compiled, ran and gave the right result".into())
}

impl Diagnosis {
    fn of_cuda(nvrtc: Option<PathBuf>, seed: u64) -> Self {
        let (driver, cards) = match Node::all_cards() {
            Ok(cards) => (Ok(driver_version().unwrap_or("it loads".into())), Node::free_among(cards)),
            Err(error) => (Err(error), Err(anyhow!("see the driver"))),
        };
        let installation = Installation::find(nvrtc.as_deref(), Node::target(cards.as_deref().ok(), false));
        let gpu = cards.as_deref().map_err(|error| anyhow!("{error:#}")).and_then(describe_cards);
        let compiler = installation.as_ref().map(Installation::version).map_err(|error| anyhow!("{error:#}"));
        let trial = match (cards, installation) {
            (Ok(cards), Ok(installation)) => try_one_kernel(&Node::of(cards, installation), seed),
            _ => Err(anyhow!("not run; it needs all of the above")),
        };
        let parts = vec![
            Part::new("Driver", driver),
            Part::new("GPU", gpu),
            Part::new("NVRTC", compiler),
            Part::new("Trial", trial),
        ];
        Self { platform: Platform::Cuda, purpose: "DBCSR's and Kernel Tuner's kernels", parts }
    }

    fn of_opencl() -> Self {
        let device = local_device(DeviceIndex::default()).map(|local| local.device.to_string());
        let release = Library::load().map(|library| match library.version() {
            Some(version) => version.to_string(),
            None => "of an unknown release".into(),
        });
        let parts = vec![Part::new("OpenCL", device), Part::new("CLBlast", release)];
        Self { platform: Platform::Opencl, purpose: "CLBlast", parts }
    }

    fn is_ready(&self) -> bool {
        self.parts.iter().all(|part| part.works)
    }

    fn lines(&self) -> Vec<String> {
        let state = if self.is_ready() { "ready" } else { "not ready" };
        let mut lines = vec![format!("Measuring {}: {state}", self.purpose)];
        for Part { name, works, detail } in &self.parts {
            lines.push(format!("  {name:8} {:4} {detail}", if *works { "ok" } else { "NO" }));
        }
        lines
    }

    fn json(&self) -> Value {
        let mut object = Map::new();
        object.insert("ready".into(), self.is_ready().into());
        for Part { name, works, detail } in &self.parts {
            object.insert(name.to_lowercase(), json!({ "ok": works, "detail": detail }));
        }
        object.into()
    }
}

/// The answer is whether all that is required works.
pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    if let Some(program) = flags.program {
        let prospect = Prospect::of(&program, flags.nvrtc.as_deref())?;
        console::summary(common.json, &prospect, || prospect.lines())?;
        let start =
            || Next::command("start it through run, with its usual arguments", "kernelseer run --").files([&program]);
        return Ok(Ending::answer(prospect.takes_hold, prospect.takes_hold.then(start)));
    }
    let cuda = Diagnosis::of_cuda(flags.nvrtc, common.seed);
    let opencl = Diagnosis::of_opencl();
    let summary = json!({ "cuda": cuda.json(), "opencl": opencl.json(), "version": env!("CARGO_PKG_VERSION") });
    let closing = vec!["Training, predicting and checking need none of these.".into()];
    console::summary(common.json, &summary, || [cuda.lines(), opencl.lines(), closing].concat())?;
    let is_lacking = |diagnosis: &Diagnosis| flags.require.contains(&diagnosis.platform) && !diagnosis.is_ready();
    let next = Next::advice("choose a job from `kernelseer --help`, or ask `kernelseer doctor PROGRAM` about a CP2K");
    let is_yes = ![cuda, opencl].iter().any(is_lacking);
    Ok(Ending::answer(is_yes, flags.require.is_empty().then_some(next)))
}
