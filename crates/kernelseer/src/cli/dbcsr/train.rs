//! `kernelseer train`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_core::files::{check_output, file_name};
use kernelseer_dbcsr::kernel::{Device, Setup};
use kernelseer_dbcsr::model::{Effort, Model, Training};
use serde_json::json;

use crate::cli::console;
use crate::cli::dbcsr::data::{DataFlags, Read};
use crate::cli::dbcsr::devices::device;
use crate::cli::dbcsr::models;
use crate::cli::flags::Common;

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
    #[arg(long, value_name = "GPU", value_parser = device)]
    transfer_to: Option<Device>,
}

const ONE_DEVICE: &str = "A model is of one device and kernel set; \
    --transfer-to GPU pools devices, or train on one, then on the other with --model";

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, &flags.data.files)?;
    let named = flags.model.as_deref().map(Model::read).transpose()?;
    let data = flags.data.read()?;
    let setup = match flags.transfer_to.zip(data.setups().next()) {
        Some((device, first)) => Setup { device, ..first.clone() },
        None => data.only_setup(ONE_DEVICE)?.clone(),
    };
    let prior = if named.is_some() || flags.from_nothing { named } else { data.stand_in(&setup.device)? };
    let training = Training {
        setup: &setup,
        observations: &data.observations,
        winners: &data.winners,
        prior: prior.as_ref(),
        files: flags.data.files.iter().map(|path| file_name(path)).collect(),
        effort: Effort::Full,
        seed: common.seed,
    };
    let files = || Vec::from_iter(flags.data.files.iter().map(|path| path.display().to_string())).join(", ");
    let model = training.fit().with_context(files)?;
    for unused in data.setups().filter(|setup| !model.about.sources.contains(&setup.device)) {
        console::note(format!(
            "The {} adds nothing: other data are much nearer to the {}.",
            unused.device.name, setup.device.name
        ));
    }
    models::save(&model, &flags.output)?;

    console::summary(common.json, &json!({ "read": data.reads, "model": model.about }), || {
        let read = data.reads.iter().map(Read::line);
        read.chain(models::describe(&model.about)).chain([format!("Wrote {}", flags.output.display())]).collect()
    })
}
