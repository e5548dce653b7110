//! `kernelseer doctor`: what this machine offers for measuring, and what to do about each part that it lacks.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use kernelseer_clblast::live::{Library, Local, Place};
use kernelseer_cuda::{Installation, Target};
use kernelseer_dbcsr::bench::cuda::{Kernels, Live, Reference, Settings};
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

fn cuda(nvrtc: Option<PathBuf>, seed: u64) -> Vec<Finding> {
    let compiler = Installation::find(nvrtc.as_deref(), Target::NEWEST).map(|found| found.version());
    let settings =
        Settings { kernels: Kernels::builtin(), nvrtc, ptx: false, reference: Reference::Cpu, timeout: PATIENCE, seed };
    let (driver, gpu, trial) = match Live::open(settings) {
        Ok(mut live) => {
            let gpus = format!("{} x {}", live.pipeline.gpus(), live.setup.device.name);
            let trial = live
                .try_one_kernel(PATIENCE)
                .map(|()| "a built-in kernel compiled, ran and gave the right result".into());
            (Ok(live.pipeline.driver().unwrap_or("it loads".into())), Ok(gpus), trial)
        }
        Err(error) => (Err(error), Err(anyhow!("see the driver")), Err(anyhow!("not run; it needs all of the above"))),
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
