//! A run that measures here and now: the whole of it, or one shard.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use kernelseer_core::shard::{self, Part};
use kernelseer_core::{Budget, Interrupt, Journal, Tuning};

use super::card::device_to_record;
use super::ending::Ending;
use super::gather::Conditions;
use super::history::{History, blend_to_continue};
use super::learn::{Learning, Sampling};
use super::list::Listed;
use super::plan::{Method, Plan};
use super::polish::Polishing;
use super::shard::Allotment;
use super::summary::{Rows, Summary};
use crate::bench::cuda::{Live, Settings, device_of};
use crate::bench::{Bench, Testbed};
use crate::formats::ObservationJournal;
use crate::kernel::{Blend, Config, Observation, Shape, obstacle};

/// `earlier` are the files that the run continues.
fn open_bench<'a>(
    plan: &'a Plan,
    settings: Settings,
    shapes: &[Shape],
    earlier: &[&Path],
) -> Result<(Testbed<'a>, Box<Bench<'a>>)> {
    if let Some(recording) = &plan.recording {
        let testbed = Testbed::replaying(recording);
        plan.check_tables(&testbed.setup.device)?;
        return Ok((testbed, Box::new(recording.replay())));
    }
    let node = settings.find_node()?;
    plan.check_tables(&device_of(node.card())?)?;
    let Live { setup, pipeline, .. } = Live::on(&node, device_to_record(node.card(), earlier)?, settings, shapes)?;
    log::info!("Measuring on {} x {} with {}.", pipeline.gpus(), setup.device.name, setup.compiler);
    Ok((Testbed::live(setup), Box::new(pipeline)))
}

fn resume(output: &Path, testbed: &Testbed) -> Result<(Journal<Observation>, Vec<Observation>)> {
    Journal::resume(output, ObservationJournal::new(testbed.setup.clone(), !testbed.is_live()))
}

/// One shard of a run, with its shapes.
struct OwnShard<'a> {
    part: Part<'a>,
    allotment: Allotment,
}

impl OwnShard<'_> {
    /// Adds the last round's rows of its shapes to what a run goes on from, and cuts the budget to its part.
    fn narrow(&self, tuning: &mut Tuning<Observation>, testbed: &Testbed, output: &Path) -> Result<()> {
        let mut gathered = Vec::new();
        if let Some(path) = self.part.last_round() {
            gathered = ObservationJournal::read(path)?;
            let setup = (*testbed.setup).clone();
            Conditions { setup, is_replay: !testbed.is_live(), source: "this run".into() }.admit(&gathered, path)?;
        }
        let of_all_shards = gathered.len();
        let gathered = shard::distinct(gathered);
        let of_this_shard = gathered.iter().filter(|row| self.allotment.has(row.shape)).count();
        // All shards see the same gathered rows, so their parts of what is left add up.
        if let Budget::Measurements(limit) = &mut tuning.budget {
            *limit = of_this_shard + self.allotment.part_of(limit.saturating_sub(of_all_shards));
        }
        let objection = |row: &Observation| {
            let is_foreign = !self.allotment.has(row.shape);
            is_foreign.then(|| {
                format!("it has the shape {}, which is not in shard {} of these shapes", row.shape, self.part.shard)
            })
        };
        let own = std::mem::take(&mut tuning.earlier);
        tuning.earlier = shard::resume(gathered, own, output, objection)?;
        // Only now, since its file may hold gathered rows of shapes that an earlier division gave it.
        tuning.earlier.retain(|row| self.allotment.has(row.shape));
        Ok(())
    }
}

/// Measures or replays within the budget, and writes what the plan asks for. With a `part`, it does one shard's work.
pub fn tune(
    plan: &Plan,
    budget: Budget,
    part: Option<Part>,
    settings: Settings,
    interrupt: &Interrupt,
) -> Result<Summary> {
    let options = &plan.options;
    let method = plan.method(budget)?;
    let mut shapes = plan.shapes_to_measure(method)?;
    let own_shard = part.map(|part| {
        let mut allotments = Allotment::deal(&shapes, options.flops.as_ref(), part.shard.count());
        OwnShard { part, allotment: allotments.swap_remove(part.shard.index()) }
    });
    if let Some(OwnShard { part, allotment }) = &own_shard {
        log::info!("Shard {} has {} of the {} shapes.", part.shard, allotment.shapes.len(), shapes.len());
        shapes.clone_from(&allotment.shapes);
    }
    if shapes.is_empty() {
        // Whoever gathers the shards by their names finds this one too.
        File::options().create(true).append(true).open(&options.output)?;
        return Ok(Summary::new(&options.output, Rows::None { measurements: 0, new_measurements: 0 }));
    }

    let kernels = settings.kernels.clone();
    let mut continued = vec![options.output.as_path()];
    continued.extend(own_shard.as_ref().and_then(|own| own.part.last_round()));
    ObservationJournal::refuse_too_many_rows(&continued)?;
    let (testbed, mut bench) = open_bench(plan, settings, &shapes, &continued)?;
    let ending = Ending::new(options, &testbed.setup, &kernels, method)?;
    let (mut journal, earlier) = resume(&options.output, &testbed)?;
    let mut tuning = Tuning::attended(budget, earlier, Some(&mut journal), interrupt);
    if let Some(own_shard) = &own_shard {
        own_shard.narrow(&mut tuning, &testbed, &options.output)?;
    }
    let history = History::new(tuning.take_earlier());
    let blend = match &plan.replayed_blend {
        Some(blend) => blend.clone(),
        None => blend_to_continue(&options.blend, history.rows(), &options.output),
    };
    let (run, probe_gain, history) = match (method, &ending.prior) {
        (Method::Polish, Some(model)) => {
            let incumbents = ending.incumbents();
            let mut polishing =
                Polishing::new(testbed.clone(), history, &shapes, blend, model, incumbents, options.seed);
            if let Some(flops) = &options.flops {
                polishing.weigh(flops);
            }
            let run = tuning.run(&mut polishing, &mut *bench)?;
            (run, None, polishing.into_history())
        }
        (_, prior) => {
            let sampling = if method == Method::Random { Sampling::Random } else { Sampling::Active };
            let mut learning =
                Learning::new(testbed.clone(), history, shapes.clone(), blend, prior.clone(), sampling, options.seed)?;
            if let Some(flops) = &options.flops {
                learning.weigh(flops)?;
            }
            let run = tuning.run(&mut learning, &mut *bench)?;
            (run, learning.probe_gain(), learning.into_history())
        }
    };
    // The fit that follows needs the cores.
    drop(bench);
    journal.close()?;

    let rows = Rows::measured(&run, history.rows(), &testbed, probe_gain);
    let shapes = if own_shard.is_some() { &shapes } else { &options.shapes };
    ending.finish(history, shapes, rows)
}

/// Checks and times each of these kernels once, on what is timed for the blend.
pub fn measure_list(
    mut kernels: Vec<(Shape, Config)>,
    blend: &Blend,
    output: &Path,
    settings: Settings,
    interrupt: &Interrupt,
) -> Result<Summary> {
    let node = settings.find_node()?;
    let shapes: Vec<Shape> = kernels.iter().map(|(shape, _)| *shape).collect();
    let Live { setup, mut pipeline, .. } =
        Live::on(&node, device_to_record(node.card(), &[output])?, settings, &shapes)?;
    let listed = kernels.len();
    kernels.retain(|(shape, config)| obstacle(*shape, config, &setup.device.limits).is_none());
    if kernels.len() < listed {
        let refused = listed - kernels.len();
        log::warn!("{refused} configurations cannot launch on the {}, and are left out.", setup.device.name);
    }
    let testbed = Testbed::live(setup);
    let (mut journal, earlier) = resume(output, &testbed)?;
    let history = History::new(earlier);
    let mut strategy = Listed::new(&kernels, &blend_to_continue(blend, history.rows(), output), &history);
    let earlier = history.into_rows();
    let budget = Budget::Measurements(earlier.len() + strategy.left());
    let run = Tuning::attended(budget, earlier, Some(&mut journal), interrupt).run(&mut strategy, &mut pipeline)?;
    journal.close()?;
    Ok(Summary::new(output, Rows::measured(&run, &run.records, &testbed, None)))
}
