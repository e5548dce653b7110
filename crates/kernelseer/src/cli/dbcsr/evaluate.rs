//! `kernelseer evaluate`

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use kernelseer_dbcsr::evaluate::{Options, Split, Subject, evaluate};

use super::data::DataFlags;
use crate::cli::console;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
#[command(after_help = "Everything is scored on DBCSR's tuning workload. \
    Models are trained as `train` would, but never from a built-in model of the scored GPU's kind.")]
pub struct Flags {
    #[command(flatten)]
    data: DataFlags,
    /// What to hold out [default: all that the files allow; with --model, shape]
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true)]
    by: Vec<By>,
    /// Groups of shapes, each of which is held out in turn
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(2..=100))]
    folds: u16,
    /// Score this model as it is, on the shapes that it never saw
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Train on the files alone, with no built-in model behind them
    #[arg(long, conflicts_with = "model")]
    from_nothing: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// Each group of shapes in turn
    Shape,
    /// The largest third of the shapes
    Region,
    /// Each GPU in turn
    Device,
}

impl By {
    fn split(self) -> Split {
        match self {
            Self::Shape => Split::Shape,
            Self::Region => Split::Region,
            Self::Device => Split::Device,
        }
    }
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    let subject = match flags.model {
        Some(path) => Subject::Model(path),
        None if flags.from_nothing => Subject::TrainedFromNothing,
        None => Subject::Trained,
    };
    let summary = evaluate(&Options {
        data: flags.data.options(),
        splits: flags.by.into_iter().map(By::split).collect(),
        folds: flags.folds.into(),
        subject,
        learners: Vec::new(),
        seed: common.seed,
    })?;
    console::summary(common.json, &summary, || summary.lines())?;
    Ok(Ending::done(Next::advice(
        "time a predicted table on the GPU with `kernelseer validate`, since these figures are not live",
    )))
}
