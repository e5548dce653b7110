//! How well each member does on the shapes that it left out.

use std::collections::{BTreeMap, BTreeSet};

use kernelseer_core::stats::{geometric_mean, mean, quantile, spearman};
use serde::{Deserialize, Serialize};

use crate::kernel::features::Kernel;
use crate::kernel::{Config, Limits, Observation, Shape, Workload};
use crate::model::Winner;
use crate::model::member::Member;

/// With fewer measured configurations, a shape's ranking says little.
const LEAST_RANKED: usize = 4;

/// Held-out figures, on the tuning workload where it was timed. Each is `None` without data for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Shapes that were left out.
    pub shapes: usize,
    /// The speed of the first choice among a shape's measured configurations, over that of the
    /// best of them: the geometric mean over shapes.
    pub first_choice: Option<f64>,
    /// The same for a choice at random.
    pub random_choice: Option<f64>,
    /// The median over shapes of Spearman's correlation between estimated and measured times.
    pub rank_correlation: Option<f64>,
    /// The median relative error of an estimated time.
    pub time_error: Option<f64>,
    /// The mean share of the autotuner's candidates that a table's entry is ranked above.
    pub winner_above: Option<f64>,
}

impl Quality {
    pub(in crate::model) fn measure(
        members: &[Member; 2],
        left_out: &[BTreeSet<Shape>; 2],
        timed: &[&Observation],
        winners: &[Winner],
    ) -> Self {
        let [mut first, mut random, mut ranks, mut errors, mut above] = [const { Vec::new() }; 5];
        for (member, left_out) in members.iter().zip(left_out) {
            let estimate = |shape: Shape, device: &Limits, configs: &[Config], workload: Workload| -> Vec<f64> {
                let kernels: Vec<Kernel> = configs.iter().map(|&config| Kernel { shape, config, device }).collect();
                let features: Vec<_> = kernels.iter().map(Kernel::features).collect();
                member.log_us(&kernels, &features, &[workload]).into_iter().map(|log| f64::from(log).exp()).collect()
            };
            let mut by_shape: BTreeMap<(Shape, &str), Vec<&Observation>> = BTreeMap::new();
            for row in timed.iter().filter(|row| left_out.contains(&row.shape)) {
                by_shape.entry((row.shape, &row.setup.device.name)).or_default().push(row);
            }
            for ((shape, _), rows) in by_shape {
                let workload = rows[0].outcome.timings[0].workload;
                let pairs = rows.iter().filter_map(|row| Some((row.config, f64::from(row.outcome.us(workload)?))));
                let (configs, measured): (Vec<Config>, Vec<f64>) = pairs.unzip();
                let estimated = estimate(shape, &rows[0].setup.device.limits, &configs, workload);
                errors.extend(
                    estimated.iter().zip(&measured).map(|(estimated, measured)| (estimated / measured - 1.0).abs()),
                );
                if configs.len() >= LEAST_RANKED {
                    let best = measured.iter().copied().fold(f64::INFINITY, f64::min);
                    let chosen = estimated.iter().zip(&measured).min_by(|a, b| a.0.total_cmp(b.0));
                    first.extend(chosen.map(|(_, measured)| best / measured));
                    random.extend(geometric_mean(&measured).map(|usual| best / usual));
                    ranks.extend(spearman(&estimated, &measured));
                }
            }
            for winner in winners.iter().filter(|winner| left_out.contains(&winner.shape)) {
                let times =
                    |configs: &[Config]| estimate(winner.shape, &winner.device.limits, configs, Workload::TUNING);
                above.extend(winner.standing(times));
                if timed.is_empty() {
                    errors.push((times(&[winner.config])[0] / winner.us() - 1.0).abs());
                }
            }
        }
        // Rounded, so that the figures are the same after they were written as text and read again.
        let rounded = |figure: Option<f64>| figure.map(|figure| (figure * 1e4).round() / 1e4);
        Self {
            shapes: left_out[0].len() + left_out[1].len(),
            first_choice: rounded(geometric_mean(&first)),
            random_choice: rounded(geometric_mean(&random)),
            rank_correlation: rounded(quantile(&ranks, 0.5)),
            time_error: rounded(quantile(&errors, 0.5)),
            winner_above: rounded(mean(&above)),
        }
    }
}
