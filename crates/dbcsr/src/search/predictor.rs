//! Choosing configurations for many shapes.
//!
//! Shapes that differ only in k have much the same good tiles. So each such line of shapes is
//! searched from nothing only now and then, and otherwise from its neighbour's leaders: upwards
//! in k, and downwards again so that a late find reaches the earlier shapes too.

use rayon::prelude::*;

use crate::kernel::{Blend, Config, Shape};
use crate::model::Estimator;
use crate::search::{Candidate, Search};

/// Evaluations for a shape without a near neighbour.
const FROM_NOTHING: f64 = 900.0;
/// Evaluations for a shape on the way up, and again on the way down.
const FROM_NEIGHBOUR: f64 = 64.0;
/// Leaders that are handed to the next shape.
const HANDED_ON: f64 = 10.0;
/// A neighbour whose k is further away than this is no help.
const NEAR: u32 = 3;
/// A set of shapes that would take fewer evaluations than this is searched longer, up to
/// [`MOST_BOOST`] times, since nobody notices a second.
const AFFORDABLE: f64 = 1e6;
const MOST_BOOST: f64 = 8.0;

/// A shape's best configurations.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The problem.
    pub shape: Shape,
    /// The best of each of the best families of algorithm, tile and threads; the first is the choice.
    pub configs: Vec<Config>,
}

/// How to choose.
#[derive(Clone, Copy, Debug)]
pub struct Predictor<'a> {
    /// The model and the device.
    pub estimator: Estimator<'a>,
    /// What to be fast on.
    pub blend: &'a Blend,
    /// How many configurations to list for a shape.
    pub top: usize,
    /// The length of the search, relative to the usual one.
    pub effort: f64,
    /// Fixes the search, whatever the number of cores.
    pub seed: u64,
}

impl Predictor<'_> {
    /// Searches sorted shapes on all cores. `done` is told how many more are finished.
    pub fn choose(&self, shapes: &[Shape], done: impl Fn(usize) + Sync) -> Vec<Choice> {
        let lines: Vec<&[Shape]> =
            shapes.chunk_by(|a, b| (a.m, a.n) == (b.m, b.n) && a.k.abs_diff(b.k) <= NEAR).collect();
        let usual = lines.len() as f64 * FROM_NOTHING + shapes.len() as f64 * 2.0 * FROM_NEIGHBOUR;
        let effort = self.effort * (AFFORDABLE / usual).clamp(1.0, MOST_BOOST);
        let along = |line: &&[Shape]| {
            let choices = self.along(line, effort);
            done(line.len());
            choices
        };
        lines.par_iter().with_max_len(1).flat_map_iter(along).collect()
    }

    fn along(&self, line: &[Shape], effort: f64) -> Vec<Choice> {
        let (handed_on, steps) = ((HANDED_ON * effort.sqrt()).ceil() as usize, (FROM_NEIGHBOUR * effort) as usize);
        let mut searches: Vec<Search> =
            line.iter().map(|&shape| Search::new(self.estimator, shape, self.blend, self.seed)).collect();
        let last = line.len() - 1;
        for (search, &shape) in searches.iter_mut().zip(line) {
            search.consider(self.estimator.precedents(shape));
        }
        let settled = Vec::from_iter(searches.iter().map(|search| !search.leaders(1).is_empty()));
        // The ends of a line differ most, so both get a search from nothing.
        let upwards = (0..=last).map(|index| (index, index.checked_sub(1)));
        for (index, neighbour) in upwards.chain((0..last).rev().map(|index| (index, Some(index + 1)))) {
            if settled[index] {
                continue;
            }
            if let Some(neighbour) = neighbour {
                let leaders = searches[neighbour].leaders(handed_on);
                inherit(&mut searches[index], &leaders, line[neighbour].k);
            }
            if neighbour.is_none() || index == last || searches[index].leaders(1).is_empty() {
                searches[index].explore((FROM_NOTHING * effort) as usize);
            } else {
                searches[index].improve(steps);
            }
        }
        let choice = |(&shape, search): (&Shape, Search)| Choice {
            shape,
            configs: search.leaders(self.top).iter().map(|leader| leader.config).collect(),
        };
        line.iter().zip(searches).map(choice).collect()
    }
}

/// Tries a neighbour's leaders with their slabs as they are, and with as many slabs as they had.
fn inherit(search: &mut Search, leaders: &[Candidate], their_k: u32) {
    let (space, scope) = (search.space, search.scope);
    let variants = |&Candidate { config, .. }: &Candidate| {
        let slabs = their_k.div_ceil(config.w.max(1));
        [config, Config { w: space.shape.k.div_ceil(slabs), ..config }]
    };
    search.consider(leaders.iter().flat_map(variants).filter_map(|config| scope.repair(&space, config)));
}
