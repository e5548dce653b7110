//! `kernelseer devices`, and the flags with which the other commands name a GPU and a model.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use kernelseer_dbcsr::gpu::{DeviceList, ModelOptions, NamedDevice};
use kernelseer_dbcsr::kernel::Device;

use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next, unused};

#[derive(Args)]
#[command(after_help = "`kernelseer devices A100 --json > mine.json` is a start for describing your own.")]
pub struct Flags {
    /// A GPU as its driver or this list names it, an architecture such as sm_86, or a file that describes one [default: the whole catalogue]
    #[arg(value_name = "GPU", value_parser = device)]
    device: Option<Device>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let next = flags.device.as_ref().map(|device| {
        let start = Next::command("predict a table for it", "kernelseer predict");
        start.repeating(&["device"]).flag("output", [unused(device.dbcsr_file())])
    });
    let list = flags.device.map_or(DeviceList::Catalogue, DeviceList::Only);
    console::summary(common.json, &list, || list.lines())?;
    Ok(Ending::done(next))
}

/// The parser of `--device` in a command that writes, whose outputs have to spare the GPU's file.
pub fn named_device(name_or_path: &str) -> Result<NamedDevice> {
    // clap shows only the outermost cause.
    NamedDevice::find(name_or_path).map_err(|error| anyhow!("{error:#}"))
}

/// The parser of every other `--device`.
pub fn device(name_or_path: &str) -> Result<Device> {
    Ok(named_device(name_or_path)?.device)
}

/// The help of every `--device`. `subject` says what the GPU is to the command.
pub fn device_help(subject: &str) -> String {
    format!("{subject}, or a file that describes it [default: what the inputs or their names say; a note tells which]")
}

#[derive(Args)]
pub struct ModelFlags {
    /// The model [default: the built-in one nearest to the device]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    #[arg(long, value_name = "GPU", value_parser = named_device, help = device_help("The GPU"))]
    device: Option<NamedDevice>,
}

impl ModelFlags {
    pub fn options(&self) -> ModelOptions {
        let device = self.device.clone().map(|named| named.device);
        ModelOptions { path: self.model.clone(), device, tensor_cores: false }
    }

    pub fn device_file(&self) -> Option<PathBuf> {
        self.device.as_ref()?.file.clone()
    }
}
