//! What has been measured, and what is being measured.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use crate::bench::Job;
use crate::kernel::{Blend, Config, Observation, Reason, Shape};

#[derive(Debug, Default)]
struct OfShape {
    /// Places in [`History::rows`].
    rows: Vec<usize>,
    /// Measured or under way.
    tried: Vec<Config>,
    jobs_under_way: usize,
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
            let of_shape = shapes.entry(row.shape).or_default();
            of_shape.rows.push(index);
            of_shape.tried.push(row.config);
        }
        Self { rows, shapes }
    }

    /// All observations, in the order of their arrival.
    pub fn rows(&self) -> &[Observation] {
        &self.rows
    }

    /// Notes that a job, if there is one, is under way, and hands it on as a strategy's proposal.
    pub(super) fn start(&mut self, job: Option<Job>) -> Vec<Job> {
        let Some(job) = job else { return Vec::new() };
        let of_shape = self.shapes.entry(job.shape).or_default();
        of_shape.tried.extend(job.configs());
        of_shape.jobs_under_way += 1;
        vec![job]
    }

    pub(super) fn finish(&mut self, job: &Job, rows: &[Observation]) {
        let of_shape = self.shapes.entry(job.shape).or_default();
        of_shape.rows.extend(self.rows.len()..self.rows.len() + rows.len());
        of_shape.jobs_under_way -= 1;
        self.rows.extend_from_slice(rows);
    }

    pub(super) fn of(&self, shape: Shape) -> impl DoubleEndedIterator<Item = &Observation> {
        let places = self.shapes.get(&shape).into_iter().flat_map(|of_shape| &of_shape.rows);
        places.map(|&place| &self.rows[place])
    }

    /// The configurations that were measured or are under way.
    pub(super) fn tried(&self, shape: Shape) -> &[Config] {
        self.shapes.get(&shape).map_or(&[], |of_shape| &of_shape.tried)
    }

    pub(super) fn is_waiting_for(&self, shape: Shape) -> bool {
        self.shapes.get(&shape).is_some_and(|of_shape| of_shape.jobs_under_way > 0)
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
