//! `kernelseer doctor`: what this machine offers for measuring, and what to do about each part that it lacks.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use kernelseer_clblast::live::{Library, Local, Place};
use kernelseer_cuda::{CudaBench, Kernels, Reference, Settings, Target, Toolchain};
use kernelseer_dbcsr::bench::{Bench, Job, Report};
use kernelseer_dbcsr::kernel::{Shape, Status, Workload, fallback};
use serde_json::{Map, Value, json};

use crate::cli::console;
use crate::cli::flags::Common;

/// The trial takes a second, or several on a GPU that has to wake up.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(after_help = "Without --require, the exit code is 0 whatever is missing, since predicting needs none of it.")]
pub struct Flags {
    /// Exit with 1 unless measuring works this way, as the first line of a job script
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    require: Vec<Platform>,
    /// The folder of libnvrtc.so, or a toolkit or Python environment that has it
    #[arg(long, value_name = "FOLDER", env = "KERNELSEER_NVRTC")]
    nvrtc: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Platform {
    Cuda,
    Opencl,
}

/// A part's name, and its description or else what is wrong and what to do.
type Finding = (&'static str, Result<String>);

/// Compiles, checks and times one kernel, which shows that the parts work together.
fn trial(bench: &mut CudaBench) -> Result<String> {
    let shape = Shape::new(5, 5, 5)?;
    let configs = Vec::from_iter(fallback(shape));
    bench.submit(Job { id: 0, shape, configs, workloads: vec![Workload::SHORT], rounds: 1 });
    loop {
        match bench.receive(PATIENCE)?.context("the GPU does not answer; nvidia-smi shows what holds it")? {
            Report::Warning(warning) => console::note(format!("warning: {warning}")),
            Report::Finished(_, outcomes) => {
                let (status, detail) = (outcomes[0].status, &outcomes[0].detail);
                ensure!(status == Status::Ok, "a built-in kernel failed ({}): {detail}", status.name());
                return Ok("a built-in kernel compiled, ran and gave the right result".into());
            }
        }
    }
}

fn cuda(nvrtc: Option<PathBuf>, seed: u64) -> Vec<Finding> {
    let newest = Target { capability: u32::MAX, ptx: false };
    let compiler = Toolchain::find(nvrtc.as_deref(), Kernels::builtin(), newest).map(|found| found.version());
    let (kernels, reference) = (Kernels::builtin(), Reference::Cpu);
    let (driver, gpu, trial) =
        match CudaBench::open(Settings { kernels, nvrtc, ptx: false, reference, timeout: PATIENCE, seed }) {
            Ok(mut bench) => {
                let gpus = format!("{} x {}", bench.gpus(), bench.setup().device.name);
                (Ok(bench.driver().unwrap_or("it loads".into())), Ok(gpus), trial(&mut bench))
            }
            Err(error) => {
                (Err(error), Err(anyhow!("see the driver")), Err(anyhow!("not run; it needs all of the above")))
            }
        };
    vec![("Driver", driver), ("GPU", gpu), ("NVRTC", compiler), ("Trial", trial)]
}

fn clblast() -> Result<String> {
    Ok(Library::load()?.version().map_or("of an unknown release".into(), |version| version.to_string()))
}

fn opencl() -> Vec<Finding> {
    vec![("OpenCL", Local::find(Place::default()).map(|local| local.device.to_string())), ("CLBlast", clblast())]
}

/// Whether all that is required works.
pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let platforms = [
        (Platform::Cuda, "cuda", "DBCSR's and Kernel Tuner's kernels", cuda(flags.nvrtc, common.seed)),
        (Platform::Opencl, "opencl", "CLBlast", opencl()),
    ];
    let (mut summary, mut lines, mut satisfied) = (Map::new(), Vec::new(), true);
    for (platform, key, purpose, findings) in platforms {
        let ready = findings.iter().all(|(_, found)| found.is_ok());
        satisfied &= ready || !flags.require.contains(&platform);
        lines.push(format!("Measuring {purpose}: {}", if ready { "ready" } else { "not ready" }));
        let mut parts = json!({ "ready": ready });
        for (name, found) in findings {
            let (ok, detail) = (found.is_ok(), found.unwrap_or_else(|error| format!("{error:#}")));
            lines.push(format!("  {name:8} {:4} {detail}", if ok { "ok" } else { "NO" }));
            parts[name.to_lowercase()] = json!({ "ok": ok, "detail": detail });
        }
        summary.insert(key.into(), parts);
    }
    summary.insert("version".into(), Value::from(env!("CARGO_PKG_VERSION")));
    lines.push("Training, predicting and checking need none of these.".into());
    console::summary(common.json, &summary, || lines)?;
    Ok(satisfied)
}
