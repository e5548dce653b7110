//! What a model expects of one GPU and size, before anything is measured there.

use std::borrow::Cow;

use anyhow::Result;
use kernelseer_learn::surrogate::{Column, Points, Scales};

use super::about::{About, TrainingRun};
use super::ensemble::Model;
use super::estimate::Estimate;
use super::merit::warp;
use super::shortlist::Shortlist;
use super::source::{Source, SourceEstimates};
use super::weighting::Weight;
use crate::results::Similarity;
use crate::space::{Config, Size};

/// So many of the model's runs are named at the start of a search, which fits a line.
const SOURCES_SHOWN: usize = 3;

/// The usual variance of the slope along the prior's mean: a new run may be a little steeper or flatter.
const MEAN_TREND: f32 = 0.1;
/// That along a source's departure from the mean. It is larger, since a new run may well side with one source.
const SOURCE_TREND: f32 = 0.5;
/// The usual weight of a difference in the sources' merits, in the distance between configurations. It is above any
/// parameter's, since such differences are mostly far below 1.
const MERIT_DISTANCE: f32 = 4.0;

/// A model's view of one GPU, at one size or at several together.
pub(crate) struct Prior<'a> {
    model: Cow<'a, Model>,
    device: String,
    sizes: Vec<Size>,
    weights: Vec<Weight>,
}

impl<'a> Prior<'a> {
    /// The size may be unknown.
    pub fn new(model: &'a Model, device: &str, size: &Size) -> Self {
        Self::for_sizes(model, device, std::slice::from_ref(size))
    }

    /// There has to be at least one size.
    pub fn for_sizes(model: &'a Model, device: &str, sizes: &[Size]) -> Self {
        Self::of(Cow::Borrowed(model), device, sizes)
    }

    /// As [`Self::new`], for one that outlives its caller.
    pub fn owning(model: Model, device: &str, size: &Size) -> Self {
        Self::of(Cow::Owned(model), device, std::slice::from_ref(size))
    }

    fn of(model: Cow<'a, Model>, device: &str, sizes: &[Size]) -> Self {
        let weights = model.weighting.weights(&model.about.runs, device, sizes);
        Self { model, device: device.into(), sizes: sizes.into(), weights }
    }

    /// What its model was trained on.
    pub fn about(&self) -> &About {
        &self.model.about
    }

    pub fn device(&self) -> &str {
        &self.device
    }

    /// The first, if it has several.
    pub fn size(&self) -> &Size {
        &self.sizes[0]
    }

    /// The runs that it draws on, each with its weight, the largest first.
    pub fn sources(&self) -> impl Iterator<Item = (&TrainingRun, f32)> {
        self.weights.iter().map(|source| (&self.model.about.runs[source.run], source.weight))
    }

    /// Tells the user which runs a search starts from.
    pub fn announce(&self) {
        let named =
            |(run, weight): (&TrainingRun, f32)| format!("{} at {} ({:.0}%)", run.device, run.size, 100.0 * weight);
        let sources: Vec<String> = self.sources().take(SOURCES_SHOWN).map(named).collect();
        log::info!("Starting from {}.", sources.join(", "));
    }

    /// Those that the model learnt for a search's Gaussian process.
    pub fn scales(&self) -> &Scales {
        &self.model.scales
    }

    /// The sources of [`Self::sources`].
    pub(super) fn drawn_on(&self) -> impl Iterator<Item = &Source> {
        self.weights.iter().map(|source| &*self.model.sources[source.run])
    }

    /// The source of this very GPU and size, if they were tuned.
    pub(super) fn own_run(&self) -> Option<&Source> {
        let [size] = &self.sizes[..] else { return None };
        let run = self.model.about.runs.iter().position(|run| run.is_of(&self.device, size))?;
        Some(&self.model.sources[run])
    }

    /// What each of the sources that it draws on says.
    fn ask_sources(&self, configs: &[Config]) -> Result<Vec<SourceEstimates>> {
        self.drawn_on().map(|source| source.estimates(configs)).collect()
    }

    /// The weighted mean of those answers. `failures_in` gives the indices of what a run saw fail.
    fn combine<'s, Failures: IntoIterator<Item = usize>>(
        &self,
        answers: impl IntoIterator<Item = &'s SourceEstimates>,
        failures_in: impl Fn(usize) -> Failures,
    ) -> Vec<Estimate> {
        let weighted: Vec<_> = answers.into_iter().zip(self.weights.iter().map(|source| source.weight)).collect();
        let mut estimates = self.model.weighting.combine(&weighted);
        // A GPU's resources are the same at any size.
        for (index, run) in self.model.about.runs.iter().enumerate() {
            if run.failures > 0 && Similarity::of(&run.device, &self.device) == Similarity::SameCard {
                failures_in(index).into_iter().for_each(|failed| estimates[failed].risk = 1.0);
            }
        }
        estimates
    }

    fn combine_for(&self, configs: &[Config], answers: &[SourceEstimates]) -> Vec<Estimate> {
        self.combine(answers, |run| self.model.sources[run].failures_among(configs))
    }

    /// What it expects of each configuration.
    pub fn estimates(&self, configs: &[Config]) -> Result<Vec<Estimate>> {
        Ok(self.combine_for(configs, &self.ask_sources(configs)?))
    }

    /// The same for those of its model's shortlist.
    pub(super) fn estimates_of(&self, shortlist: &Shortlist) -> Vec<Estimate> {
        let answers = self.weights.iter().map(|source| &shortlist.estimates[source.run]);
        self.combine(answers, |run| shortlist.failures[run].iter().copied())
    }

    /// The estimates, and the same knowledge as a Gaussian process takes it: the new run may follow
    /// any source more than the mean does, and configurations that did alike elsewhere do alike here. It adds to
    /// the `plain` points of the same configurations.
    pub fn points(&self, plain: Points, configs: &[Config]) -> Result<(Points, Vec<Estimate>)> {
        let answers = self.ask_sources(configs)?;
        let estimates = self.combine_for(configs, &answers);
        let mean: Vec<f32> = estimates.iter().map(|estimate| warp(estimate.merit)).collect();
        // Models store their scales under these names.
        let mut trends = vec![Column { scale: "mean".into(), usual: MEAN_TREND, values: mean.clone() }];
        let mut traits = plain.traits;
        for (answer, source) in answers.iter().zip(&self.weights) {
            // Halfway to equal weights, so that measurements can still bring out a source that has little.
            let weight = 0.5 * (source.weight + 1.0 / answers.len() as f32);
            let factor = weight.sqrt();
            let departures = answer.merit.iter().zip(&mean).map(|(merit, mean)| factor * (warp(*merit) - mean));
            trends.push(Column { scale: "sources".into(), usual: SOURCE_TREND, values: departures.collect() });
            let merits = answer.merit.iter().map(|merit| factor * merit);
            traits.push(Column { scale: "merit elsewhere".into(), usual: MERIT_DISTANCE, values: merits.collect() });
        }
        Ok((Points { mean, trends, traits }, estimates))
    }

    /// The weighted geometric mean of the sources' best values, each scaled to the first size. `None` if one of them
    /// cannot be scaled.
    fn expected_best(&self) -> Option<f64> {
        let size = self.size();
        let growth = self.model.about.growth();
        let mut log_best = 0.0;
        for source in &self.weights {
            let Some(scale) = self.model.sources[source.run].scale else { continue };
            if !scale.has_ratios() {
                return None;
            }
            let its_size = &self.model.about.runs[source.run].size;
            let are_known = size.is_known() && its_size.is_known();
            let log_ratio = if are_known { size.log_volume() - its_size.log_volume() } else { 0.0 };
            log_best += f64::from(source.weight) * (scale.best.ln() + growth * log_ratio);
        }
        Some(log_best.exp())
    }

    /// Gives the objective's value at a merit. It is the sources' best, scaled to the size but not to the GPU.
    pub fn values(&self) -> impl Fn(f32) -> Option<f64> + use<> {
        let mut scale = self.drawn_on().find_map(|source| source.scale);
        if let (Some(scale), Some(best)) = (&mut scale, self.expected_best()) {
            scale.best = best;
        }
        move |merit| Some(scale?.value(merit.into())).filter(|value| value.is_finite())
    }
}
