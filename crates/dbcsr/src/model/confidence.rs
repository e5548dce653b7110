//! How far to trust an estimate, and where measuring would help most.

use rayon::prelude::*;
use serde::Serialize;

use super::Estimator;
use super::estimator::kernels;
use crate::kernel::{Config, MAX_DIMENSION, Scope, Shape, Workload, roofline_us};
use crate::search::Choice;

/// A shape is familiar if one in the data is this near in each dimension, or 1 away.
const NEAR: f32 = 0.2;
/// An unfamiliar shape's interval is this many times as wide.
const UNFAMILIAR: f32 = 2.0;
/// What each unit of [`crate::kernel::Limits::distance`] adds to the half-width of a log time.
const TRANSFER: f32 = 0.2;
/// What is added for a workload or a kind of configuration that was never timed on the device.
const UNTIMED: f32 = 0.2;
/// The longest mean run that `tune` draws.
const LONGEST_MEAN_RUN: f32 = 32.5;
/// Measuring a shape settles others up to about this far away, in log dimensions.
const REACH: f32 = 0.4;

/// In what way an estimate lies outside the model's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outside {
    /// The model has no data of this GPU.
    Device,
    /// It has none of a shape like this.
    Shape,
    /// It has none of a workload like this.
    Workload,
    /// It knows only the autotuner's candidates on this GPU, and this is none.
    Configuration,
}

impl Outside {
    /// As files spell it.
    pub fn name(self) -> &'static str {
        ["device", "shape", "workload", "configuration"][self as usize]
    }

    /// What the mark says of an estimate.
    pub fn meaning(self) -> &'static str {
        [
            "carried over from another GPU",
            "no shape like it is in the model's data",
            "the model's data have no such workload",
            "DBCSR's autotuner never tries this configuration, so only the prior speaks for it",
        ][self as usize]
    }
}

/// An estimated speed in GFLOP/s.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Speed {
    /// The estimate.
    pub gflops: f64,
    /// Meant to hold nine measurements in ten.
    pub interval: [f64; 2],
    /// Empty if the estimate lies within the model's data.
    pub outside: Vec<Outside>,
}

impl Speed {
    /// Whether the interval holds this speed.
    pub fn covers(&self, gflops: f64) -> bool {
        (self.interval[0]..=self.interval[1]).contains(&gflops)
    }

    /// The marks, joined by `+`.
    pub fn marks(&self) -> String {
        Vec::from_iter(self.outside.iter().map(|mark| mark.name())).join("+")
    }
}

/// Gives estimates their intervals and marks.
pub struct Confidence<'a> {
    /// The model and the device.
    pub estimator: Estimator<'a>,
    /// For each m and n, a bit for each k that is in the data of the model's own devices.
    known: Vec<u128>,
}

fn place(m: u32, n: u32) -> usize {
    ((m - 1) * MAX_DIMENSION + n - 1) as usize
}

impl<'a> Confidence<'a> {
    /// Prepares for any number of shapes.
    pub fn new(estimator: Estimator<'a>) -> Self {
        let (learnt, mut known) = (&estimator.model.learnt, vec![0; MAX_DIMENSION.pow(2) as usize]);
        for &Shape { m, n, k } in learnt.shapes.difference(&learnt.foreign_shapes) {
            known[place(m, n)] |= 1 << k;
        }
        Self { estimator, known }
    }

    fn is_familiar(&self, Shape { m, n, k }: Shape) -> bool {
        let around = |size: u32| {
            let reach = ((NEAR * size as f32) as u32).max(1);
            (size - reach).max(1)..=(size + reach).min(MAX_DIMENSION)
        };
        let near: u128 = around(k).map(|k| 1 << k).sum();
        around(m).any(|m| around(n).any(|n| self.known[place(m, n)] & near != 0))
    }

    fn knows(&self, workload: Workload) -> bool {
        let model = self.estimator.model;
        match model.only_workload() {
            Some(only) => workload == only,
            None if !model.about.measured_freely => workload == Workload::TUNING,
            None => {
                Workload::KNOWN_STACK_SIZES.contains(&workload.stack_size) && workload.mean_run() <= LONGEST_MEAN_RUN
            }
        }
    }

    /// The speeds of configurations that can launch.
    pub fn speeds(&self, shape: Shape, configs: &[Config], workload: Workload) -> Vec<Speed> {
        let (Estimator { model, device }, seen) = (self.estimator, self.estimator.seen());
        let (kernels, features) = kernels(&seen, shape, configs);
        let (items, cases) = model.learnt.members[0].inputs(&kernels, &features, &[workload]);
        let (times, roof) = (self.estimator.us(shape, configs, workload), roofline_us(shape, workload, device));
        let shares = Vec::from_iter(times.iter().map(|us| (roof / *us as f32).ln()));
        let source = self.estimator.nearest_source();
        let distance = source.distance(device) as f32;
        // Estimates follow the peak rates from one device to another, and a kernel may not follow them at all.
        let rescaled = (roof / roofline_us(shape, workload, source)).ln();
        let (familiar, space) = (self.is_familiar(shape), self.estimator.space(shape));

        let on_trust = model.about.scope == Scope::Legal && !model.about.measured_freely;
        let speed = |((config, us), mut width): ((&Config, f64), f32)| {
            width *= if familiar { 1.0 } else { UNFAMILIAR };
            let doubts = [
                (Outside::Device, distance > 0.0, (TRANSFER * distance).hypot(rescaled)),
                (Outside::Shape, !familiar, 0.0),
                (Outside::Workload, !self.knows(workload), UNTIMED),
                (Outside::Configuration, on_trust && !space.autotuner_tries(config), UNTIMED),
            ];
            let doubts = doubts.into_iter().filter(|(_, applies, _)| *applies);
            let factor = f64::from(doubts.clone().fold(width, |width, (.., added)| width.hypot(added))).exp();
            let gflops = shape.gflops(workload.stack_size, us);
            Speed {
                gflops,
                interval: [gflops / factor, gflops * factor],
                outside: doubts.map(|doubt| doubt.0).collect(),
            }
        };
        configs.iter().zip(times).zip(model.learnt.errors.half_widths(&items, &cases, &shares)).map(speed).collect()
    }

    /// The speed of each shape's first choice, worked out on all cores.
    pub fn of_choices(&self, choices: &[Choice], workload: Workload) -> Vec<Speed> {
        choices.par_iter().flat_map_iter(|choice| self.speeds(choice.shape, &choice.configs[..1], workload)).collect()
    }

    /// The places of the `count` choices whose measurement would help most, the most helpful first.
    ///
    /// A choice is in doubt as far as its interval is wide and the two members disagree about it.
    /// Measuring a shape settles its neighbours too, so those count less after each pick.
    pub fn most_in_doubt(&self, choices: &[Choice], workload: Workload, count: usize) -> Vec<usize> {
        let blend = crate::kernel::Blend::only(workload);
        let doubt = |(choice, speed): (&Choice, Speed)| {
            let spread = self.estimator.estimates(choice.shape, &choice.configs[..1], &blend)[0].spread;
            ((speed.interval[1] / speed.gflops).ln() as f32).hypot(2.0 * spread)
        };
        let mut doubts: Vec<f32> = choices.par_iter().zip(self.of_choices(choices, workload)).map(doubt).collect();
        let logs = |choice: &Choice| [choice.shape.m, choice.shape.n, choice.shape.k].map(|size| (size as f32).ln());
        let (points, mut picks) = (Vec::from_iter(choices.iter().map(logs)), Vec::new());
        for _ in 0..count.min(choices.len()) {
            let pick = (0..doubts.len()).max_by(|&a, &b| doubts[a].total_cmp(&doubts[b])).unwrap_or(0);
            for (doubt, point) in doubts.iter_mut().zip(&points) {
                let squared: f32 = point.iter().zip(points[pick]).map(|(a, b)| ((a - b) / REACH).powi(2)).sum();
                *doubt *= 1.0 - (-squared).exp();
            }
            doubts[pick] = f32::NEG_INFINITY;
            picks.push(pick);
        }
        picks
    }
}
