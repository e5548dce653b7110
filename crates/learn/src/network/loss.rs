//! The gradient of the loss: a weighted Huber loss on the targets, plus a listwise loss on the ranking groups.
//!
//! The listwise loss is the cross-entropy between a softmax over a group's outputs and the group's known best item.

use ndarray::Array2;

use super::examples::{Examples, RankingGroups, contexts_of, row};

/// No logit counts as further below its group's highest, which keeps the gradients from becoming slow subnormal
/// numbers.
const LOWEST_LOGIT: f32 = -20.0;

/// The gradient by the `outputs` of a batch of items, which consists of whole ranking groups.
pub(super) fn gradient(examples: &Examples, batch: &[usize], outputs: &Array2<f32>, huber_delta: f32) -> Array2<f32> {
    let mut gradient = huber_gradient(examples, batch, outputs, huber_delta);
    if let Some(ranking) = &examples.ranking {
        add_listwise_gradient(ranking, batch, outputs, &mut gradient);
    }
    gradient
}

/// It is divided by `delta`, so that it lies within ±1 times the weight.
fn huber_gradient(examples: &Examples, batch: &[usize], outputs: &Array2<f32>, delta: f32) -> Array2<f32> {
    let contexts_per_item = examples.contexts_per_item();
    let contexts = batch.iter().flat_map(|&item| contexts_of(item, contexts_per_item));
    let mut gradient = outputs.clone();
    for (mut values, context) in gradient.rows_mut().into_iter().zip(contexts) {
        for (value, target) in values.iter_mut().zip(row(&examples.targets.view(), context)) {
            let residual = *value - target;
            *value = (residual / delta).clamp(-1.0, 1.0) * examples.weights[context];
        }
    }
    gradient
}

fn add_listwise_gradient(ranking: &RankingGroups, batch: &[usize], outputs: &Array2<f32>, gradient: &mut Array2<f32>) {
    // An item is ranked by its first output in its first context.
    let contexts_per_item = outputs.nrows() / batch.len();
    let score_of = |place: usize| [place * contexts_per_item, 0];
    for start in (0..batch.len()).step_by(ranking.size) {
        let places = start..start + ranking.size;
        let scores: Vec<f32> = places.clone().map(|place| outputs[score_of(place)]).collect();
        let weights = &ranking.weights[batch[start]..][..ranking.size];
        for (place, value) in places.zip(softmax_gradient(&scores, weights, ranking.temperature)) {
            gradient[score_of(place)] += value;
        }
    }
}

/// The gradient of one group's cross-entropy by its scores, times the temperature.
fn softmax_gradient(scores: &[f32], weights: &[f32], temperature: f32) -> Vec<f32> {
    let group_weight = weights[0];
    if group_weight == 0.0 {
        return vec![0.0; scores.len()];
    }
    let logit = |(score, weight): (&f32, &f32)| if *weight > 0.0 { score / temperature } else { f32::MIN };
    let logits: Vec<f32> = scores.iter().zip(weights).map(logit).collect();
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<f32> = logits.iter().map(|logit| (logit - highest).max(LOWEST_LOGIT).exp()).collect();
    let total: f32 = odds.iter().sum();
    let label = |place: usize| f32::from(place == 0);
    odds.iter().enumerate().map(|(place, odds)| group_weight * (odds / total - label(place))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_raises_the_best_item_and_lowers_the_other_but_not_an_unranked_one() {
        // Each of the two has the probability 0.5, and the group the weight 2.
        let gradient = softmax_gradient(&[1.0, 1.0, 9.0], &[2.0, 1.0, 0.0], 0.1);
        assert_eq!(gradient[..2], [-1.0, 1.0]);
        assert!(gradient[2] < 1e-8);
    }
}
