//! How well devices that the model never saw are predicted, beside two simple rules.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use kernelseer_core::stats::{geometric_mean, mean, quantile};
use rayon::prelude::*;
use serde::Serialize;

use crate::known::{Known, Timings};
use crate::model::kinship::Tie;
use crate::model::predictor::assumed_limits;
use crate::model::ranking::{Ranker, Target};
use crate::model::weights::{Weights, coordinate};
use crate::{Corpus, Device, Family, Limits, Row, Slot, Version};

/// The weights are fitted this many times, each time without a share of the architectures.
const FOLDS: usize = 6;

/// What is hidden along with a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    /// Only devices that have copies of its rows.
    Device,
    /// Its whole architecture. For a device without one, all such devices of its vendor and type.
    Architecture,
}

/// One way to choose rows, scored.
#[derive(Debug, Serialize)]
pub struct Score {
    /// `fallback`, `commonest`, `model` or `tuned`.
    pub method: &'static str,
    /// The tables for which it gave a row.
    pub rows: usize,
    /// Rows that break a rule of their family.
    pub illegal: usize,
    /// Legal rows that ask more of the device than any of its own rows does.
    pub unproven: usize,
    /// The share of rows that equal the tuned one.
    pub exact: Option<f64>,
    /// The mean number of doublings between a value and the tuned one.
    pub distance: Option<f64>,
    /// The tables in which the device has full timings.
    pub timed: usize,
    /// Those among them where it never measured the row chosen.
    pub unmeasured: usize,
    /// The geometric mean share of the best measured speed, an unmeasured row counting as the median one.
    pub speed: Option<f64>,
    /// The same, an unmeasured row counting as the slowest one.
    pub speed_at_worst: Option<f64>,
}

/// The scores with one kind of hiding.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// What was hidden.
    pub left_out: LeftOut,
    /// The devices scored.
    pub devices: usize,
    /// One for each method.
    pub scores: Vec<Score>,
    /// The speed of each method for each family that has timings.
    pub speed_by_family: BTreeMap<Family, BTreeMap<&'static str, f64>>,
}

const METHODS: [&str; 4] = ["fallback", "commonest", "model", "tuned"];

/// One method's row for one table of one device.
struct Case {
    method: &'static str,
    family: Family,
    illegal: bool,
    unproven: bool,
    /// Only without measuring: a replay exists for too few devices to compare.
    distance: Option<f64>,
    /// Whether it was measured, and its share of the best speed counted in the two ways.
    speed: Option<(bool, f64, f64)>,
}

fn speed(timings: &Timings, row: &Row) -> Option<(bool, f64, f64)> {
    let shares = Vec::from_iter(timings.trials.iter().map(|(_, time)| timings.best().1 / time));
    Some(match timings.trials.iter().position(|(timed, _)| timed == row) {
        Some(index) => (true, shares[index], shares[index]),
        None => (false, quantile(&shares, 0.5)?, quantile(&shares, 0.0)?),
    })
}

/// The commonest row among the nearest relatives that have one: by architecture, vendor, type or none.
/// A tie goes to the first in the tables.
fn commonest<'a>(slot: Slot, device: &Device, others: &[&'a Known]) -> Option<&'a Row> {
    let nearness = |other: &Device| {
        let block = other.shares_block(device);
        (other.kind == device.kind, block, block && other.architecture == device.architecture)
    };
    let rows = Vec::from_iter(others.iter().filter_map(|one| Some((nearness(&one.device), one.rows.get(&slot)?))));
    let nearest = rows.iter().map(|(nearness, _)| *nearness).max()?;
    let rows = Vec::from_iter(rows.into_iter().filter(|(nearness, _)| *nearness == nearest).map(|(_, row)| row));
    rows.iter().copied().min_by_key(|row| Reverse(rows.iter().filter(|other| other == &row).count()))
}

/// What to evaluate.
pub struct Trial<'a> {
    /// The tables and timings.
    pub corpus: &'a Corpus,
    /// The tables to score, in order.
    pub slots: &'a [Slot],
    /// The measurements that a replay may take for each.
    pub budget: usize,
    /// For fitting the weights.
    pub seed: u64,
}

impl Trial<'_> {
    fn cases(&self, truth: &Known, hidden: &[&Device], others: &[&Known], weights: &Weights) -> Result<Vec<Case>> {
        let own = &Known::nothing(&truth.device);
        let (ties, proven) = (Tie::all(own, others), truth.proven_limits());
        let blind = Target { own, limits: assumed_limits(own, others), version: Version::NEWEST, recorded: None };
        let slots = Vec::from_iter(self.slots.iter().copied().filter(|slot| truth.rows.contains_key(slot)));
        let mut cases = Vec::new();
        for slots in slots.chunk_by(|a, b| a.family == b.family) {
            let family = slots[0].family;
            let ranker = Ranker::new(family, blind, weights, others, &ties);
            for &slot in slots {
                // The times of gemm_routine are penalties, not speeds.
                let timings = truth.timings.get(&slot).filter(|one| one.tuned && family != Family::GemmRoutine);
                let mut tuned = None;
                if let Some(timings) = timings {
                    // Whoever measures can also ask the device for its limits.
                    let ranking = Ranker::new(family, Target { limits: proven, ..blind }, weights, others, &ties)
                        .rank(slot.precision);
                    tuned = crate::tune::replay_unattended(&ranking, timings, self.budget)?;
                }
                let fallback = self.corpus.table(slot).and_then(|table| table.lookup(&truth.device, hidden));
                let ranking = ranker.rank(slot.precision);
                let rows = [
                    fallback.map(|(row, _)| row),
                    commonest(slot, &truth.device, others),
                    ranking.rows.first(),
                    tuned.as_ref(),
                ];
                for (method, row) in METHODS.into_iter().zip(rows) {
                    let Some(row) = row else { continue };
                    let legal = Limits::NONE.objection(slot, row).is_none();
                    let beyond = |limits: Limits| limits.objection(slot, row).is_some();
                    let steps = row
                        .iter()
                        .zip(&truth.rows[&slot])
                        .map(|(&a, &b)| f64::from((coordinate(a) - coordinate(b)).abs()));
                    cases.push(Case {
                        method,
                        family,
                        illegal: !legal,
                        unproven: legal && beyond(proven),
                        distance: mean(&Vec::from_iter(steps)).filter(|_| method != "tuned"),
                        speed: timings.and_then(|timings| speed(timings, row)),
                    });
                }
            }
        }
        Ok(cases)
    }

    /// Leaves out each device that `scored` picks, in both ways. Its rows and timings reach neither
    /// the candidates, nor the votes, nor the fit of the weights.
    pub fn run(&self, scored: impl Fn(&Device) -> bool) -> Result<[Evaluation; 2]> {
        let known = Known::all(self.corpus);
        let is_scored = |one: &&Known| scored(&one.device) && self.slots.iter().any(|slot| one.rows.contains_key(slot));
        let targets = Vec::from_iter(known.iter().filter(is_scored));
        ensure!(!targets.is_empty(), "no device to score has a tuned row in these families and precisions");
        ensure!(known.len() > 1, "leaving a device out needs the rows of at least one other");
        let same_architecture =
            |a: &Known, b: &Known| a.device.shares_block(&b.device) && a.device.architecture == b.device.architecture;
        let hides = |left_out, one: &Known, other: &Known| {
            std::ptr::eq(one, other)
                || one.copy_of(other).is_some()
                || (left_out == LeftOut::Architecture && same_architecture(one, other))
        };
        let groups = Vec::from_iter(known.chunk_by(same_architecture));
        let fold_of =
            |one: &Known| groups.iter().position(|group| same_architecture(&group[0], one)).unwrap_or(0) % FOLDS;
        let fit = |fold: usize| {
            let held = Vec::from_iter(known.iter().filter(|one| fold_of(one) == fold));
            let rest = known.iter().filter(|other| !held.iter().any(|one| hides(LeftOut::Device, one, other)));
            targets.iter().any(|one| fold_of(one) == fold).then(|| Weights::fit(&Vec::from_iter(rest), self.seed))
        };
        let weights: Vec<Option<Weights>> = (0..FOLDS).into_par_iter().map(fit).collect();
        let evaluate = |left_out: LeftOut| -> Result<Evaluation> {
            let cases = targets.par_iter().map(|&one| {
                let (hidden, others): (Vec<&Known>, Vec<&Known>) =
                    known.iter().partition(|other| hides(left_out, one, other));
                let weights = weights[fold_of(one)].as_ref().expect("each target's fold is fitted");
                self.cases(one, &Vec::from_iter(hidden.iter().map(|one| &one.device)), &others, weights)
            });
            let cases = Vec::from_iter(cases.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            Ok(summarise(left_out, targets.len(), &cases))
        };
        Ok([evaluate(LeftOut::Device)?, evaluate(LeftOut::Architecture)?])
    }
}

fn summarise(left_out: LeftOut, devices: usize, cases: &[Case]) -> Evaluation {
    let mut speed_by_family: BTreeMap<Family, BTreeMap<_, _>> = BTreeMap::new();
    let score = |method: &'static str| {
        let cases = Vec::from_iter(cases.iter().filter(|case| case.method == method));
        for family in Family::all() {
            let speeds = cases.iter().filter(|case| case.family == family).filter_map(|case| Some(case.speed?.1));
            if let Some(speed) = geometric_mean(&Vec::from_iter(speeds)) {
                speed_by_family.entry(family).or_default().insert(method, speed);
            }
        }
        let distances = Vec::from_iter(cases.iter().filter_map(|case| case.distance));
        let speeds = Vec::from_iter(cases.iter().filter_map(|case| case.speed));
        Score {
            method,
            rows: cases.len(),
            illegal: cases.iter().filter(|case| case.illegal).count(),
            unproven: cases.iter().filter(|case| case.unproven).count(),
            exact: mean(&Vec::from_iter(distances.iter().map(|&distance| f64::from(distance == 0.0)))),
            distance: mean(&distances),
            timed: speeds.len(),
            unmeasured: speeds.iter().filter(|speed| !speed.0).count(),
            speed: geometric_mean(&Vec::from_iter(speeds.iter().map(|speed| speed.1))),
            speed_at_worst: geometric_mean(&Vec::from_iter(speeds.iter().map(|speed| speed.2))),
        }
    };
    let scores = METHODS.map(score).into();
    Evaluation { left_out, devices, scores, speed_by_family }
}
