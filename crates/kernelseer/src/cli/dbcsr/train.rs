//! `kernelseer train`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::gpu::NamedDevice;
use kernelseer_dbcsr::train::{Options, train};
use kernelseer_dbcsr::training::Start;

use super::data::DataFlags;
use super::devices::named_device;
use super::next;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::Ending;

#[derive(Args)]
#[command(after_help = "Tables and the autotuner's logs cover only the autotuner's candidates. \
    With nothing else, training starts from the built-in model nearest to the GPU.")]
pub struct Flags {
    #[command(flatten)]
    data: DataFlags,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// A model to start from, which may be of another device or kernel set
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Learn from the files alone, with no built-in model behind them
    #[arg(long, conflicts_with = "model")]
    from_nothing: bool,
    /// Pool the files of several GPUs for this one. The nearer a GPU is to it, the more it counts
    #[arg(long, value_name = "GPU", value_parser = named_device)]
    transfer_to: Option<NamedDevice>,
    /// Learn nothing from the shapes of this list, table or CSV file, so that the model can be scored on them
    #[arg(long, value_name = "FILE")]
    leave_out: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let start = match flags.model {
        Some(path) => Start::Model(path),
        None if flags.from_nothing => Start::Nothing,
        None => Start::BuiltIn,
    };
    let mut data = flags.data.options();
    data.device_files.extend(flags.transfer_to.as_ref().and_then(|named| named.file.clone()));
    let summary = train(&Options {
        data,
        output: flags.output.clone(),
        start,
        transfer_to: flags.transfer_to.map(|named| named.device),
        leave_out: flags.leave_out,
        seed: common.seed,
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(next::predict(&flags.output, &summary.model, summary.tuned_table())))
}
