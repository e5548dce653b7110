//! What a change of kernels gains: for one shape, and for a run in which shapes count by their flops.
//!
//! `coverage`, `predict` and `diff` all take a run's gain from [`RunChange`]. It is over all of the log's shapes that
//! have a GPU kernel before and after, whichever of them a command was asked to change. It is kernel time, and never
//! the run's wall time.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use kernelseer_core::table::percent;
use serde::{Deserialize, Serialize};

use crate::formats::{Log, Table, Usage};
use crate::kernel::{Blend, Config, Shape, Workload, generic_kernel, obstacle};
use crate::model::Estimator;

/// What every estimated gain of a run is over.
pub const BASELINE: &str = "the present entry, or else the generic kernel";
/// A smaller loss than this is within the model's error, and the scatter of a measurement.
pub const SLOWER_BELOW: f64 = 0.98;

/// The time of one operation, in a kernel that takes `us` microseconds for a stack of this workload.
pub fn seconds_per_flop(shape: Shape, workload: Workload, us: f64) -> f64 {
    1e-9 / shape.gflops(workload.stack_size, us)
}

/// The time of one operation as the model expects it: the weighted geometric mean over a blend's workloads.
/// `None` if the kernel cannot launch.
fn estimated_seconds_per_flop(estimator: Estimator, shape: Shape, config: Config, blend: &Blend) -> Option<f64> {
    if obstacle(shape, &config, estimator.device).is_some() {
        return None;
    }
    let mut mean = 1.0;
    for &(workload, weight) in blend.parts() {
        let us = estimator.us(shape, &[config], workload)[0];
        mean *= seconds_per_flop(shape, workload, us).powf(weight.into());
    }
    Some(mean)
}

/// One shape's kernel before and after a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KernelChange {
    /// The shape.
    pub shape: Shape,
    /// The old kernel's seconds per flop.
    pub before: f64,
    /// The new kernel's.
    pub after: f64,
}

impl KernelChange {
    /// As the model expects it; `None` if either kernel cannot launch.
    pub fn estimated(estimator: Estimator, shape: Shape, before: Config, after: Config, blend: &Blend) -> Option<Self> {
        Some(Self {
            shape,
            before: estimated_seconds_per_flop(estimator, shape, before, blend)?,
            after: estimated_seconds_per_flop(estimator, shape, after, blend)?,
        })
    }

    /// How many times as fast the new kernel is.
    pub fn gain(&self) -> f64 {
        self.before / self.after
    }
}

/// The gain for a run, in which shapes count by their flops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WeightedGain {
    /// The weighted geometric mean of the gains.
    pub geometric_mean: f64,
    /// The run's old kernel time over its new one. Slow shapes count for more here than their flops.
    pub kernel_time_ratio: f64,
    /// The fraction of the run's flops whose shapes were compared.
    #[serde(rename = "flops_share")]
    pub flops_fraction: f64,
    /// Of an estimate, the part that is known even without the old table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_generic: Option<GainOverGeneric>,
}

/// The gain for those of a run's shapes that had no entry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GainOverGeneric {
    /// The generic kernel's time over the new kernels'.
    pub kernel_time_ratio: f64,
    /// The fraction of the run's flops that those shapes have.
    #[serde(rename = "flops_share")]
    pub flops_fraction: f64,
}

impl WeightedGain {
    /// Sums up the changes of those shapes that have `flops`; `None` if there is none.
    pub fn over(changes: impl IntoIterator<Item = KernelChange>, flops: &HashMap<Shape, f64>) -> Option<Self> {
        // Whole numbers add up alike in any order of the map.
        let all_flops = flops.values().map(|flops| *flops as u128).fold(0, u128::saturating_add);
        Self::among(changes, flops, all_flops)
    }

    /// The same for a run that has `all_flops`.
    fn among(
        changes: impl IntoIterator<Item = KernelChange>,
        flops: &HashMap<Shape, f64>,
        all_flops: u128,
    ) -> Option<Self> {
        let mut compared_flops = 0.0;
        let mut weighted_log_gain = 0.0;
        let mut seconds_before = 0.0;
        let mut seconds_after = 0.0;
        for change in changes {
            let Some(&weight) = flops.get(&change.shape) else { continue };
            compared_flops += weight;
            weighted_log_gain += weight * change.gain().ln();
            seconds_before += weight * change.before;
            seconds_after += weight * change.after;
        }
        if compared_flops == 0.0 {
            return None;
        }
        Some(Self {
            geometric_mean: (weighted_log_gain / compared_flops).exp(),
            kernel_time_ratio: seconds_before / seconds_after,
            flops_fraction: (compared_flops / all_flops as f64).min(1.0),
            over_generic: None,
        })
    }
}

impl fmt::Display for WeightedGain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { geometric_mean, kernel_time_ratio, flops_fraction, over_generic } = *self;
        write!(f, "{geometric_mean:.3}x weighted by flops, {kernel_time_ratio:.3}x in kernel time ")?;
        write!(f, "({} of the flops compared)", percent(flops_fraction))?;
        match over_generic {
            Some(part) if part.flops_fraction == flops_fraction => write!(f, ", all over the generic kernel"),
            Some(GainOverGeneric { kernel_time_ratio, flops_fraction }) => {
                write!(f, "; {kernel_time_ratio:.3}x over the generic kernel, on {}", percent(flops_fraction))
            }
            None => Ok(()),
        }
    }
}

/// The GPU kernels of a log's shapes. A shape that runs on the CPU, or with an unknown entry, has none.
#[derive(Debug, Default)]
pub struct Kernels {
    entries: BTreeMap<Shape, Config>,
    generic: BTreeMap<Shape, Config>,
}

impl Kernels {
    /// What DBCSR would run with a table.
    pub fn in_table(log: &Log, table: &Table) -> Self {
        Self::new(log, table, |_, is_in_table| is_in_table)
    }

    /// What the run had, as far as its entries are in this table. A shape that the generic kernel fits counts as that
    /// even if it ran on the CPU, as it did before DBCSR 2.7.
    pub fn as_logged(log: &Log, table: &Table) -> Self {
        Self::new(log, table, |usage, _| usage.had_entry())
    }

    fn new(log: &Log, table: &Table, has_entry: impl Fn(&Usage, bool) -> bool) -> Self {
        let entries = table.by_shape();
        let mut kernels = Self::default();
        for (shape, usage) in log.served_shapes() {
            let entry = entries.get(&shape);
            if has_entry(usage, entry.is_some()) {
                kernels.entries.extend(entry.map(|entry| (shape, entry.config)));
            } else {
                kernels.generic.extend(generic_kernel(shape).map(|config| (shape, config)));
            }
        }
        kernels
    }

    /// The shape's entry, or else the generic kernel.
    pub fn of(&self, shape: Shape) -> Option<Config> {
        self.entries.get(&shape).or(self.generic.get(&shape)).copied()
    }

    /// Says so if the run had entries that these lack, since a gain over these is then none over the run.
    pub fn note_missing_entries(&self, log: &Log) {
        let is_missing = |(shape, usage): &(Shape, &Usage)| usage.had_entry() && !self.entries.contains_key(shape);
        let missing = log.served_shapes().filter(is_missing).count();
        if missing > 0 {
            log::info!(
                "The run had entries for {missing} shapes that have none here, so the estimated gain is not over that \
                 run. For that, name the table that DBCSR was built with."
            );
        }
    }
}

/// A run's kernel time before and after a change, as the model expects it. Seconds are summed over all GPUs.
#[derive(Debug)]
pub struct RunChange {
    /// Those that were compared.
    pub shapes: usize,
    pub seconds_before: f64,
    pub seconds_after: f64,
    /// `None` if no shape was compared.
    pub gain: Option<WeightedGain>,
}

impl RunChange {
    /// From the kernels `before` to those of a table.
    pub fn estimated(log: &Log, before: &Kernels, table: &Table, estimator: Estimator, blend: &Blend) -> Self {
        let after = Kernels::in_table(log, table);
        let change = |(shape, _)| KernelChange::estimated(estimator, shape, before.of(shape)?, after.of(shape)?, blend);
        let changes: Vec<KernelChange> = log.served_shapes().filter_map(change).collect();
        Self::of(log, before, &changes)
    }

    fn of(log: &Log, before: &Kernels, changes: &[KernelChange]) -> Self {
        let flops: HashMap<Shape, f64> =
            log.served_shapes().map(|(shape, usage)| (shape, usage.flops as f64)).collect();
        let from_generic = changes.iter().copied().filter(|change| before.generic.contains_key(&change.shape));
        let over_generic = WeightedGain::among(from_generic, &flops, log.flops()).map(|gain| GainOverGeneric {
            kernel_time_ratio: gain.kernel_time_ratio,
            flops_fraction: gain.flops_fraction,
        });
        let gain = WeightedGain::among(changes.iter().copied(), &flops, log.flops());
        let seconds = |per_flop: fn(&KernelChange) -> f64| {
            changes.iter().fold(0.0, |sum, change| sum + flops[&change.shape] * per_flop(change))
        };
        Self {
            shapes: changes.len(),
            seconds_before: seconds(|change| change.before),
            seconds_after: seconds(|change| change.after),
            gain: gain.map(|gain| WeightedGain { over_generic, ..gain }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, log_of, shape, table, tuned};

    /// 4x4x4 had an entry, 4x4x5 the generic kernel, 4x4x6 and 4x4x60 the CPU, and 4x4x90 BLAS.
    const LOG: &str = "flops 4 x 4 x 4 40 0.0% 99.9% 0.1%\n\
        flops 4 x 4 x 5 10 0.0% 0.0% 100.0% (*)\n\
        flops 4 x 4 x 6 20 0.0% 100.0% 0.0%\n\
        flops 4 x 4 x 60 10 0.0% 100.0% 0.0%\n\
        flops 4 x 4 x 90 20 0.0% 0.0% 100.0%\n";

    #[test]
    fn a_table_says_what_would_run_and_a_log_which_of_its_entries_did() {
        let log = log_of(LOG);
        let threads = |kernels: Kernels| [4, 5, 6, 60].map(|k| kernels.of(shape(k)).map(|config| config.threads));
        let generic = Some(config(256).threads);
        let entries = table(&[tuned(4, 32), tuned(5, 64)]);
        assert_eq!(threads(Kernels::in_table(&log, &entries)), [Some(32), Some(64), generic, None]);
        assert_eq!(threads(Kernels::as_logged(&log, &entries)), [Some(32), generic, generic, None]);
        assert_eq!(threads(Kernels::as_logged(&log, &Table::default())), [None, generic, generic, None]);
    }

    #[test]
    fn a_runs_gain_names_its_part_over_the_generic_kernel() {
        let log = log_of(LOG);
        let before = Kernels::in_table(&log, &table(&[tuned(4, 32)]));
        let changes = [(4, 1.0), (5, 6.0)].map(|(k, before)| KernelChange { shape: shape(k), before, after: 1.0 });
        let change = RunChange::of(&log, &before, &changes);
        assert_eq!([change.seconds_before, change.seconds_after], [40.0 + 60.0, 40.0 + 10.0]);
        // 6^(1/5)
        let expected = "1.431x weighted by flops, 2.000x in kernel time (50.0% of the flops compared); \
            6.000x over the generic kernel, on 10.0%";
        assert_eq!(change.gain.unwrap().to_string(), expected);
        let gain = RunChange::of(&log, &before, &changes[1..]).gain.unwrap();
        assert!(gain.to_string().ends_with("(10.0% of the flops compared), all over the generic kernel"));
    }

    #[test]
    fn a_stacks_time_is_divided_among_its_flops() {
        // 2 * 125 * 4,000 flops in 10 microseconds.
        let seconds = seconds_per_flop(Shape { m: 5, n: 5, k: 5 }, Workload::SHORT, 10.0);
        assert!((seconds / 1e-11 - 1.0).abs() < 1e-12);
    }

    #[test]
    fn gains_are_weighted_by_flops_and_times_add_up() {
        let [heavy, light, absent] = [4, 5, 6].map(|k| Shape { m: 4, n: 4, k });
        let changes = [
            KernelChange { shape: heavy, before: 1.0, after: 1.0 },
            KernelChange { shape: light, before: 16.0, after: 1.0 },
        ];
        let weighted = WeightedGain::over(changes, &[(heavy, 3.0), (light, 1.0), (absent, 4.0)].into()).unwrap();
        // 16^(1/4) = 2, and (3 + 16) / (3 + 1).
        assert!((weighted.geometric_mean - 2.0).abs() < 1e-12);
        assert_eq!(weighted.kernel_time_ratio, 4.75);
        assert_eq!(weighted.flops_fraction, 0.5);
        assert_eq!(WeightedGain::over(changes, &[(absent, 4.0)].into()), None);
    }
}
