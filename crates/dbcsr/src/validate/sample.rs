//! Which entries are validated.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use kernelseer_core::table::percent;
use rand::seq::SliceRandom;

use super::lineup::Lineup;
use crate::bench::Pick;
use crate::formats::Table;
use crate::kernel::{Blend, Device, Reason, Shape, Workload, generic, generic_kernel, random};
use crate::model::{Model, shipped};

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The table or kernel list whose entries are validated.
    pub table: PathBuf,
    /// Other tables, whose entries are timed beside them.
    pub against: Vec<PathBuf>,
    /// How many entries to take.
    pub sample: usize,
    /// Take only these shapes, which are sorted.
    pub shapes: Option<Vec<Shape>>,
    /// Each shape's, if they come from a log. The heaviest are then taken.
    pub flops: Option<HashMap<Shape, f64>>,
    /// The stacks to check and time on. Speeds are quoted on the first.
    pub workloads: Vec<Workload>,
    /// The model whose estimates are shown.
    pub model: Option<PathBuf>,
    /// Leave out the shapes that this model learnt from, or without one, that any built-in model did.
    pub unseen: bool,
    /// Fixes the draw.
    pub seed: u64,
}

/// The entries to validate, each with its rivals.
pub struct Sample {
    pub(super) options: Options,
    pub(super) model: Option<Model>,
    /// The GPU of a kernel list; `None` for a table.
    pub(super) list_for: Option<Device>,
    /// By shape.
    pub(super) lineups: Vec<Lineup>,
}

type Picks = HashMap<Shape, Pick>;

fn picks_of(table: &Table) -> Picks {
    let reason = if table.is_list() { Reason::Own } else { Reason::Listed };
    table.entries.iter().map(|entry| (entry.shape, Pick { config: entry.config, reason: reason.clone() })).collect()
}

/// The table's shapes that the options allow, sorted.
fn eligible(options: &Options, table: &Picks, rivals: &[Picks], model: Option<&Model>) -> Result<Vec<Shape>> {
    let name = options.table.display();
    let mut shapes: Vec<Shape> = table.keys().copied().collect();
    ensure!(!shapes.is_empty(), "{name}: the table has no entry");
    if let Some(named) = &options.shapes {
        shapes.retain(|shape| named.binary_search(shape).is_ok());
        ensure!(!shapes.is_empty(), "{name}: it has none of the named shapes");
    }
    // For a log's shapes, the generic kernel stands in where a rival has no entry, as it does in the run.
    if options.flops.is_none() {
        for (path, rival) in options.against.iter().zip(rivals) {
            shapes.retain(|shape| rival.contains_key(shape));
            ensure!(!shapes.is_empty(), "{name}: it has no shape in common with {}", path.display());
        }
    }
    if options.unseen {
        let models = match model {
            Some(model) => vec![model.clone()],
            None => shipped::all()?,
        };
        shapes.retain(|shape| !models.iter().any(|model| model.has_seen(*shape)));
        ensure!(!shapes.is_empty(), "{name}: the model learnt from every one of these shapes, so --unseen leaves none");
    }
    shapes.sort();
    Ok(shapes)
}

/// The heaviest of the sorted `shapes`, or else a random draw. Says which it is.
fn take(mut shapes: Vec<Shape>, options: &Options) -> Vec<Shape> {
    let all = shapes.len();
    let count = all.min(options.sample);
    if let Some(flops) = &options.flops {
        shapes.sort_by(|a, b| flops[b].total_cmp(&flops[a]));
        let taken: HashSet<&Shape> = shapes[..count].iter().collect();
        let left_out: f64 = flops.iter().filter(|(shape, _)| !taken.contains(shape)).map(|(_, flops)| flops).sum();
        let covered = percent(1.0 - left_out / flops.values().sum::<f64>());
        log::info!("Taking the heaviest {count} of the {all} that the table holds, with {covered} of the flops.");
    } else {
        shapes.shuffle(&mut random(options.seed, 0));
        log::info!("Drawing {count} of {all} shapes.");
    }
    shapes.truncate(count);
    shapes.sort();
    shapes
}

/// Those of a blend, or for the default one all that have names.
pub fn workloads_for(blend: &Blend) -> Vec<Workload> {
    if *blend == Blend::standard() { Workload::STANDARD.to_vec() } else { blend.workloads() }
}

impl Sample {
    /// Reads the tables and the model, and draws.
    pub fn draw(options: Options) -> Result<Self> {
        let model = options.model.as_deref().map(Model::read).transpose()?;
        if let Some(model) = &model {
            model.announce(options.model.as_deref(), &model.about.device);
        }
        let file = Table::read_any(&options.table)?;
        if let (Some(model), Some(path)) = (&model, &options.model)
            && file.entries.iter().any(|entry| entry.config.algorithm.is_tensor())
        {
            model.ensure_tensor_kernels(path)?;
        }
        let table = picks_of(&file);
        let read_rival = |path: &PathBuf| Ok(picks_of(&Table::read_any(path)?));
        let rivals: Vec<Picks> = options.against.iter().map(read_rival).collect::<Result<_>>()?;
        let shapes = take(eligible(&options, &table, &rivals, model.as_ref())?, &options);
        for (path, rival) in options.against.iter().zip(&rivals) {
            if shapes.iter().all(|shape| rival.get(shape) == table.get(shape)) && path != &options.table {
                log::warn!(
                    "{} has the same entry for each of these shapes; without --against, new ones are drawn too.",
                    path.display()
                );
            }
        }
        let lineup = |shape: Shape| {
            let generic = generic_kernel(shape).map(|config| Pick { config, reason: Reason::Listed });
            let of_tables = rivals.iter().map(|rival| rival.get(&shape).or(generic.as_ref()).cloned());
            Lineup {
                shape,
                entry: table[&shape].clone(),
                rivals: [generic.clone()].into_iter().chain(of_tables).collect(),
            }
        };
        let lineups = shapes.into_iter().map(lineup).collect();
        Ok(Self { options, model, list_for: file.list_for, lineups })
    }

    /// Refuses a card that lacks the instructions of its kernels.
    pub(super) fn ensure_runs_on(&self, device: &Device) -> Result<()> {
        let mut picks = self.lineups.iter().flat_map(|lineup| lineup.rivals.iter().flatten().chain([&lineup.entry]));
        if picks.any(|pick| pick.config.algorithm.is_tensor()) { device.ensure_fp64_mma() } else { Ok(()) }
    }

    /// The rivals' names, in the order of every lineup.
    pub(super) fn rivals(&self) -> Vec<String> {
        let tables = self.options.against.iter().map(|path| path.display().to_string());
        [generic::KEY.into()].into_iter().chain(tables).collect()
    }
}
