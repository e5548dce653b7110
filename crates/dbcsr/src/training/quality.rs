//! How well each member does on the shapes that it held out.

use std::collections::{BTreeMap, BTreeSet};

use kernelseer_core::stats::{geometric_mean, mean, quantile, spearman};

use super::folds::Fold;
use super::settings::Training;
use super::winner::Winner;
use crate::kernel::{Config, Limits, Observation, Shape, Workload};
use crate::model::about::Quality;
use crate::model::inputs::KernelBatch;
use crate::model::member::Member;

/// With fewer configurations, a shape's ranking says little.
pub(crate) const LEAST_RANKED: usize = 4;

/// The values behind each figure of a [`Quality`].
#[derive(Default)]
struct Tally {
    shapes: usize,
    first_choices: Vec<f64>,
    random_choices: Vec<f64>,
    rank_correlations: Vec<f64>,
    time_errors: Vec<f64>,
    winners_above: Vec<f64>,
}

impl Tally {
    /// Adds the measurements of one shape on one device.
    fn add_measured(&mut self, member: &Member, rows: &[&Observation]) {
        let Observation { shape, setup, outcome, .. } = rows[0];
        let workload = outcome.timings[0].workload;
        let (configs, measured): (Vec<Config>, Vec<f64>) =
            rows.iter().filter_map(|row| Some((row.config, f64::from(row.outcome.us(workload)?)))).unzip();
        let estimated = estimate_us(member, *shape, &configs, &setup.device.limits, workload);
        for (&estimated, &measured) in estimated.iter().zip(&measured) {
            self.add_time(estimated, measured);
        }
        if configs.len() < LEAST_RANKED {
            return;
        }
        let best = measured.iter().copied().fold(f64::INFINITY, f64::min);
        if let Some((_, chosen)) = estimated.iter().zip(&measured).min_by(|(a, _), (b, _)| a.total_cmp(b)) {
            self.first_choices.push(best / chosen);
        }
        if let Some(typical) = geometric_mean(&measured) {
            self.random_choices.push(best / typical);
        }
        if let Some(correlation) = spearman(&estimated, &measured) {
            self.rank_correlations.push(correlation);
        }
    }

    fn add_winners_rank(&mut self, member: &Member, winner: &Winner) {
        if let Some(fraction) = winner.fraction_outranked(|configs| estimate_tuning_us(member, winner, configs)) {
            self.winners_above.push(fraction);
        }
    }

    fn add_time(&mut self, estimated_us: f64, measured_us: f64) {
        self.time_errors.push((estimated_us / measured_us - 1.0).abs());
    }

    fn quality(&self) -> Quality {
        Quality {
            shapes: self.shapes,
            first_choice: geometric_mean(&self.first_choices).map(rounded),
            random_choice: geometric_mean(&self.random_choices).map(rounded),
            rank_correlation: quantile(&self.rank_correlations, 0.5).map(rounded),
            time_error: quantile(&self.time_errors, 0.5).map(rounded),
            winner_above: mean(&self.winners_above).map(rounded),
        }
    }
}

/// To four decimals, so that a figure is the same after it was written as text and read again.
fn rounded(figure: f64) -> f64 {
    (figure * 1e4).round() / 1e4
}

fn estimate_us(member: &Member, shape: Shape, configs: &[Config], device: &Limits, workload: Workload) -> Vec<f64> {
    let log_us = member.log_us(&KernelBatch::of_shape(shape, configs, device), &[workload]);
    log_us.into_iter().map(|log_us| f64::from(log_us).exp()).collect()
}

fn estimate_tuning_us(member: &Member, winner: &Winner, configs: &[Config]) -> Vec<f64> {
    estimate_us(member, winner.shape, configs, &winner.device.limits, Workload::TUNING)
}

/// The rows of these shapes, by shape and the name of the device.
fn by_shape_and_device<'a>(
    rows: &[&'a Observation],
    shapes: &BTreeSet<Shape>,
) -> BTreeMap<(Shape, &'a str), Vec<&'a Observation>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &row in rows.iter().filter(|row| shapes.contains(&row.shape)) {
        groups.entry((row.shape, row.setup.device.name.as_str())).or_default().push(row);
    }
    groups
}

pub(super) fn measure(
    training: &Training,
    members: &[Member; 2],
    folds: &[Fold; 2],
    timed: &[&Observation],
) -> Quality {
    // What a prior learnt on this very device and kernel set is not held out.
    let prior = training.prior_of_same_setup();
    let is_unseen = |shape: &Shape| prior.is_none_or(|prior| !prior.has_seen(*shape));
    let mut tally = Tally::default();
    for (member, fold) in members.iter().zip(folds) {
        let unseen: BTreeSet<Shape> = fold.held_out.iter().copied().filter(is_unseen).collect();
        tally.shapes += unseen.len();
        for rows in by_shape_and_device(timed, &unseen).values() {
            tally.add_measured(member, rows);
        }
        for winner in training.winners.iter().filter(|winner| unseen.contains(&winner.shape)) {
            tally.add_winners_rank(member, winner);
            if timed.is_empty() {
                tally.add_time(estimate_tuning_us(member, winner, &[winner.config])[0], winner.us());
            }
        }
    }
    tally.quality()
}
