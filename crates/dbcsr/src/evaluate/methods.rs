//! Putting the model and each baseline to one held-out shape.

use std::collections::BTreeMap;

use anyhow::Result;
use strum::{Display, EnumIter};

use super::baselines::{self, Baselines};
use super::finding::Evidence;
use super::metrics::Metrics;
use super::shape_data::ShapeData;
use crate::kernel::{Blend, Config, Scope, Workload, generic_kernel};
use crate::model::{Confidence, Estimator, Speed};
use crate::search::Search;

/// Of the search for the model's own entry: about what `predict` spends on a shape without neighbours.
const SEARCH_EVALUATIONS: usize = 1000;

/// A way of choosing configurations. Findings list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
pub(super) enum Method {
    #[strum(serialize = "model")]
    Model,
    #[strum(serialize = "fallback")]
    Generic,
    #[strum(serialize = "nearest shape")]
    NearestShape,
    #[strum(serialize = "decision tree")]
    DecisionTree,
    #[strum(serialize = "random forest")]
    RandomForest,
}

/// How near the model came to one known time.
pub(super) struct Accuracy {
    pub relative_error: f64,
    pub is_in_interval: bool,
}

/// How all methods did on one shape.
pub(super) struct ShapeResult {
    pub evidence: Evidence,
    pub accuracies: Vec<Accuracy>,
    pub metrics: BTreeMap<Method, Metrics>,
}

/// All methods, trained on one fold's data.
pub(super) struct Methods<'a> {
    confidence: Confidence<'a>,
    baselines: Baselines,
    seed: u64,
}

impl<'a> Methods<'a> {
    pub fn new(estimator: Estimator<'a>, baselines: Baselines, seed: u64) -> Self {
        Self { confidence: Confidence::new(estimator), baselines, seed }
    }

    pub fn score(&self, data: &ShapeData) -> Result<ShapeResult> {
        let speeds = self.confidence.speeds(data.shape, &data.configs, Workload::TUNING);
        let of_choice = |choice| Metrics::of_choice(data, choice, self.confidence.estimator);
        let of_costs = |costs: Vec<f64>| Metrics::of_ranking(data, &costs, self.seed);

        let mut of_model = of_costs(speeds.iter().map(|speed| -speed.gflops).collect());
        if data.evidence == Evidence::Winners {
            of_model.same_tile = of_choice(self.models_entry(data)).same_tile;
        }
        let metrics = BTreeMap::from([
            (Method::Model, of_model),
            (Method::Generic, of_choice(generic_kernel(data.shape))),
            (Method::NearestShape, of_choice(self.baselines.nearest_entry(data))),
            (Method::DecisionTree, of_costs(baselines::costs(&self.baselines.tree, data)?)),
            (Method::RandomForest, of_costs(baselines::costs(&self.baselines.forest, data)?)),
        ]);
        Ok(ShapeResult { evidence: data.evidence, accuracies: accuracies(data, &speeds), metrics })
    }

    /// What the model would choose among the autotuner's candidates.
    fn models_entry(&self, data: &ShapeData) -> Option<Config> {
        let blend = Blend::only(Workload::TUNING);
        let mut search = Search::new(self.confidence.estimator, data.shape, &blend, self.seed).within(Scope::Autotuner);
        search.start(SEARCH_EVALUATIONS);
        search.elite_configs(1).pop()
    }
}

fn accuracies(data: &ShapeData, speeds: &[Speed]) -> Vec<Accuracy> {
    let accuracy = |(&us, speed): (&f64, &Speed)| {
        let gflops = data.shape.gflops(Workload::TUNING.stack_size, us);
        Accuracy { relative_error: (gflops / speed.gflops - 1.0).abs(), is_in_interval: speed.covers(gflops) }
    };
    data.times.iter().zip(speeds).map(accuracy).collect()
}
