//! Training by mini-batches, with a learning rate that warms up and then decays linearly.

use ndarray::{Array2, s};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::adamw::AdamW;
use super::examples::Examples;
use super::loss;
use super::model::{Architecture, Network};

/// Items in a batch. More make the matrix products more efficient, and leave fewer steps for the same work. With
/// ranking groups, a batch grows with the root of their size, so that it still holds many groups.
const BATCH_SIZE: usize = 128;
/// The fraction of the steps over which the learning rate rises, while Adam's moments are still rough.
const WARM_UP: f32 = 0.05;

/// How to train.
#[derive(Clone, Copy, Debug)]
pub struct Hyperparameters {
    /// Items to show in all, repeats included.
    pub samples: usize,
    /// At its peak.
    pub learning_rate: f32,
    /// How strongly weights are pulled back: to 0 in a new network, else to where they started.
    pub weight_decay: f32,
    /// Residuals beyond this count linearly, so that an outlier does little harm.
    pub huber_delta: f32,
    /// Fixes the first weights and the order of the items.
    pub seed: u64,
    /// Called before each step. It may unwind, to abandon the training.
    pub checkpoint: fn(),
}

impl Hyperparameters {
    fn learning_rate_at(&self, step: usize, steps: usize) -> f32 {
        let progress = (step as f32 + 0.5) / steps as f32;
        self.learning_rate * (progress / WARM_UP).min(1.0 - progress)
    }
}

impl Network {
    /// Trains a new network on at least one item. The same arguments give the same network.
    pub fn fit(examples: &Examples, architecture: Architecture, hyperparameters: Hyperparameters) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(!hyperparameters.seed);
        let network = Self::untrained(examples, architecture, &mut random);
        let trunk_optimiser = AdamW::new(network.trunk.zeroed());
        let head_optimiser = AdamW::new(network.head.zeroed());
        Trainer { network, trunk_optimiser, head_optimiser, examples, hyperparameters }.run()
    }

    /// Trains a copy further on at least one item, keeping it close to this one.
    pub fn fine_tune(&self, examples: &Examples, hyperparameters: Hyperparameters) -> Self {
        let mut network = self.clone();
        network.item_scaler.widen(&examples.items);
        network.context_scaler.widen(&examples.contexts);
        let trunk_optimiser = AdamW::new(self.trunk.clone());
        let head_optimiser = AdamW::new(self.head.clone());
        Trainer { network, trunk_optimiser, head_optimiser, examples, hyperparameters }.run()
    }
}

struct Trainer<'a> {
    network: Network,
    trunk_optimiser: AdamW,
    head_optimiser: AdamW,
    examples: &'a Examples,
    hyperparameters: Hyperparameters,
}

impl Trainer<'_> {
    fn run(mut self) -> Network {
        let mut random = Pcg64Mcg::seed_from_u64(self.hyperparameters.seed);
        let group_size = self.examples.group_size();
        let groups = self.examples.items.nrows() / group_size;
        let groups_per_batch = (BATCH_SIZE / group_size.isqrt()).min(groups);
        let batches_per_epoch = groups / groups_per_batch;
        let steps = self.hyperparameters.samples.div_ceil(groups_per_batch * group_size);

        let mut group_starts: Vec<usize> = (0..groups).map(|group| group * group_size).collect();
        for step in 0..steps {
            (self.hyperparameters.checkpoint)();
            let place_in_epoch = step % batches_per_epoch;
            if place_in_epoch == 0 {
                group_starts.shuffle(&mut random);
            }
            let starts = &group_starts[place_in_epoch * groups_per_batch..][..groups_per_batch];
            let batch: Vec<usize> = starts.iter().flat_map(|&start| start..start + group_size).collect();
            self.backpropagate(&batch);
            self.descend(self.hyperparameters.learning_rate_at(step, steps));
        }
        self.network
    }

    /// Leaves the gradients of a batch's loss in the optimisers.
    fn backpropagate(&mut self, batch: &[usize]) {
        let Self { network, examples, .. } = self;
        let contexts_per_item = examples.contexts_per_item();
        let trunk = network.trunk.activations(network.trunk_input(&examples.items.view(), batch));
        let head_input = network.head_input(&trunk.output, &examples.contexts.view(), contexts_per_item, batch);
        let head = network.head.activations(head_input);

        let at_output = loss::gradient(examples, batch, &head.output, self.hyperparameters.huber_delta);
        let at_first_layer = network.head.backward(&head, at_output, &mut self.head_optimiser.gradients);
        let at_head_input = network.head.input_gradient(&at_first_layer);
        // An embedding serves all of its item's contexts, so their gradients add up.
        let mut at_embeddings = Array2::zeros(trunk.output.dim());
        for context in 0..contexts_per_item {
            at_embeddings += &at_head_input.slice(s![context..;contexts_per_item, ..trunk.output.ncols()]);
        }
        network.trunk.backward(&trunk, at_embeddings, &mut self.trunk_optimiser.gradients);
    }

    fn descend(&mut self, learning_rate: f32) {
        let weight_decay = self.hyperparameters.weight_decay;
        self.trunk_optimiser.step(&mut self.network.trunk, learning_rate, weight_decay);
        self.head_optimiser.step(&mut self.network.head, learning_rate, weight_decay);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use rand::Rng;

    use super::*;
    use crate::network::RankingGroups;

    const ARCHITECTURE: Architecture = Architecture { trunk: &[16, 8], head: 16 };
    const USUAL: Hyperparameters = Hyperparameters {
        samples: 200_000,
        learning_rate: 0.01,
        weight_decay: 0.02,
        huber_delta: 0.05,
        seed: 1,
        checkpoint: || (),
    };

    /// The target is item[0] * context[0] + offset; the other item columns are noise.
    fn planted(seed: u64, offset: f32) -> Examples {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let items = Array2::from_shape_simple_fn((1000, 4), || random.random_range(-1.0..1.0));
        let contexts = Array2::from_shape_simple_fn((2000, 1), || random.random_range(-1.0..1.0));
        let targets = Array2::from_shape_fn((2000, 1), |(row, _)| items[[row / 2, 0]] * contexts[[row, 0]] + offset);
        Examples { items, contexts, targets, weights: vec![1.0; 2000], ranking: None }
    }

    fn mean_error(network: &Network, examples: &Examples) -> f32 {
        let residuals = network.predict(examples.items.view(), examples.contexts.view()) - &examples.targets;
        residuals.mapv(f32::abs).mean().unwrap()
    }

    #[test]
    fn it_finds_an_interaction_between_item_and_context_despite_outliers_and_weightless_targets() {
        let mut examples = planted(1, 0.0);
        for context in (0..2000).step_by(4) {
            examples.targets[[context, 0]] = 9.0;
            examples.weights[context] = f32::from(context % 40 == 0);
        }
        let network = Network::fit(&examples, ARCHITECTURE, USUAL);
        assert!(mean_error(&network, &planted(2, 0.0)) < 0.02);
        assert_eq!(network, Network::fit(&examples, ARCHITECTURE, USUAL));
        assert!(network.check(4, 1, 1).is_ok());
        assert!(network.check(5, 1, 1).is_err());
        assert!(network.check(4, 1, 2).is_err());
    }

    #[test]
    fn ranking_groups_alone_teach_an_order_and_unranked_items_do_not_disturb_it() {
        // Of four items, the one nearest to 0.3 is the best. A fifth would be, but is not ranked.
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let mut values = Vec::new();
        for _ in 0..500 {
            let mut group: [f32; 4] = std::array::from_fn(|_| random.random_range(-1.0..1.0));
            group.sort_by(|a, b| (a - 0.3).abs().total_cmp(&(b - 0.3).abs()));
            values.extend(group);
            values.push(0.3);
        }
        let examples = Examples {
            items: Array2::from_shape_vec((2500, 1), values).unwrap(),
            contexts: Array2::zeros((2500, 0)),
            targets: Array2::zeros((2500, 1)),
            weights: vec![0.0; 2500],
            ranking: Some(RankingGroups { size: 5, weights: [1.0, 1.0, 1.0, 1.0, 0.0].repeat(500), temperature: 0.05 }),
        };
        let network = Network::fit(&examples, ARCHITECTURE, USUAL);
        let best_first = array![[0.3], [0.5], [-0.1], [0.9], [-0.8]];
        let outputs = network.predict(best_first.view(), Array2::zeros((5, 0)).view());
        assert!(outputs.iter().is_sorted_by(|a, b| a > b), "{outputs}");
    }

    #[test]
    fn short_fine_tuning_follows_a_shift() {
        let network = Network::fit(&planted(1, 0.0), ARCHITECTURE, USUAL);
        let short = Hyperparameters { samples: 20_000, learning_rate: 0.003, ..USUAL };
        let shifted = network.fine_tune(&planted(3, 0.3), short);
        assert!(mean_error(&shifted, &planted(4, 0.3)) < 0.03);
    }

    #[test]
    fn inserted_contexts_change_nothing() {
        let examples = planted(1, 0.0);
        let network = Network::fit(&examples, ARCHITECTURE, Hyperparameters { samples: 2000, ..USUAL });
        let mut wider = network.clone();
        wider.insert_contexts(0, 2);
        let contexts = Array2::from_shape_fn(
            (2000, 3),
            |(row, column)| if column == 2 { examples.contexts[[row, 0]] } else { 7.0 },
        );
        let items = examples.items.view();
        assert_eq!(wider.predict(items, contexts.view()), network.predict(items, examples.contexts.view()));
        assert!(wider.highest_context(1) == 0.0 && wider.highest_context(2) > 0.9);
    }

    #[test]
    fn it_does_not_extrapolate() {
        let network = Network::fit(&planted(1, 0.0), ARCHITECTURE, USUAL);
        let far = network.predict(array![[1e6, 0.0, 0.0, 0.0]].view(), array![[1.0]].view());
        assert!((far[[0, 0]] - 1.0).abs() < 0.2);
    }
}
