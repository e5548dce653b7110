//! Summaries of samples. Each is `None` where the sample is too small to have it.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

/// The 2.5% tails then hold 50 resamples each, which fixes an interval to about its third digit.
const RESAMPLES: usize = 2000;

/// The arithmetic mean.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The geometric mean of positive values.
pub fn geometric_mean(values: &[f64]) -> Option<f64> {
    mean(&values.iter().map(|value| value.ln()).collect::<Vec<_>>()).map(f64::exp)
}

/// The value below which `fraction` of the sample lies, interpolated linearly.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = fraction * sorted.len().checked_sub(1)? as f64;
    let low = sorted[place.floor() as usize];
    let high = sorted[place.ceil() as usize];
    Some(low + (high - low) * place.fract())
}

/// A 95% interval for the geometric mean, by the percentile bootstrap.
pub(crate) fn geometric_interval(values: &[f64], seed: u64) -> Option<[f64; 2]> {
    if values.len() < 2 {
        return None;
    }
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
    let mut resample = || logs.iter().filter_map(|_| logs.choose(&mut random)).sum::<f64>() / logs.len() as f64;
    let means: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
    Some([quantile(&means, 0.025)?.exp(), quantile(&means, 0.975)?.exp()])
}

/// Ranks from 0, with ties sharing their mean rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value| (sorted.partition_point(|v| v < value) + sorted.partition_point(|v| v <= value)) as f64;
    values.iter().map(|value| (rank(value) - 1.0) / 2.0).collect()
}

/// Spearman's rank correlation; `None` if either side is constant.
pub fn spearman(a: &[f64], b: &[f64]) -> Option<f64> {
    let middle = (a.len() as f64 - 1.0) / 2.0;
    let product = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| (x - middle) * (y - middle)).sum::<f64>();
    let a = ranks(a);
    let b = ranks(b);
    let norm = (product(&a, &a) * product(&b, &b)).sqrt();
    (norm > 0.0).then(|| product(&a, &b) / norm)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_match_sums_by_hand() {
        assert!((geometric_mean(&[2.0, 8.0]).unwrap() - 4.0).abs() < 1e-12);
        assert_eq!(quantile(&[4.0, 1.0, 2.0, 3.0], 0.5), Some(2.5));
        // Rank differences 0, 1, 1, 0: 1 - 6 * 2 / (4 * 15).
        assert_eq!(spearman(&[1.0, 2.0, 3.0, 4.0], &[10.0, 30.0, 20.0, 90.0]), Some(0.8));
        assert_eq!(ranks(&[5.0, 1.0, 5.0]), [1.5, 0.0, 1.5]);
        assert_eq!((mean(&[]), quantile(&[], 0.5), spearman(&[1.0, 1.0], &[1.0, 2.0])), (None, None, None));
    }

    #[test]
    fn the_interval_is_two_standard_errors_wide_on_each_side() {
        // 400 logs of +-0.1 have a standard error of 0.005.
        let values: Vec<f64> = (0..400).map(|i| f64::exp([0.1, -0.1][i % 2])).collect();
        let [low, high] = geometric_interval(&values, 1).unwrap();
        assert!((low.ln() + 0.0098).abs() < 0.001 && (high.ln() - 0.0098).abs() < 0.001);
    }
}
