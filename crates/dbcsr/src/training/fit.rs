//! The steps from observations and winners to a model.

use anyhow::{Context, Result};

use super::data::Data;
use super::example::Example;
use super::folds::{Fold, fit_members};
use super::ranking::RankingRounds;
use super::ranking_group::Level;
use super::settings::{Effort, Training};
use super::template::Template;
use super::winner::Winner;
use super::{calibration, networks, quality, weights};
use crate::model::conformal::Intervals;
use crate::model::fitted::Model;
use crate::model::member::Member;

/// A table that would count less than this beside the nearest device's is left out: it would cost as much time as any
/// other, and change next to nothing.
const LEAST_RELEVANCE: f32 = 0.01;

impl Training<'_> {
    /// Fits the model. The same data and seed give the same model.
    pub fn fit(self) -> Result<Model> {
        let weighted = weights::of_winners(self.winners, &self.setup.device.limits);
        let relevant = weighted.iter().filter(|weighted| weighted.weight >= LEAST_RELEVANCE);
        let winners: Vec<Winner> = relevant.map(|weighted| weighted.winner.clone()).collect();
        Training { winners: &winners, ..self }.fit_relevant()
    }

    fn fit_relevant(&self) -> Result<Model> {
        let data = Data::of(self)?;
        let folds = Fold::draw(&data.shapes, self.seed);
        let examples = weights::examples(&data.timed, &self.setup.device.limits, self.seed);
        let members = self.regress(&data, &examples, &folds);
        let template = Template::new(self, &data)?;
        let mut model = members.map(|members| template.with_members(members));
        if !self.winners.is_empty() {
            let level = if data.has_enough_timings { Level::Teacher } else { Level::Table };
            let rounds =
                RankingRounds { training: self, measured: &examples, folds: &folds, template: &template, level };
            model = rounds.run(model.as_ref());
        }
        let mut model = model.context("there is nothing to learn from")?;

        model.about.quality = quality::measure(self, &model.learnt.members, &folds, &data.timed);
        if self.effort == Effort::Full {
            model.learnt.intervals = self.calibrate(&model.learnt.members, &data, &examples, &folds);
        }
        Ok(model)
    }

    /// The members after they have learnt the measurements. With too few of those, they are the prior's.
    fn regress(&self, data: &Data, examples: &[Example], folds: &[Fold; 2]) -> Option<[Member; 2]> {
        let prior_members = self.prior.map(|prior| &prior.learnt.members);
        if !data.has_enough_timings {
            return prior_members.cloned();
        }
        Some(fit_members(folds, |fold| {
            let prior = prior_members.map(|members| &members[fold.member]);
            networks::regress(&fold.training_set(examples), prior, self.effort, fold.seed)
        }))
    }

    /// On the measurements, or with too few of those on the tables' recorded speeds.
    fn calibrate(&self, members: &[Member; 2], data: &Data, examples: &[Example], folds: &[Fold; 2]) -> Intervals {
        if data.has_enough_timings {
            return calibration::fit(members, folds, examples, self.seed);
        }
        let recorded: Vec<Example> = self.winners.iter().map(Winner::example).collect();
        calibration::fit(members, folds, &recorded, self.seed)
    }
}
