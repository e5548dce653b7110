//! What has been measured, and what is being measured.

use std::collections::HashMap;
use std::path::Path;

use kernelseer_core::bulk;
use rustc_hash::FxHashMap;

use crate::bench::Job;
use crate::kernel::{Blend, Config, Observation, Reason, Shape};

/// What these rows can be compared on: the blend that is wanted, unless all their times are of lone random stacks.
pub(super) fn comparable_blend(wanted: &Blend, rows: &[Observation]) -> Blend {
    let mut timings = rows.iter().flat_map(|row| &row.outcome.timings).peekable();
    let has_only_random = timings.peek().is_some() && timings.all(|timing| timing.workload.is_lone_random());
    if has_only_random && !wanted.is_lone_random() { Blend::of_random_stacks() } else { wanted.clone() }
}

/// The same for a run that goes on from a file, or replays it. Warns if that is not the blend that is wanted.
pub(super) fn blend_to_continue(wanted: &Blend, rows: &[Observation], file: &Path) -> Blend {
    let blend = comparable_blend(wanted, rows);
    if blend != *wanted {
        log::warn!(
            "{} has times of lone random stacks only, so kernels are compared on {blend}. \
             A live run with a new output times stacks like DBCSR's.",
            file.display()
        );
    }
    blend
}

#[derive(Debug, Default)]
struct OfShape {
    /// Places in [`History::rows`].
    rows: Vec<usize>,
    /// The configurations of each job that is under way.
    under_way: Vec<Vec<Config>>,
}

/// A configuration that ran.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measured {
    pub config: Config,
    /// The logarithm of its blended time.
    pub cost: f32,
}

/// The observations of a run and of the runs that it continues, by shape.
#[derive(Debug, Default)]
pub struct History {
    rows: Vec<Observation>,
    shapes: HashMap<Shape, OfShape>,
}

impl History {
    /// Starts from earlier observations.
    pub fn new(rows: Vec<Observation>) -> Self {
        let mut shapes: HashMap<Shape, OfShape> = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            shapes.entry(row.shape).or_default().rows.push(index);
        }
        Self { rows, shapes }
    }

    /// All observations, in the order of their arrival.
    pub fn rows(&self) -> &[Observation] {
        &self.rows
    }

    pub(super) fn into_rows(self) -> Vec<Observation> {
        self.rows
    }

    /// Notes that a job, if there is one, is under way, and hands it on as a strategy's proposal.
    pub(super) fn start(&mut self, job: Option<Job>) -> Vec<Job> {
        let Some(job) = job else { return Vec::new() };
        self.shapes.entry(job.shape).or_default().under_way.push(job.configs());
        vec![job]
    }

    pub(super) fn finish(&mut self, job: &Job, rows: &[Observation]) {
        let of_shape = self.shapes.entry(job.shape).or_default();
        of_shape.rows.extend(self.rows.len()..self.rows.len() + rows.len());
        let finished = job.configs();
        of_shape.under_way.retain(|configs| *configs != finished);
        for row in rows {
            bulk::push(&mut self.rows, row.clone());
        }
    }

    pub(super) fn of(&self, shape: Shape) -> impl DoubleEndedIterator<Item = &Observation> {
        let places = self.shapes.get(&shape).into_iter().flat_map(|of_shape| &of_shape.rows);
        places.map(|&place| &self.rows[place])
    }

    fn under_way(&self, shape: Shape) -> impl Iterator<Item = Config> {
        self.shapes.get(&shape).into_iter().flat_map(|of_shape| &of_shape.under_way).flatten().copied()
    }

    /// The configurations that were measured or are under way.
    pub(super) fn tried(&self, shape: Shape) -> impl Iterator<Item = Config> {
        self.of(shape).map(|row| row.config).chain(self.under_way(shape))
    }

    /// How many [`Self::tried`] gives.
    pub(super) fn count_tried(&self, shape: Shape) -> usize {
        self.shapes.get(&shape).map_or(0, |of_shape| of_shape.rows.len()) + self.under_way(shape).count()
    }

    pub(super) fn is_waiting_for(&self, shape: Shape) -> bool {
        self.under_way(shape).next().is_some()
    }

    /// The rows of a shape's final, if nothing was measured after it.
    pub(super) fn last_final(&self, shape: Shape) -> Vec<&Observation> {
        self.of(shape).rev().take_while(|row| row.origin.has(Reason::Final)).collect()
    }

    /// The configurations of a shape that ran, the fastest first.
    pub(super) fn ranking(&self, shape: Shape, blend: &Blend) -> Vec<Measured> {
        // A later timing of a configuration is a finalist's, which is the more exact.
        let costs: FxHashMap<Config, f32> =
            self.of(shape).filter_map(|row| Some((row.config, row.outcome.cost(blend)?))).collect();
        let mut ranking: Vec<Measured> = costs.into_iter().map(|(config, cost)| Measured { config, cost }).collect();
        ranking.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(a.config.cmp(&b.config)));
        ranking
    }
}
