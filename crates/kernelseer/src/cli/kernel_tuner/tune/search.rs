//! A search as the user meets it, live or replayed: its cache, its progress, its table.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_kernel_tuner::formats::{Journal, Origin, Recorded};
use kernelseer_kernel_tuner::{
    Bench, Budget, Candidates, Chooser, Config, Entry, Model, Objective, Prior, Results, Run, Session, Share, Step,
    describe, same_device,
};

use super::Flags;
use super::recorder::{Meter, note_resuming, stop_on_signal};
use super::report::Report;
use crate::cli::console::{self, note};
use crate::cli::flags::Common;
use crate::cli::kernel_tuner::figure;

/// If this many fail before one runs, the fault is in the kernel or its T1 file, not in them.
const HOPELESS: usize = 60;

pub struct Search<'a> {
    pub flags: &'a Flags,
    /// With the one run that the measurements go into.
    pub results: Results,
    pub objective: Objective,
    pub candidates: Candidates,
    pub model: Option<Model>,
    pub budget: Budget,
    pub default: Option<Config>,
    /// What a replay answers from.
    pub record: Option<&'a Run>,
}

impl Search<'_> {
    fn introduce(&self, prior: &Prior) {
        let run = &self.results.runs[0];
        let sources =
            prior.sources().take(3).map(|(it, share)| format!("{} at {} ({:.0}%)", it.device, it.size, 100.0 * share));
        note(format!("Starting from {}.", Vec::from_iter(sources).join(", ")));
        if self.record.is_some()
            && prior.sources().any(|(it, _)| same_device(&it.device, &run.device) && it.size == run.size)
        {
            note("warning: the model was trained on this GPU and size, so this replay says nothing about a new one.");
        }
        if let Some(own) = self.model.as_ref().map(|model| &model.about.objective).filter(|own| **own != self.objective)
        {
            note(format!("warning: the model's objective is {}, and this run's is {}.", own.name, self.objective.name));
        }
    }

    fn allowed(&self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let mut kept = Vec::new();
        for entry in entries {
            kept.extend(self.candidates.contains(&entry.config)?.then_some(entry));
        }
        Ok(kept)
    }

    /// What all shares measured in earlier rounds.
    fn gathered(&self, origin: &Origin) -> Result<Vec<Entry>> {
        let Some(path) = self.flags.shares.part().and_then(|part| part.last_round()) else { return Ok(Vec::new()) };
        let entries = Recorded::read(path)?.map(|found| found.entries_for(&self.results, origin)).transpose();
        self.allowed(entries.with_context(|| path.display().to_string())?.unwrap_or_default())
    }

    pub fn run(self, bench: &mut dyn Bench, origin: &Origin, common: Common) -> Result<()> {
        let Self { flags, results, objective, budget, record, .. } = &self;
        let (mut run, is_live) = (results.runs[0].clone(), record.is_none());
        let table = flags.table.as_ref().map(|path| flags.table_flags.open(path, results, objective)).transpose()?;
        let prior = self.model.as_ref().map(|model| Prior::new(model, &run.device, std::slice::from_ref(&run.size)));
        prior.iter().for_each(|prior| self.introduce(prior));
        let chooser = Chooser::new(&self.candidates, prior.as_ref(), objective, common.seed)?;
        let share =
            flags.shares.part().map_or(Share::WHOLE, |it| Share { index: it.shard.index(), count: it.shard.count() });
        run.entries = self.gathered(origin)?;
        let budget = share.budget(*budget, run.entries.len(), self.candidates.all().map(<[_]>::len));

        let mut journal = None;
        if let Some(path) = &flags.output {
            let (opened, earlier) = Journal::open(path, results, objective, origin)?;
            let (all, mut own) = (earlier.len(), self.allowed(earlier)?);
            note_resuming(path, opened.dropped_torn_line, own.len());
            let (forbidden, gathered) =
                (all - own.len(), HashSet::<_>::from_iter(run.entries.iter().map(|it| &it.config)));
            own.retain(|entry| !gathered.contains(&entry.config));
            ensure!(
                own.iter().all(|entry| share.has(&entry.config)),
                "{}: it has configurations of another share. Give each share its own file; to divide a run anew, \
                 --gather it and name the result with --after",
                path.display()
            );
            run.entries.extend(own);
            if forbidden > 0 {
                note(format!(
                    "{}: {forbidden} entries are no longer allowed; they stay, but do not count.",
                    path.display()
                ));
            }
            journal = Some(opened);
        }
        // A replay looks the default up, which costs no measurement and tells the search nothing.
        let default = self.default.as_ref().filter(|default| is_live && share.has(default));
        let mut session = Session::new(chooser.within(share), bench, budget, &run.entries, default)?;
        let (stop, start, earlier, mut reported) = (stop_on_signal()?, Instant::now(), run.entries.len(), Vec::new());
        let mut meter = Meter::new(budget);
        let mut best = run.ranked(objective).first().map(|(_, value)| *value);
        while !stop.load(Ordering::Relaxed) {
            match session.step()? {
                Step::Done => break,
                Step::Waiting => {}
                Step::Warning(warning) => meter.warn(&warning),
                Step::Measured(mut entry) => {
                    if is_live {
                        session.stamp(&mut entry);
                    }
                    journal.iter_mut().try_for_each(|journal| journal.append(&entry))?;
                    if let Some(failure) = entry.failure.filter(|failure| is_live && !reported.contains(failure)) {
                        let (config, kind) = (describe(&results.names, &entry.config), failure.name());
                        meter.warn(&format!(
                            "{config}: {kind} (more of this kind are only recorded): {}",
                            entry.detail()
                        ));
                        reported.push(failure);
                    }
                    let values = best.into_iter().chain(entry.value(objective));
                    best = values.min_by(|a, b| objective.cost(*a).total_cmp(&objective.cost(*b)));
                    run.entries.push(entry);
                }
            }
            let new = run.entries.len() - earlier;
            if is_live && best.is_none() && new >= HOPELESS {
                break;
            }
            let so_far = best.map_or(String::new(), |best| format!(", best {} {}", objective.name, figure(best)));
            meter.show(run.entries.len(), session.elapsed(), new as f64 / start.elapsed().as_secs_f64(), &so_far);
        }
        drop(meter);
        let interrupted = stop.swap(true, Ordering::Relaxed);
        journal.map(Journal::close).transpose()?;
        // A small share may well have nothing that runs.
        let telling = flags.shares.part().is_none() || run.entries.len() >= HOPELESS;
        if let Some(last) = run.entries.last().filter(|_| is_live && best.is_none() && !interrupted && telling) {
            bail!("none of {} configurations ran; the last: {}", run.entries.len(), last.detail());
        }

        let report = Report::new(&self, &run, &session, earlier, interrupted);
        table.filter(|_| best.is_some()).map(|table| table.write(vec![run])).transpose()?;
        console::summary(common.json, &report, || report.lines())?;
        let interrupt = kernelseer_core::Interrupt::default();
        if interrupted {
            interrupt.request();
        }
        flags.shares.end(&interrupt)
    }
}
