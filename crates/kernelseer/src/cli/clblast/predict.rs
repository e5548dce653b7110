//! `kernelseer clblast predict`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use kernelseer_clblast::predict::{DeviceSource, Options, predict};
use kernelseer_clblast::{Destinations, Device, DeviceType};

use super::flags::{DeviceFlags, RestrictionFlags, SelectionFlags, SourceFlags};
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
#[command(group(ArgGroup::new("described").required(true).args(["name", "device_from", "local", "clinfo"])))]
#[command(group(ArgGroup::new("learnt").required(true).multiple(true).args(["model", "merge"])))]
pub struct Flags {
    #[command(flatten)]
    sources: SourceFlags,
    /// The device's name, exactly as OpenCL reports it (with AMD's driver, the board name)
    #[arg(long, requires = "vendor")]
    name: Option<String>,
    /// Its vendor, such as NVIDIA, AMD, Intel, QUALCOMM or ARM
    #[arg(long, requires = "name")]
    vendor: Option<String>,
    /// Its type: GPU, CPU or accelerator
    #[arg(long = "type", default_value = "GPU", requires = "name", value_name = "TYPE")]
    device_type: DeviceType,
    /// Its architecture, such as SM9.0, gfx1100 or "OpenCL C 3.0 Adreno(TM) 750"; other vendors have none
    #[arg(long, alias = "arch", requires = "name")]
    architecture: Option<String>,
    /// Take the device, and its timings, from a tuner file or a folder of them
    #[arg(long, value_name = "PATH", num_args = 1..)]
    device_from: Vec<PathBuf>,
    /// Take the device and its limits from this machine's OpenCL driver
    #[arg(long)]
    local: bool,
    /// Take the device and its limits from what `clinfo` printed on another machine
    #[arg(long, value_name = "FILE")]
    clinfo: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    restrictions: RestrictionFlags,
    #[command(flatten)]
    selection: SelectionFlags,
    /// Write the model's first choice even where no timings show that it beats the library's row
    #[arg(long)]
    first_choice: bool,
    /// Write the updated headers into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Write tuner files, which the benchmark clients take as -tuner_files, into this folder
    #[arg(long, value_name = "FOLDER")]
    tuner_json: Option<PathBuf>,
    /// Write override code, in the language of the name's ending: .c, .h, .cpp, .hpp or .py; may be repeated
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,
}

impl Flags {
    fn device_source(&self) -> Result<DeviceSource> {
        if self.local {
            return Ok(DeviceSource::Local(self.device.index()));
        }
        if let Some(path) = &self.clinfo {
            return Ok(DeviceSource::Clinfo(self.device.in_clinfo(path.clone())));
        }
        ensure!(
            !self.device.are_given(),
            "--platform and --device choose among a machine's devices, and need --local or --clinfo"
        );
        let (Some(vendor), Some(name)) = (&self.vendor, &self.name) else {
            return Ok(DeviceSource::TunerFiles(self.device_from.clone()));
        };
        let architecture = self.architecture.as_deref().unwrap_or_default();
        Ok(DeviceSource::Typed(Device::new(vendor.trim(), self.device_type, architecture.trim(), name)))
    }
}

fn next_step(options: &Options) -> Next {
    let Destinations { headers, code } = &options.destinations;
    if let Some(folder) = &options.tuner_files {
        return Next::command("check the rows on the device", "kernelseer clblast validate").files([folder]);
    }
    let of_outputs = headers.as_deref().map(next::check).or(code.first().map(|path| next::use_code(path)));
    of_outputs.unwrap_or(Next::advice(
        "write the rows with --code or -o, or measure faster ones with `kernelseer clblast tune`",
    ))
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = Options {
        device: flags.device_source()?,
        sources: flags.sources.into(),
        restrictions: flags.restrictions.into(),
        selection: flags.selection.into(),
        is_unconditional: flags.first_choice,
        destinations: Destinations { headers: flags.output, code: flags.code },
        tuner_files: flags.tuner_json,
        seed: common.seed,
    };
    let summary = predict(&options)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next_step(&options)))
}
