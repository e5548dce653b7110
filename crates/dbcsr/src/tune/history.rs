//! What has been measured, and what is being measured.

use std::collections::HashMap;

use crate::bench::Bench;
use crate::kernel::{Config, Observation, Shape, Space};

#[derive(Debug, Default)]
struct OfShape {
    rows: Vec<usize>,
    /// Measured or under way.
    tried: Vec<Config>,
    jobs_under_way: usize,
}

/// The observations of a run and of the runs that it continues.
#[derive(Debug, Default)]
pub struct History {
    rows: Vec<Observation>,
    shapes: HashMap<Shape, OfShape>,
}

impl History {
    /// Starts from earlier observations.
    pub fn new(earlier: Vec<Observation>) -> Self {
        let mut history = Self::default();
        for row in earlier {
            history.expect(row.shape, &[row.config]);
            history.arrive(row.shape, vec![row]);
        }
        history
    }

    /// All observations, in the order of their arrival.
    pub fn rows(&self) -> &[Observation] {
        &self.rows
    }

    pub(super) fn expect(&mut self, shape: Shape, configs: &[Config]) {
        let of_shape = self.shapes.entry(shape).or_default();
        of_shape.tried.extend(configs);
        of_shape.jobs_under_way += 1;
    }

    pub(super) fn arrive(&mut self, shape: Shape, rows: Vec<Observation>) {
        let of_shape = self.shapes.entry(shape).or_default();
        of_shape.rows.extend(self.rows.len()..self.rows.len() + rows.len());
        of_shape.jobs_under_way -= 1;
        self.rows.extend(rows);
    }

    pub(super) fn of(&self, shape: Shape) -> impl DoubleEndedIterator<Item = &Observation> {
        self.shapes.get(&shape).into_iter().flat_map(|of_shape| &of_shape.rows).map(|&index| &self.rows[index])
    }

    /// The configurations that were measured or are under way.
    pub(super) fn tried(&self, shape: Shape) -> &[Config] {
        self.shapes.get(&shape).map_or(&[], |of_shape| &of_shape.tried)
    }

    pub(super) fn jobs_under_way(&self, shape: Shape) -> usize {
        self.shapes.get(&shape).map_or(0, |of_shape| of_shape.jobs_under_way)
    }
}

/// Tells which configurations of a shape can be measured and would be new.
pub(super) struct Novelty<'a> {
    space: Space<'a>,
    tried: rustc_hash::FxHashSet<Config>,
    /// For a replay, all that can be measured.
    pub recorded: Option<Vec<Config>>,
}

impl<'a> Novelty<'a> {
    pub fn new(space: Space<'a>, history: &History, bench: &dyn Bench) -> Self {
        let tried = history.tried(space.shape).iter().map(|config| space.canonical(*config)).collect();
        Self { space, tried, recorded: bench.recorded(space.shape) }
    }

    /// Whether it can be measured, and nothing that compiles to the same code was tried.
    pub fn is_new(&self, config: &Config) -> bool {
        !self.tried.contains(&self.space.canonical(*config))
            && self.recorded.as_ref().is_none_or(|all| all.contains(config))
    }

    /// As [`Self::is_new`], and from now on it counts as tried.
    pub fn claim(&mut self, config: &Config) -> bool {
        self.is_new(config) && self.tried.insert(self.space.canonical(*config))
    }
}
