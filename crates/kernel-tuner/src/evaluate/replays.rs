//! Leave-one-out cross-validation of the search and its baselines, with each recorded run in the place of a GPU.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Result, ensure};
use kernelseer_core::stats::geometric_mean;
use kernelseer_core::terminal::{ProgressBar, bar};
use kernelseer_core::{Budget, Shard, Tuning};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::blocks::Blocks;
use super::options::{Method, Options};
use super::summary::{Case, Summary};
use crate::bench::replay;
use crate::inputs::{Dataset, Inputs, read_model};
use crate::model::{MIN_MERIT, MeritScale, Model, Prior};
use crate::results::{Objective, RecordedRun, Results};
use crate::space::{Candidates, Config};
use crate::tune::{Optimiser, Search};

/// Sums of log merits are sorted as whole numbers of so many to 1, so that those that differ only by rounding tie.
const SORT_RESOLUTION: f64 = 1e9;

/// The merit of each configuration that ran.
type Merits<'a> = HashMap<&'a Config, f64>;

fn merits<'a>(run: &'a RecordedRun, objective: &Objective) -> Merits<'a> {
    let ranked = run.ranked(objective);
    let Some(scale) = MeritScale::of(objective, ranked.iter().map(|ranked| ranked.value)) else { return Merits::new() };
    ranked.into_iter().map(|ranked| (&ranked.entry.config, scale.merit(ranked.value).into())).collect()
}

/// The runs that can be replayed: those with more than their winners.
fn replayable(dataset: &Dataset) -> impl Iterator<Item = &RecordedRun> {
    dataset.results.runs.iter().filter(|run| !run.winners_only && run.has_values(&dataset.objective))
}

/// One run that is replayed, with what may be known of the others.
struct Fold<'a> {
    run: &'a RecordedRun,
    objective: &'a Objective,
    candidates: Candidates,
    merits: &'a Merits<'a>,
    /// For each candidate, the sum of its log merits in the other runs. `None` if there is no other.
    log_merits_elsewhere: Option<HashMap<Config, f64>>,
    /// The user's model.
    given: Option<&'a Model>,
    /// Else this one of the other runs.
    unfitted: Option<Model>,
    /// It takes how runs relate from these, which are one for each seed.
    fits: &'a HashMap<u64, Model>,
    /// The largest budget.
    length: usize,
}

impl Fold<'_> {
    fn shuffled(&self, seed: u64) -> Vec<Config> {
        let mut order = self.candidates.all().unwrap_or_default().to_vec();
        order.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        order
    }

    /// Ties are in random order.
    fn best_first(&self, log_merits: &HashMap<Config, f64>, seed: u64) -> Vec<Config> {
        let mut order = self.shuffled(seed);
        order.sort_by_cached_key(|config| (SORT_RESOLUTION * -log_merits[config]) as u64);
        order
    }

    /// The user's, or else that of the other runs.
    fn model(&self, seed: u64) -> Option<Model> {
        let fitted = self.unfitted.as_ref().zip(self.fits.get(&seed)).map(|(model, fit)| model.fitted_as(fit));
        self.given.cloned().or(fitted).or_else(|| self.unfitted.clone())
    }

    fn search(&self, model: Option<&Model>, seed: u64) -> Result<Vec<Config>> {
        let prior = model.map(|model| Prior::new(model, &self.run.device, &self.run.size));
        let optimiser = Optimiser::new(Cow::Borrowed(&self.candidates), prior, self.objective, Shard::WHOLE, seed)?;
        let budget = Budget::Measurements(self.length);
        let mut search = Search::new(optimiser, budget, &[], None);
        let run = Tuning::unattended(budget).run(&mut search, &mut replay(self.run))?;
        Ok(run.records.into_iter().map(|entry| entry.config).collect())
    }

    /// What a method measures, in its order. `None` if it needs other runs, and there are none.
    fn order(&self, method: Method, seed: u64) -> Result<Option<Vec<Config>>> {
        Ok(match method {
            Method::Model => self.model(seed).map(|model| self.search(Some(&model), seed)).transpose()?,
            Method::BestElsewhere => self.log_merits_elsewhere.as_ref().map(|sums| self.best_first(sums, seed)),
            Method::FromNothing => Some(self.search(None, seed)?),
            Method::Random => Some(self.shuffled(seed)),
        })
    }

    /// For each budget, the geometric mean over the seeds of the best merit that a method has found by then.
    fn score(&self, method: Method, options: &Options) -> Result<Option<Vec<f64>>> {
        let orders: Option<Vec<Vec<Config>>> =
            options.seeds.par_iter().map(|&seed| self.order(method, seed)).collect::<Result<_>>()?;
        let Some(orders) = orders else { return Ok(None) };
        // A search that has found nothing that runs scores as the slowest configuration.
        let slowest = self.merits.values().copied().fold(1.0, f64::min);
        let mean_at = |&budget: &usize| {
            let best_found = |order: &Vec<Config>| {
                order.iter().take(budget).filter_map(|config| self.merits.get(config)).copied().fold(slowest, f64::max)
            };
            geometric_mean(&orders.iter().map(best_found).collect::<Vec<_>>())
        };
        Ok(options.budgets.iter().map(mean_at).collect())
    }
}

/// For each candidate, the sum of its log merits in these runs. What did not run in one has the lowest merit there.
fn log_merit_sums(candidates: &Candidates, runs: &[&Merits]) -> Option<HashMap<Config, f64>> {
    let log_merit = |merits: &Merits, config: &Config| merits.get(config).copied().unwrap_or(MIN_MERIT).ln();
    let with_sum = |config: &Config| (config.clone(), runs.iter().map(|merits| log_merit(merits, config)).sum());
    (!runs.is_empty()).then(|| candidates.all().unwrap_or_default().iter().map(with_sum).collect())
}

/// For each block, a fit for each seed to the runs outside it. There is none if nothing ran in those.
fn fits(of_all_runs: &Model, blocks: &Blocks, seeds: &[u64]) -> Result<Vec<HashMap<u64, Model>>> {
    let of_block = |block| match of_all_runs.only(|run| blocks.block_of(&run.device, &run.size) != Some(block)) {
        Some(others) => seeds.par_iter().map(|&seed| Ok((seed, others.fitted(seed)?))).collect(),
        None => Ok(HashMap::new()),
    };
    (0..blocks.count()).into_par_iter().map(of_block).collect()
}

/// The cases of one kernel. A `given` model takes the place of one that is trained on the other runs.
fn cases(dataset: &Dataset, given: Option<&Model>, options: &Options, bar: &ProgressBar) -> Result<Vec<Case>> {
    let Dataset { results, objective } = dataset;
    for RecordedRun { device, size, .. } in replayable(dataset) {
        let was_seen = given.is_some_and(|model| model.about.runs.iter().any(|trained| trained.is_of(device, size)));
        ensure!(!was_seen, "the model was trained on {device} at the size {size}, so it cannot be scored there");
    }
    let blocks = Blocks::new(results, replayable(dataset), options.leave_out);
    let of_all_runs = Model::unfitted(results, objective)?;
    let needs_fits = given.is_none() && options.wanted_methods().any(|method| method == Method::Model);
    let fits = fits(&of_all_runs, &blocks, if needs_fits { &options.seeds } else { &[] })?;
    let all_merits: Vec<Merits> = results.runs.iter().map(|run| merits(run, objective)).collect();

    let mut cases = Vec::new();
    for run in replayable(dataset) {
        let RecordedRun { device, size, .. } = run;
        let shown = results.runs.iter().zip(&all_merits);
        let shown = shown.filter(|(other, _)| !blocks.hides(run, &other.device, &other.size));
        let merits_elsewhere: Vec<&Merits> = shown.map(|(_, merits)| merits).collect();
        let candidates = Candidates::within_thread_limit(&results.names, run.configs())?;
        let fold = Fold {
            run,
            objective,
            merits: &merits(run, objective),
            log_merits_elsewhere: log_merit_sums(&candidates, &merits_elsewhere),
            candidates,
            given,
            unfitted: of_all_runs.only(|other| !blocks.hides(run, &other.device, &other.size)),
            fits: &fits[blocks.block_of(device, size).expect("each replayed run is in a block")],
            length: options.budgets.iter().copied().max().unwrap_or(0),
        };
        for method in options.wanted_methods() {
            if let Some(merits) = fold.score(method, options)? {
                let kernel = results.kernel.clone();
                cases.push(Case { kernel, device: device.clone(), size: size.clone(), method, merits });
            }
        }
        bar.inc(1);
    }
    Ok(cases)
}

/// Replays each run of the inputs, which may be of several kernels.
pub fn evaluate(inputs: &Inputs, options: &Options) -> Result<Summary> {
    let datasets = inputs.read_by_kernel()?;
    let runs = datasets.iter().flat_map(replayable).count();
    ensure!(runs > 0, "there is nothing to replay; that takes a cache or a T4 file with a configuration that ran");
    let bar = bar(runs, "runs");
    let mut all_cases = Vec::new();
    for dataset in &datasets {
        let Results { kernel, names, .. } = &dataset.results;
        let given = options.model.as_ref().map(|path| read_model(path, kernel, names, &inputs.files[0])).transpose()?;
        all_cases.extend(cases(dataset, given.as_ref(), options, &bar)?);
    }
    Ok(Summary::new(options, all_cases))
}

#[cfg(test)]
mod tests {
    use super::super::options::LeaveOut;
    use super::*;
    use crate::testing::{results, run, timed};

    /// The summary of two runs of the same three configurations, each of which is best at another one.
    fn summary(other_device: &str, other_size: u64, leave_out: Option<LeaveOut>) -> Summary {
        let entries = |times: [f64; 3]| (1..).zip(times).map(|(x, time)| timed(&[x], time)).collect();
        let runs = vec![run("A", 9, entries([1.0, 2.0, 9.0])), run(other_device, other_size, entries([8.0, 1.0, 9.0]))];
        let dataset = Dataset { results: results(runs), objective: Objective::time() };
        let options = Options { model: None, budgets: vec![1, 3], seeds: vec![0, 1], leave_out, methods: Vec::new() };
        Summary::new(&options, cases(&dataset, None, &options, &ProgressBar::hidden()).unwrap())
    }

    #[test]
    fn each_run_is_scored_by_what_the_other_would_have_chosen() {
        for summary in [summary("B", 9, None), summary("A", 18, None)] {
            // Each first tries the other's winner, which has the merit 1/2 or 1/8.
            let [first, all] = summary.merits[&Method::BestElsewhere][..] else { panic!("two budgets") };
            assert!((first - 0.25).abs() < 1e-12 && all == 1.0, "{summary:?}");
            assert_eq!(summary.merits.len(), 4);
        }
    }

    #[test]
    fn without_another_run_only_the_methods_that_need_none_are_scored() {
        let methods: Vec<Method> = summary("A", 18, Some(LeaveOut::Gpu)).merits.into_keys().collect();
        assert_eq!(methods, [Method::FromNothing, Method::Random]);
    }
}
