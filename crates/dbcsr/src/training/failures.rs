//! Fitting the decision tree that tells failing kernels from those that run.

use std::collections::BTreeSet;

use anyhow::Result;
use kernelseer_learn::Classifier;

use super::data::Data;
use super::example::kernel_of;
use crate::kernel::{Observation, is_legal};
use crate::model::failures::Failures;
use crate::model::fitted::Model;
use crate::model::inputs::into_matrix;

/// The tree sees about this many rows at most. More would find rarer rules, and slow every refit of `tune`.
const MOST_ROWS: usize = 6000;

/// `prior` is a model of the same kernels, whose observed failures are kept.
pub(super) fn fit(data: &Data, prior: Option<&Model>) -> Result<Failures> {
    let mut observed: BTreeSet<_> = data.failed.iter().map(|row| (row.shape, row.config)).collect();
    if let Some(prior) = prior {
        observed.extend(&prior.learnt.failures.observed);
    }
    Ok(Failures { classifier: fit_classifier(data)?, observed })
}

fn fit_classifier(data: &Data) -> Result<Classifier> {
    // The search never proposes an illegal configuration, so those need no rule.
    let is_searched = |row: &&Observation| is_legal(row.shape, &row.config, &row.setup.device.limits);
    let failed: Vec<&Observation> = data.failed.iter().copied().filter(is_searched).collect();
    if failed.is_empty() || data.timed.is_empty() {
        return Ok(Classifier::default());
    }
    let step = (data.timed.len() + failed.len()).div_ceil(MOST_ROWS);
    let mut rows = Vec::new();
    let mut labels = Vec::new();
    for (observations, has_failed) in [(&data.timed, false), (&failed, true)] {
        for observation in observations.iter().step_by(step) {
            rows.push(kernel_of(observation).row());
            labels.push(has_failed);
        }
    }
    Classifier::fit(into_matrix(rows), labels)
}
