//! What a row's arithmetic promises on a device, for a workload, before anything is measured there.

use kernelseer_learn::surrogate::{Column, Points};

use super::effects::{EFFECTS, Effect, Launch};
use super::tiling::{Kernel, Tiling};
use crate::bench::Trial;
use crate::device::DeviceType;
use crate::space::{Family, GemmSize, Row, Slot};

/// The standard deviation of a device's own slope about the expected one. It is about as large as most slopes, so that
/// a dozen timings can reverse one.
const SLOPE_DEVIATION: f32 = 0.06;
/// A trait's weight is the distance between rows that are this many doublings apart in it, or differ in a flag.
const FAR_DOUBLINGS: f32 = 3.0;
/// The process takes differences above 1 for those of categories, so traits are given to it in units of this.
const MOST_DOUBLINGS: f32 = 16.0;

/// Something in which rows are alike, and how much that counts at first.
struct Trait {
    name: &'static str,
    weight: f32,
    /// In doublings.
    of: fn(&Tiling) -> f32,
}

fn flag(is_on: bool) -> f32 {
    FAR_DOUBLINGS * f32::from(is_on)
}

/// What the effects miss is expected to depend most on the division of the work, and least on how it is fetched.
const TRAITS: [Trait; 16] = [
    Trait { name: "tile", weight: 3.0, of: |tiling| tiling.m.tile.log2() },
    Trait { name: "tile", weight: 3.0, of: |tiling| tiling.n.tile.log2() },
    Trait { name: "work", weight: 3.0, of: |tiling| tiling.m.work().log2() },
    Trait { name: "work", weight: 3.0, of: |tiling| tiling.n.work().log2() },
    Trait { name: "threads", weight: 2.0, of: |tiling| tiling.threads().log2() },
    Trait { name: "depth", weight: 1.0, of: |tiling| tiling.depth.log2() },
    Trait { name: "unroll", weight: 0.7, of: |tiling| tiling.unroll.log2() },
    Trait { name: "vector", weight: 1.0, of: |tiling| tiling.m.vector_width.log2() },
    Trait { name: "vector", weight: 1.0, of: |tiling| tiling.n.vector_width.log2() },
    Trait { name: "loaders", weight: 0.5, of: |tiling| tiling.m.loaders.log2() },
    Trait { name: "loaders", weight: 0.5, of: |tiling| tiling.n.loaders.log2() },
    Trait { name: "local", weight: 1.0, of: |tiling| flag(tiling.m.is_local) },
    Trait { name: "local", weight: 1.0, of: |tiling| flag(tiling.n.is_local) },
    Trait { name: "banks", weight: 0.2, of: |tiling| flag(tiling.m.is_strided || tiling.m.is_padded) },
    Trait { name: "banks", weight: 0.2, of: |tiling| flag(tiling.n.is_strided || tiling.n.is_padded) },
    Trait { name: "kernel", weight: 2.0, of: |tiling| flag(tiling.kernel == Kernel::InRegisters) },
];

pub(crate) struct Prior {
    slot: Slot,
    is_cpu: bool,
    compute_units: f32,
    /// Each with its part of the workload's multiplications.
    sizes: Vec<(GemmSize, f32)>,
}

impl Prior {
    /// For a trial of one of GEMM's kernels.
    pub fn new(trial: &Trial, device_type: DeviceType, compute_units: u32) -> Self {
        let work = trial.timed.iter().filter_map(|timed| {
            let size = timed.problem.gemm_size()?;
            Some((size, timed.weight * size.volume()))
        });
        let total: f64 = work.clone().map(|(_, work)| work).sum();
        Self {
            slot: trial.slot,
            is_cpu: device_type == DeviceType::Cpu,
            compute_units: compute_units.max(1) as f32,
            sizes: work.map(|(size, work)| (size, (work / total) as f32)).filter(|&(_, part)| part > 0.0).collect(),
        }
    }

    fn slope(&self, Effect { slopes, .. }: &Effect) -> f32 {
        match self.slot.family {
            _ if self.is_cpu => slopes.on_cpu,
            Family::XgemmDirect => slopes.direct_on_gpu,
            _ => slopes.indirect_on_gpu,
        }
    }

    /// An effect's mean over the workload.
    fn value(&self, effect: &Effect, tiling: Tiling) -> f32 {
        let at = |size| (effect.of)(&Launch { tiling, size, compute_units: self.compute_units });
        self.sizes.iter().map(|&(size, part)| part * at(size)).sum()
    }

    /// The logarithm of a legal row's speed, but for a constant.
    pub fn expected(&self, row: &Row) -> f32 {
        let tiling = Tiling::of(self.slot, row);
        EFFECTS.iter().map(|effect| self.slope(effect) * self.value(effect, tiling)).sum()
    }

    /// Legal rows as the inputs of a Gaussian process, with the effects as its trends.
    pub fn points(&self, rows: &[Row]) -> Points {
        let tilings: Vec<Tiling> = rows.iter().map(|row| Tiling::of(self.slot, row)).collect();
        let mut points = Points { mean: vec![0.0; rows.len()], ..Points::default() };
        for effect in &EFFECTS {
            let values: Vec<f32> = tilings.iter().map(|&tiling| self.value(effect, tiling)).collect();
            // The first row is the origin, so that an error of a slope is no error of all rows alike.
            let values: Vec<f32> = values.iter().map(|value| value - values[0]).collect();
            for (mean, value) in points.mean.iter_mut().zip(&values) {
                *mean += self.slope(effect) * value;
            }
            points.trends.push(Column { scale: effect.name.into(), usual: SLOPE_DEVIATION.powi(2), values });
        }
        for Trait { name, weight, of } in TRAITS {
            let values = tilings.iter().map(|tiling| (of(tiling) / MOST_DOUBLINGS).min(1.0)).collect();
            let usual = weight * (MOST_DOUBLINGS / FAR_DOUBLINGS).powi(2);
            points.traits.push(Column { scale: name.into(), usual, values });
        }
        points
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use kernelseer_core::files::read_whole;
    use ndarray::{Array1, Array2, Axis, concatenate};

    use super::*;
    use crate::space::Parameter::*;
    use crate::testing::workload;

    const TIMINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../training_data/clblast/h200_gemm.csv.gz");
    const COMPUTE_UNITS: u32 = 132;
    /// Slower rows count as this slow, so that the slopes are those among the usable rows.
    const SLOWEST: f32 = -1.2;
    const RIDGE: f32 = 5.0;

    fn prior(slot: Slot, sizes: &str) -> Prior {
        Prior::new(&Trial::new(slot, &workload(sizes)), DeviceType::Gpu, COMPUTE_UNITS)
    }

    /// The effects and the logarithm of speed of each timing, less their means over its size and precision.
    fn recorded(family: Family) -> (Array2<f32>, Array1<f32>) {
        let text = read_whole(TIMINGS.as_ref()).unwrap();
        let mut problems: BTreeMap<_, (Vec<Row>, Vec<f32>)> = BTreeMap::new();
        for line in text.lines().filter(|line| line.starts_with(&format!("{family},"))) {
            let [_, precision, size, row, time] = line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let (rows, times) = problems.entry((precision, size)).or_default();
            rows.push(row.split(' ').map(|value| value.parse().unwrap()).collect());
            times.push(time.parse().unwrap());
        }
        let mut effects = Array2::zeros((0, EFFECTS.len()));
        let mut speeds = Vec::new();
        for ((precision, size), (rows, times)) in problems {
            let trends = prior(Slot { family, precision: precision.parse().unwrap() }, size).points(&rows).trends;
            let values = Array2::from_shape_fn((rows.len(), trends.len()), |(row, effect)| trends[effect].values[row]);
            effects = concatenate![Axis(0), effects, &values - values.mean_axis(Axis(0)).unwrap()];
            let fastest = times.iter().copied().fold(f32::INFINITY, f32::min);
            let logarithms: Array1<f32> = times.iter().map(|time| (fastest / time).ln().max(SLOWEST)).collect();
            speeds.extend(&logarithms - logarithms.mean().unwrap());
        }
        (effects, speeds.into())
    }

    /// By coordinate descent.
    fn ridge_regression(effects: &Array2<f32>, speeds: &Array1<f32>) -> Array1<f32> {
        let gram = effects.t().dot(effects) + RIDGE * Array2::eye(effects.ncols());
        let moments = effects.t().dot(speeds);
        let mut slopes = Array1::zeros(effects.ncols());
        for index in (0..slopes.len()).cycle().take(100_000) {
            slopes[index] += (moments[index] - gram.row(index).dot(&slopes)) / gram[[index, index]];
        }
        slopes
    }

    #[test]
    fn a_gpus_slopes_are_those_that_fit_the_recorded_timings() {
        let mut errors = Vec::new();
        for family in [Family::Xgemm, Family::XgemmDirect] {
            let (effects, speeds) = recorded(family);
            let prior = prior(Slot::single(family), "1x1x1");
            for (effect, fitted) in EFFECTS.iter().zip(ridge_regression(&effects, &speeds)) {
                if (prior.slope(effect) - fitted).abs() > 0.006 {
                    errors.push(format!("{family}, {}: {fitted:.2}", effect.name));
                }
            }
        }
        assert!(errors.is_empty(), "these slopes fit better:\n{}", errors.join("\n"));
    }

    #[test]
    fn large_tiles_are_expected_to_win_only_where_they_fill_the_device() {
        let row = |tile, threads| {
            let sides = [(MWG, tile), (NWG, tile), (MDIMC, threads), (NDIMC, threads), (MDIMA, 16), (NDIMB, 16)];
            Family::Xgemm.row_of_ones(&[&sides[..], &[(GEMMK, 0), (KWG, 32), (VWM, 2), (VWN, 2)]].concat())
        };
        let lead_of_large = |sizes| {
            let prior = prior(Slot::single(Family::Xgemm), sizes);
            prior.expected(&row(128, 16)) - prior.expected(&row(32, 16))
        };
        assert!(lead_of_large("4096x4096x4096") > 0.0 && lead_of_large("256x256x4096") < 0.0);
        // A million calls of the small size are sixty times the work of one of the large.
        assert!(lead_of_large("4096x4096x4096,256x256x64:1000000") < 0.0);
    }
}
