//! The end of a polish: whether a shape's best configuration beats the incumbent by more than the noise (a z-test).

use std::collections::HashMap;

use super::history::History;
use crate::kernel::{Blend, Config, Limits, Observation, Shape, Space, Status, generic_kernel, is_legal};

/// The scatter of a log time that was taken once.
const SINGLE_NOISE: f32 = 0.012;
/// The least that a final's log time is trusted to have, since a few rounds can agree by chance.
const MIN_FINAL_NOISE: f32 = 0.003;
/// A gain has to exceed this many standard errors, which chance does about once in forty times.
const SIGNIFICANCE: f32 = 2.0;

/// What to use for one shape.
#[derive(Clone, Debug)]
pub struct Verdict<'a> {
    /// The measurement of the configuration to use.
    pub chosen: &'a Observation,
    /// Whether that is the incumbent, since nothing beat it by more than the noise.
    pub kept: bool,
    /// How many times as fast it is as the present entry, or else as the generic kernel.
    pub gain: Option<f64>,
}

/// A row that ran.
#[derive(Clone, Copy)]
struct Contender<'a> {
    row: &'a Observation,
    cost: f32,
    noise: f32,
}

/// The rows that decide: those of the shape's final, or else its single timings.
fn contenders<'a>(history: &'a History, shape: Shape, blend: &Blend) -> Vec<Contender<'a>> {
    let finalists = history.last_final(shape);
    let has_final = !finalists.is_empty();
    let rows = if has_final { finalists } else { history.of(shape).collect() };
    let has_failed = |config| history.of(shape).any(|row| row.config == config && row.outcome.status != Status::Ok);
    let contender = |row: &'a Observation| {
        let noise = if has_final { row.outcome.noise.max(MIN_FINAL_NOISE) } else { SINGLE_NOISE };
        Some(Contender { row, cost: row.outcome.cost(blend)?, noise })
    };
    rows.into_iter().filter(|row| !has_failed(row.config)).filter_map(contender).collect()
}

/// What DBCSR runs now, and what a new entry has to beat: a shape's present entry, or else the generic kernel.
#[derive(Clone, Debug)]
pub struct Incumbents {
    pub(super) device: Limits,
    present: HashMap<Shape, Config>,
}

impl Incumbents {
    /// Of these entries, those that are legal on the device.
    pub fn new(device: Limits, mut present: HashMap<Shape, Config>) -> Self {
        present.retain(|shape, config| is_legal(*shape, config, &device));
        Self { device, present }
    }

    pub(super) fn present(&self, shape: Shape) -> Option<Config> {
        self.present.get(&shape).copied()
    }

    pub(super) fn of(&self, shape: Shape) -> Option<Config> {
        self.present(shape).or(generic_kernel(shape))
    }

    /// Whether it compiles to the same code as the shape's incumbent.
    pub(super) fn contains(&self, shape: Shape, config: Config) -> bool {
        let space = Space { shape, device: &self.device };
        self.of(shape).is_some_and(|incumbent| space.canonical(incumbent) == space.canonical(config))
    }

    /// What to use for a shape. `None` if nothing ran, or if it has a present entry that was not compared.
    pub fn verdict<'a>(&self, history: &'a History, shape: Shape, blend: &Blend) -> Option<Verdict<'a>> {
        let contenders = contenders(history, shape, blend);
        let best = contenders.iter().min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        let gain_over = |cost: f32| f64::from(cost - best.cost).exp();

        if let Some(incumbent) = contenders.iter().find(|contender| self.contains(shape, contender.row.config)) {
            let is_beaten = incumbent.cost - best.cost > SIGNIFICANCE * incumbent.noise.hypot(best.noise);
            return Some(if is_beaten {
                Verdict { chosen: best.row, kept: false, gain: Some(gain_over(incumbent.cost)) }
            } else {
                Verdict { chosen: incumbent.row, kept: true, gain: Some(1.0) }
            });
        }
        let was_tried = history.of(shape).any(|row| self.contains(shape, row.config));
        if self.present(shape).is_some() && !was_tried {
            return None;
        }
        let generic = history.of(shape).find(|row| Some(row.config) == generic_kernel(shape));
        let generic_cost = generic.and_then(|row| row.outcome.cost(blend));
        Some(Verdict { chosen: best.row, kept: false, gain: generic_cost.map(gain_over) })
    }
}
