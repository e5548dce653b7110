//! A run that measures or replays here and now: the whole of it, or one shard.

use std::borrow::Cow;

use anyhow::{Result, bail};
use kernelseer_core::shard::Part;
use kernelseer_core::{GIVE_UP_AFTER, Interrupt, Journal, Run, Shard, Tuning};

use super::finals::{Final, decisive};
use super::optimiser::Optimiser;
use super::plan::{Plan, Source};
use super::resume::{Start, resume};
use super::search::Search;
use super::shard::belongs_to;
use super::summary::Summary;
use crate::bench::{Bench, Live, Settings, replay};
use crate::formats::{CacheJournal, Heading, Origin};
use crate::model::{Model, Prior};
use crate::results::{Entry, RecordedRun, best};
use crate::space::Config;

/// A plan on one GPU, or on a recording of one.
struct Tuner<'a> {
    plan: &'a Plan,
    cache: CacheJournal,
    /// `None` for a replay without a problem.
    default: Option<Config>,
    part: Option<Part<'a>>,
    interrupt: &'a Interrupt,
}

/// Measures or replays within the budget, holds the final, and writes what the plan asks for. With a `part`, it does
/// one shard's work.
pub fn tune(plan: &Plan, part: Option<Part>, settings: &Settings, interrupt: &Interrupt) -> Result<Summary> {
    let cache_of = |run, origin| CacheJournal::new(Heading::new(&plan.kernel, run, &plan.objective), origin);
    match &plan.source {
        Source::Live { problem, default } => {
            let mut live = Live::open(problem, default, settings)?;
            log::info!("Measuring {} on {}.", problem.kernel(), live.device());
            let run =
                RecordedRun { spelt_size: problem.spelt_size(), ..RecordedRun::new(live.device(), &problem.size) };
            let cache = cache_of(&run, Origin::live(live.source_hash()));
            Tuner { plan, cache, default: Some(default.clone()), part, interrupt }.run(&mut live)
        }
        Source::Replay { recording, problem } => {
            let default = problem.as_ref().map(|problem| problem.default_among(&plan.candidates)).transpose()?;
            let cache = cache_of(recording, Origin::replayed());
            Tuner { plan, cache, default, part, interrupt }.run(&mut replay(recording))
        }
    }
}

impl Tuner<'_> {
    fn run(&self, bench: &mut Bench) -> Result<Summary> {
        let plan = self.plan;
        let heading = &self.cache.heading;
        let table = plan.open_table()?;
        let prior = plan.model.as_ref().map(|model| self.prior(model));
        let shard = self.part.map_or(Shard::WHOLE, |part| part.shard);
        let optimiser =
            Optimiser::new(Cow::Borrowed(&plan.candidates), prior, &plan.objective, shard, plan.options.seed)?;

        let Start { mut journal, earlier, budget } = resume(plan, &self.cache, self.part)?;
        // A replay looks the default up, which costs no measurement and tells the search nothing.
        let baseline = self.default.as_ref().filter(|default| plan.is_live() && belongs_to(default, shard));
        let mut search = Search::new(optimiser, budget, &earlier, baseline);
        let _listening = self.interrupt.listen();
        let mut run = Tuning::attended(budget, earlier, journal.as_mut(), self.interrupt).run(&mut search, bench)?;
        self.check_that_any_ran(&run)?;

        let held_final = self.hold_final(bench, &run, journal.as_mut())?;
        if let Some(journal) = journal {
            journal.close()?;
        }
        run.interrupted = self.interrupt.is_requested();

        let decisive = decisive(&run, held_final.as_ref());
        if let Some(table) = table
            && best(decisive, &plan.objective).is_some()
        {
            table.write(vec![heading.run(decisive.to_vec())])?;
        }
        Ok(Summary::new(plan, heading, self.default.as_ref(), &run, held_final, search.slowest_choice))
    }

    /// A replay would only repeat its times, and a shard's best are not the run's.
    fn hold_final(
        &self,
        bench: &mut Bench,
        run: &Run<Entry>,
        journal: Option<&mut Journal<Entry>>,
    ) -> Result<Option<Final>> {
        if !self.plan.is_live() || self.part.is_some() || run.interrupted {
            return Ok(None);
        }
        let names = &self.plan.kernel.names;
        let record = |wrong: &[Entry]| journal.map_or(Ok(()), |journal| journal.append(wrong));
        Final::hold(bench, names, &run.records, self.default.as_ref(), self.plan.options.seed, self.interrupt, record)
    }

    /// The model's view of this GPU and size. It says what that rests on.
    fn prior<'m>(&self, model: &'m Model) -> Prior<'m> {
        let Heading { device, size, .. } = &self.cache.heading;
        let prior = Prior::new(model, device, size);
        prior.announce();
        if !self.plan.is_live() && prior.sources().any(|(run, _)| run.is_of(device, size)) {
            log::warn!("the model was trained on this GPU and size, so this replay says nothing about a new one.");
        }
        let learnt = &model.about.objective;
        if *learnt != self.plan.objective {
            log::warn!("the model's objective is {}, and this run's is {}.", learnt.name, self.plan.objective.name);
        }
        prior
    }

    /// A live run that ends without a time is trouble, even if it was too short for the loop to give up.
    fn check_that_any_ran(&self, run: &Run<Entry>) -> Result<()> {
        // A small shard may well have nothing that runs.
        let is_small_shard = self.part.is_some() && run.records.len() < GIVE_UP_AFTER;
        let is_excused = !self.plan.is_live() || run.interrupted || is_small_shard;
        if let Some(last) = run.records.last()
            && !is_excused
            && best(&run.records, &self.plan.objective).is_none()
        {
            bail!("none of {} configurations ran; the last: {}", run.records.len(), last.detail());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
