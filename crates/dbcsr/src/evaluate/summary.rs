//! Summing up the held-out shapes of all folds.

use kernelseer_core::stats::{geometric_mean, mean, quantile};
use strum::IntoEnumIterator;

use super::finding::{Evidence, Finding, Score, Split};
use super::methods::{Accuracy, Method, ShapeResult};
use super::metrics::Metrics;
use crate::kernel::Device;

/// The finding on the shapes with this kind of evidence, if there are any.
pub(super) fn summarise(
    split: Split,
    device: &Device,
    trained_on: &str,
    evidence: Evidence,
    results: &[ShapeResult],
) -> Option<Finding> {
    let results: Vec<&ShapeResult> = results.iter().filter(|result| result.evidence == evidence).collect();
    if results.is_empty() {
        return None;
    }
    let accuracies: Vec<&Accuracy> = results.iter().flat_map(|result| &result.accuracies).collect();
    let errors: Vec<f64> = accuracies.iter().map(|accuracy| accuracy.relative_error).collect();
    let score_of = |method| {
        let metrics: Vec<&Metrics> = results.iter().map(|result| &result.metrics[&method]).collect();
        score(method.to_string(), &metrics)
    };
    Some(Finding {
        split,
        device: device.name.clone(),
        trained_on: trained_on.into(),
        evidence,
        shapes: results.len(),
        times: accuracies.len(),
        time_error: quantile(&errors, 0.5),
        coverage: fraction_true(accuracies.iter().map(|accuracy| accuracy.is_in_interval)),
        scores: Method::iter().map(score_of).collect(),
    })
}

/// Sums up one method's shapes.
pub(super) fn score(method: String, shapes: &[&Metrics]) -> Score {
    let known =
        |figure: fn(&Metrics) -> Option<f64>| -> Vec<f64> { shapes.iter().copied().filter_map(figure).collect() };
    Score {
        method,
        shapes: shapes.iter().filter(|metrics| metrics.has_evidence()).count(),
        first_1: geometric_mean(&known(|metrics| metrics.first_1)),
        first_3: geometric_mean(&known(|metrics| metrics.first_3)),
        first_8: geometric_mean(&known(|metrics| metrics.first_8)),
        first_1_estimated: geometric_mean(&known(|metrics| metrics.first_1_estimated)),
        rank_correlation: quantile(&known(|metrics| metrics.rank_correlation), 0.5),
        winner_in_first: winner_in_first(shapes),
        same_tile: fraction_true(shapes.iter().filter_map(|metrics| metrics.same_tile)),
    }
}

fn winner_in_first(shapes: &[&Metrics]) -> Option<[f64; 3]> {
    let ranks: Vec<usize> = shapes.iter().filter_map(|metrics| metrics.winner_rank).collect();
    let in_first = |count| fraction_true(ranks.iter().map(|&rank| rank < count));
    Some([in_first(1)?, in_first(3)?, in_first(8)?])
}

fn fraction_true(answers: impl Iterator<Item = bool>) -> Option<f64> {
    let values: Vec<f64> = answers.map(f64::from).collect();
    mean(&values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_counts_only_the_shapes_that_have_each_figure() {
        let ranked = [0, 2, 7, 8].map(|rank| Metrics { winner_rank: Some(rank), ..Metrics::default() });
        let unranked = Metrics::default();
        let shapes: Vec<&Metrics> = ranked.iter().chain([&unranked]).collect();
        let expected = Score {
            method: "decision tree".into(),
            shapes: 4,
            winner_in_first: Some([0.25, 0.5, 0.75]),
            ..Score::default()
        };
        assert_eq!(score(Method::DecisionTree.to_string(), &shapes), expected);
    }
}
