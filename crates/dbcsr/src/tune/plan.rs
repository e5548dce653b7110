//! What a run is about, as far as that is known without a GPU.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use kernelseer_core::Budget;
use kernelseer_dbcsr::bench::{Bench, Replay};
use kernelseer_dbcsr::formats::observations::{
    Defaults, {self},
};
use kernelseer_dbcsr::formats::parse_shape_list;
use kernelseer_dbcsr::kernel::{Blend, Shape};
use kernelseer_dbcsr::model::{Training, shipped};

use super::{Flags, Strategy};
use crate::cli::flags::Common;

/// Up to this many shapes are polished, unless the budget gives each fewer than [`LEAST_POLISH`] measurements.
const SHORT_LIST: usize = 200;
const LEAST_POLISH: usize = 4;

pub struct Plan<'a> {
    pub flags: &'a Flags,
    pub common: Common,
    pub blend: Blend,
    /// Each shape's, if they come from a log.
    pub flops: Option<HashMap<Shape, f64>>,
    /// Those to write entries for.
    pub shapes: Vec<Shape>,
    /// All of them, or those that a replay has.
    measurable: Vec<Shape>,
    pub replay: Option<Replay>,
}

impl<'a> Plan<'a> {
    pub fn new(flags: &'a Flags, common: Common) -> Result<Self> {
        let request = flags.shapes.request()?;
        let (blend, shapes) = (request.blend(&flags.workload)?, request.or_usual()?);
        let mut plan =
            Self { flags, common, blend, flops: request.flops, measurable: shapes.clone(), shapes, replay: None };
        let Some(path) = &flags.replay else { return Ok(plan) };

        let (rows, name, blend) = (observations::read(path, &Defaults::default())?.rows, path.display(), &plan.blend);
        ensure!(rows.iter().any(|row| row.outcome.cost(blend).is_some()), "{name}: it has no times for {blend}");
        let replay = Replay::new(rows).with_context(|| name.to_string())?;
        plan.shapes = request.named.unwrap_or_else(|| replay.shapes());
        let is_recorded = |shape: &Shape| replay.recorded(*shape).is_some_and(|all| !all.is_empty());
        plan.measurable = plan.shapes.iter().copied().filter(is_recorded).collect();
        ensure!(!plan.measurable.is_empty(), "{name}: it has no record of any of these shapes");
        Ok(Self { replay: Some(replay), ..plan })
    }

    /// The strategy of the whole run, whichever share of it this is.
    pub fn strategy(&self, budget: Budget) -> Result<Strategy> {
        let (flags, shapes) = (self.flags, self.measurable.len());
        let too_thin = Training::LEAST_MEASUREMENTS..LEAST_POLISH * shapes;
        let thin = matches!(budget, Budget::Measurements(count) if too_thin.contains(&count));
        let polish = shapes <= SHORT_LIST && !thin && !flags.from_nothing && flags.shares.slurm.rounds == 1;
        let strategy = flags.strategy.unwrap_or(if polish { Strategy::Polish } else { Strategy::Learn });
        ensure!(
            strategy != Strategy::Polish || !flags.from_nothing,
            "a polish needs a model, so it cannot start --from-nothing"
        );
        Ok(strategy)
    }

    /// The shapes to measure. Learning leaves out those that the built-in models are scored on,
    /// unless they come from a log or too few would be left.
    pub fn to_measure(&self, strategy: Strategy) -> Result<Vec<Shape>> {
        let reserved: HashSet<Shape> = parse_shape_list(shipped::RESERVED_SHAPES)?.into_iter().collect();
        let rest = Vec::from_iter(self.measurable.iter().copied().filter(|shape| !reserved.contains(shape)));
        let sparing = strategy != Strategy::Polish && self.flops.is_none() && rest.len() > SHORT_LIST;
        Ok(if sparing { rest } else { self.measurable.clone() })
    }
}
