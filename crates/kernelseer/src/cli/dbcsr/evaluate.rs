//! `kernelseer evaluate`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use kernelseer_dbcsr::evaluate::{Evaluation, Evidence, Finding, Split};
use kernelseer_dbcsr::model::Model;
use serde_json::json;

use crate::cli::console::{self, note};
use crate::cli::dbcsr::data::DataFlags;
use crate::cli::dbcsr::report::SUMMARY_FORMAT;
use crate::cli::flags::Common;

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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    /// Each group of shapes in turn
    Shape,
    /// The largest third of the shapes
    Region,
    /// Each GPU in turn
    Device,
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let model = flags.model.as_deref().map(Model::read).transpose()?;
    let data = flags.data.read()?;
    data.reads.iter().for_each(|read| note(read.line()));
    let devices = data.setups().count();
    ensure!(devices > 1 || !flags.by.contains(&By::Device), "--by device needs the files of two GPUs or more");
    ensure!(
        model.is_none() || flags.by.iter().all(|by| *by == By::Shape),
        "--by region and --by device train models of their own, so they take no --model"
    );
    let usual = [(By::Shape, true), (By::Region, model.is_none()), (By::Device, model.is_none() && devices > 1)];
    let wanted =
        usual.into_iter().filter(|(by, usual)| if flags.by.is_empty() { *usual } else { flags.by.contains(by) });
    let splits = Vec::from_iter(wanted.map(|(by, _)| [Split::Shape, Split::Region, Split::Device][by as usize]));

    let folds = usize::from(flags.folds);
    let each: usize = splits.iter().map(|split| if *split == Split::Shape { folds } else { 1 }).sum();
    let bar = console::bar(each * devices, "trainings");
    let (mut findings, mut skipped) = (Vec::new(), Vec::new());
    for setup in data.setups() {
        let stand_in = if flags.from_nothing || model.is_some() { None } else { data.stand_in(&setup.device)? };
        // The H200's model began as the H100's, so each has in effect seen the other's chip.
        let prior = stand_in.filter(|prior| prior.about.device.limits.capability != setup.device.limits.capability);
        let evaluation = Evaluation {
            setup,
            observations: &data.observations,
            winners: &data.winners,
            prior: prior.as_ref(),
            model: model.as_ref(),
            folds,
            seed: common.seed,
        };
        for &split in &splits {
            match evaluation.run(split, || bar.inc(1)) {
                Ok(found) => findings.extend(found),
                Err(error) => skipped.push(format!("{} by {}: {error:#}", setup.device.name, split.name())),
            }
        }
    }
    drop(bar);
    if findings.is_empty() {
        bail!("nothing could be evaluated. {}", skipped.join(". "));
    }
    skipped.iter().for_each(|cause| note(format!("warning: left out {cause}.")));

    let unknown = findings.iter().any(|finding| finding.evidence == Evidence::Winners).then_some(Evidence::UNKNOWABLE);
    let summary = json!({
        "format": SUMMARY_FORMAT, "seed": common.seed, "findings": findings, "skipped": skipped, "unknown": unknown,
    });
    console::summary(common.json, &summary, || {
        let mut parts = Vec::from_iter(findings.iter().map(lines));
        let kinds = [Evidence::Measurements, Evidence::Winners].into_iter();
        let present = kinds.filter(|kind| findings.iter().any(|finding| finding.evidence == *kind));
        parts.push(present.map(Evidence::legend).chain(unknown).map(String::from).collect());
        parts.join(&String::new())
    })
}

fn lines(finding: &Finding) -> Vec<String> {
    [vec![finding.title()], console::columns(&finding.table()), vec![finding.accuracy()]].concat()
}
