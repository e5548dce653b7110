//! A run that measures here and now: the whole of it, or one share.

use anyhow::Result;
use kernelseer_core::Budget;
use kernelseer_cuda::Reference;
use kernelseer_dbcsr::bench::Bench;
use kernelseer_dbcsr::tune::{Learning, Sampling};
use serde_json::json;

use super::ending::Ending;
use super::plan::Plan;
use super::{Strategy, shares};
use crate::cli::console::{
    note, {self},
};
use crate::cli::recorder::Recorder;

fn open_bench(plan: &mut Plan) -> Result<Box<dyn Bench>> {
    if let Some(replay) = plan.replay.take() {
        return Ok(Box::new(replay));
    }
    let bench = plan.flags.kernels.bench(Reference::Gpu, plan.common.seed)?;
    note(format!("Measuring on {} x {} with {}.", bench.gpus(), bench.setup().device.name, bench.setup().compiler));
    Ok(Box::new(bench))
}

pub fn run(mut plan: Plan, mut budget: Budget) -> Result<()> {
    let (flags, common, strategy) = (plan.flags, plan.common, plan.strategy(budget)?);
    let all = plan.to_measure(strategy)?;
    let share = flags.shares.shard.map(|shard| (shard, shares::deal(&plan, &all, shard)));
    let own = share.as_ref().map_or(&all, |(_, share)| &share.shapes);
    if let Some((shard, _)) = &share {
        note(format!("Share {shard} has {} of the {} shapes.", own.len(), all.len()));
    }
    if own.is_empty() {
        // Whoever gathers the shares by their names finds this one too.
        std::fs::File::options().create(true).append(true).open(&flags.output)?;
        let summary = json!({ "measurements": 0, "new_measurements": 0 });
        return console::summary(common.json, &summary, || vec!["This share has nothing to measure.".into()]);
    }

    let mut bench = open_bench(&mut plan)?;
    let setup = bench.setup();
    let ending = Ending::new(&plan, &setup, strategy)?;
    let (journal, mut history) = Recorder::open(&flags.output, &*bench)?;
    if let Some((shard, share)) = &share {
        (history, budget) = shares::resume(flags, *shard, share, &*bench, &history, budget)?;
    }
    let run = match ending.polishing(own) {
        Some(mut polishing) => Recorder::run(journal, &mut polishing, &mut *bench, &mut history, budget)?,
        None => {
            let sampling = if strategy == Strategy::Random { Sampling::Random } else { Sampling::Active };
            let (blend, prior) = (plan.blend.clone(), ending.prior.clone());
            let mut learning = Learning::new(&*bench, own.clone(), blend, prior, sampling, &history, common.seed)?;
            plan.flops.iter().try_for_each(|flops| learning.weigh(flops))?;
            Recorder::run(journal, &mut learning, &mut *bench, &mut history, budget)?
        }
    };
    drop(bench);
    let shapes = if share.is_some() { own } else { &plan.shapes };
    ending.end(&history, shapes, serde_json::to_value(&run)?, run.lines(&flags.output))?;
    flags.shares.end(run.interrupted)
}
