//! Learning the scales of a process from values that were seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use ndarray::{Array1, ArrayView1};

use super::process::{Column, Points, Process, Scales, closeness, gap};

/// The first step of a scale's logarithm, and the largest.
const STEPS: (f32, f32) = (0.25, 1.0);

/// Points, and the value that each was seen to have.
pub struct Sample {
    /// The points.
    pub points: Arc<Points>,
    /// Their values.
    pub values: Vec<f32>,
}

impl Sample {
    /// The slope of the log marginal likelihood along the logarithm of each of [`Points::scales`].
    fn slopes(&self, scales: &Scales) -> Result<Vec<f32>> {
        let (process, count) = (Process::new(self.points.clone(), scales), self.values.len());
        let whitener = process.whitener()?;
        let inverse = whitener.t().dot(&whitener);
        let residuals = self.values.iter().zip(&self.points.mean).map(|(value, mean)| f64::from(value - mean));
        let alpha = inverse.dot(&Array1::from_iter(residuals));
        // The slope along anything is half the sum of these times the covariance's own slope.
        let mut weights = -inverse;
        weights.indexed_iter_mut().for_each(|((i, j), weight)| *weight += alpha[i] * alpha[j]);

        let mut slopes = vec![0.5 * process.noise * weights.diag().sum() as f32, 0.0];
        for (Column { values, .. }, scale) in self.points.trends.iter().zip(&process.trends) {
            let values = ArrayView1::from(values).mapv(f64::from);
            slopes.push(0.5 * scale * values.dot(&weights.dot(&values)) as f32);
        }
        let (mut traits, mut row) = (vec![0.0; process.traits.len()], vec![0.0; count]);
        for (index, weights) in weights.rows().into_iter().enumerate() {
            // By symmetry, those below the diagonal count twice.
            let row = &mut row[..index];
            process.distances(index, row);
            slopes[1] += 0.5 * process.amplitude * weights[index] as f32;
            for (value, &weight) in row.iter_mut().zip(weights) {
                let near = process.amplitude * weight as f32 * closeness(*value).powi(2);
                slopes[1] += near;
                *value = -near * closeness(*value);
            }
            for (slope, Column { values, .. }) in traits.iter_mut().zip(&self.points.traits) {
                *slope += row.iter().zip(values).map(|(along, &other)| along * gap(values[index], other)).sum::<f32>();
            }
        }
        slopes.extend(traits.iter().zip(&process.traits).map(|(slope, scale)| slope * scale));
        Ok(slopes)
    }
}

/// The most probable scales, if each logarithm is normal about `centre`'s with deviation `spread`.
/// It takes this many steps of resilient propagation from `start`.
pub fn fit_scales(samples: &[Sample], centre: &Scales, spread: f32, start: &Scales, steps: usize) -> Result<Scales> {
    let (mut scales, mut moves) = (start.clone(), BTreeMap::<&str, f32>::new());
    for _ in 0..steps {
        let mut slopes = BTreeMap::new();
        for sample in samples {
            for ((name, _), slope) in sample.points.scales().zip(sample.slopes(&scales)?) {
                *slopes.entry(name).or_insert((centre.get(name) - scales.get(name)) / spread.powi(2)) += slope;
            }
        }
        for (name, slope) in slopes {
            let next = match moves.get(name) {
                None => STEPS.0,
                Some(last) if last * slope > 0.0 => (1.3 * last.abs()).min(STEPS.1),
                Some(last) => 0.5 * last.abs(),
            };
            moves.insert(name, next.copysign(slope));
            scales.0.insert(name.into(), scales.get(name) + next.copysign(slope));
        }
    }
    Ok(scales)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Sample {
        let column = |scale: &str, of: fn(usize) -> usize| Column {
            scale: scale.into(),
            usual: 1.0,
            values: (0..48).map(|i| of(i) as f32 / 7.0).collect(),
        };
        let traits = vec![column("matters", |i| i % 8), column("idle", |i| i / 8)];
        let values = traits[0].values.iter().map(|x| 0.3 * (9.0 * x).sin()).collect();
        let points = Points { mean: vec![0.0; 48], trends: vec![column("trend", |i| i % 3)], traits };
        Sample { points: points.into(), values }
    }

    #[test]
    fn slopes_match_differences_of_the_likelihood() {
        let sample = sample();
        let likelihood = |name: &str, log: f32| {
            let scales = Scales([(name.into(), log)].into());
            let whitener = Process::new(sample.points.clone(), &scales).whitener().unwrap();
            let white = whitener.dot(&ArrayView1::from(&sample.values).mapv(f64::from));
            whitener.diag().mapv(f64::ln).sum() - 0.5 * white.dot(&white)
        };
        for ((name, _), slope) in sample.points.scales().zip(sample.slopes(&Scales::default()).unwrap()) {
            let difference = (likelihood(name, 0.05) - likelihood(name, -0.05)) as f32 / 0.1;
            assert!((difference - slope).abs() < 0.3 + 0.02 * slope.abs(), "{name}: {slope}, {difference}");
        }
    }

    #[test]
    fn the_trait_that_matters_is_found() {
        let none = Scales::default();
        let scales = fit_scales(&[sample()], &none, 2.0, &none, 30).unwrap();
        assert!(scales.get("matters") > 1.0 && scales.get("idle") < -2.0, "{scales:?}");
    }
}
