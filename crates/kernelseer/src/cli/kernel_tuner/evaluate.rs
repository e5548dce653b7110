//! `kernelseer evaluate`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_kernel_tuner::evaluate::{LeaveOut, Method, Options, evaluate};

use super::flags::{InputFlags, one_of};
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: InputFlags,
    /// Score this model, in place of one trained on the other files
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Numbers of measurements
    #[arg(long, value_name = "N,..", value_delimiter = ',', default_value = "1,10,20,50")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    budgets: Vec<u32>,
    /// How many seeds, from --seed on
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    seeds: u16,
    /// What a model is not shown [default: gpu, or size if the files are of one GPU]
    #[arg(long, value_name = "WHAT", value_parser = one_of::<LeaveOut>(LeaveOut::NAMES))]
    leave_out: Option<LeaveOut>,
    /// The ways of choosing to compare [default: all]
    #[arg(long, value_name = "METHOD,..", value_delimiter = ',', value_parser = one_of::<Method>(Method::NAMES))]
    methods: Vec<Method>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let options = Options {
        model: flags.model,
        budgets: flags.budgets.iter().map(|&budget| budget as usize).collect(),
        seeds: (0..flags.seeds).map(|step| common.seed.wrapping_add(step.into())).collect(),
        leave_out: flags.leave_out,
        methods: flags.methods,
    };
    let summary = evaluate(&flags.inputs.into(), &options)?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(Next::advice(
        "give `kernelseer tune` the least --budget that comes near enough to the optimum here",
    )))
}
