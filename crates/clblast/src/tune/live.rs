//! A run on this machine's device: table by table, a search and then its final.

use std::time::{Duration, Instant};

use anyhow::Result;
use kernelseer_core::{Budget, Interrupt, Journal, Run, Tuning};

use super::background::LiveBench;
use super::finals::Final;
use super::journal::{Journals, OpenJournal};
use super::measurement::{Measurement, Outcome};
use super::options::Options;
use super::plan::{Plan, workload_of};
use super::schedule::{Claim, final_patience, lateness, round_size, search_budget};
use super::search::Search;
use super::summary::{Summary, TunedTable};
use super::table_format::{Mode, time_spent};
use super::threshold::{self, LADDER};
use crate::bench::{Fault, FaultKind, Rival, Settings, Testbed, Verdict, Workers};
use crate::description::Description;
use crate::formats::{Cause, ChosenRow, Origin};
use crate::gemm::Lattice;
use crate::knowledge::Knowledge;
use crate::model::{KnownDevice, Predictor, Ranking};
use crate::outputs::Outputs;
use crate::space::{Constraints, Family, GemmSize, Row, Rows, Slot, Version, Workload};

/// A table of the run.
struct Task {
    plan: Plan,
    /// The installed library's row for the device, if it can tell.
    own_row: Option<Row>,
}

/// A run under way.
struct LiveRun<'a> {
    options: &'a Options,
    local: &'a Description,
    constraints: Constraints,
    /// What the model and other files say of the device.
    known: KnownDevice,
    interrupt: &'a Interrupt,
    worker_count: usize,
    bench: LiveBench,
    journals: Journals<'a>,
    finished: Vec<TunedTable>,
    out_of_time: Vec<Slot>,
}

impl LiveRun<'_> {
    fn tune_all(&mut self, tasks: &[Task]) -> Result<()> {
        let claim = |slot: Slot| Claim { family: slot.family, spent: time_spent(self.journals.earlier(slot)) };
        let mut claims: Vec<Claim> = tasks.iter().map(|task| claim(task.plan.slot())).collect();
        for (index, task) in tasks.iter().enumerate() {
            if self.interrupt.is_requested() {
                break;
            }
            let slot = task.plan.slot();
            let budget = search_budget(self.options.budget, &claims, index);
            // Rows that were tuned for a user's sizes are of no use unless the threshold gives them those sizes.
            let is_needed = slot.family == Family::GemmRoutine && !self.rows_of_gemm(slot).is_empty();
            if budget == Budget::Time(Duration::ZERO) && self.journals.earlier(slot).is_empty() && !is_needed {
                self.out_of_time.push(slot);
                continue;
            }
            let OpenJournal { mut journal, earlier } = self.journals.take(&task.plan)?;
            claims[index].spent = if slot.family == Family::GemmRoutine {
                self.tune_threshold(task, &mut journal, time_spent(&earlier))?
            } else {
                let label = format!("{slot} (table {} of {})", index + 1, tasks.len());
                self.tune_kernel(task, budget, label, &mut journal, earlier)?
            };
            journal.close()?;
        }
        Ok(())
    }

    /// Returns the time spent on the table, that of earlier runs included.
    fn tune_kernel(
        &mut self,
        task: &Task,
        budget: Budget,
        label: String,
        journal: &mut Journal<Measurement>,
        earlier: Vec<Measurement>,
    ) -> Result<Duration> {
        let Task { plan, .. } = task;
        let chooser =
            plan.chooser(&self.known, |trial| Some(Lattice::wide(trial, self.constraints)), self.options.seed);
        let mut search = Search::new(plan.slot(), chooser, &earlier);
        search.label = label;
        search.round_size = round_size(plan.slot().family, budget, self.worker_count);
        self.bench.begin(plan.trial().weighted_part(), search.round_size);
        let run = Tuning::attended(budget, earlier, Some(journal), self.interrupt).run(&mut search, &mut self.bench)?;
        if run.interrupted {
            return Ok(run.elapsed);
        }
        if run.records.is_empty() {
            self.out_of_time.push(plan.slot());
            return Ok(run.elapsed);
        }
        self.hold_final(task, run, final_patience(budget), journal)
    }

    /// Holds the final and writes it down, unless it is interrupted. Returns the time spent on the table.
    fn hold_final(
        &mut self,
        task: &Task,
        run: Run<Measurement>,
        patience: Duration,
        journal: &mut Journal<Measurement>,
    ) -> Result<Duration> {
        let start = Instant::now();
        let slot = task.plan.slot();
        // An earlier run may have been for a release that allows more. Its rows stay in the file as they are.
        let mut entrants = run.records.clone();
        entrants.retain(|measurement| self.constraints.objection(slot, &measurement.row).is_none());
        for entrant in entrants.iter_mut().filter(|entrant| entrant.fault().is_none()) {
            if self.known.objection(slot, &entrant.row) == Some(Cause::Wrong) {
                let reason = "another run found its output wrong".into();
                entrant.outcome = Outcome::Rejected(Fault { kind: FaultKind::Wrong, reason });
            }
        }
        let trial = task.plan.trial();
        let finalists = entrants.clone();
        let hold = move |workers: &mut Workers| {
            workers.begin_comparison(trial);
            Final::hold(workers, finalists, patience)
        };
        let Some(held) = self.bench.wait_for(self.interrupt, hold)? else { return Ok(run.elapsed) };

        let spent = run.elapsed.saturating_add(start.elapsed());
        let rejected = run.failures().values().sum::<usize>() + warn_of_rejections(slot, &entrants, &held);
        let winner = held.winner.clone().unwrap_or_else(|| self.rejected_example(slot, &held, &run.records[0]));
        let table = self.conclude(task, &winner, held, spent, journal)?;
        log::info!("{slot}: measured {} new rows; {} in {:.1} s so far", run.new, run.records.len(), table.seconds);
        self.finished.push(TunedTable { measured: run.records.len(), new_measurements: run.new, rejected, ..table });
        Ok(spent)
    }

    /// The winners so far among the kernels that GEMM runs, in the precision of its `threshold`.
    fn rows_of_gemm(&self, threshold: Slot) -> Rows {
        let winners = winners(&self.finished).into_iter().filter(|winner| winner.slot.precision == threshold.precision);
        winners.filter(|winner| winner.slot.family.is_run_by_gemm()).map(|row| (row.slot.family, row.row)).collect()
    }

    /// It is measured anew by every run, since the kernels' rows may have changed. Returns the time spent on it.
    fn tune_threshold(
        &mut self,
        task: &Task,
        journal: &mut Journal<Measurement>,
        before: Duration,
    ) -> Result<Duration> {
        let start = Instant::now();
        let slot = task.plan.slot();
        let has_room = |&edge: &usize| self.local.admit_size(GemmSize::cube(edge), slot.precision).is_ok();
        let contest = threshold::Contest {
            trial: task.plan.trial(),
            has_users_sizes: !task.plan.workload.is_standard(),
            rungs: LADDER.into_iter().filter(has_room).count(),
            rows: self.rows_of_gemm(slot),
        };
        let Some((winner, held)) = self.bench.wait_for(self.interrupt, move |workers| contest.hold(workers))? else {
            return Ok(before);
        };
        let spent = before.saturating_add(start.elapsed());
        let table = self.conclude(task, &winner, held, spent, journal)?;
        log::info!("{slot}: compared both kernels in {:.1} s", table.seconds);
        self.finished.push(table);
        Ok(spent)
    }

    /// Says whether the library's own row stays, and writes the final down.
    fn conclude(
        &self,
        task: &Task,
        winner: &Rival,
        mut held: Final,
        spent: Duration,
        journal: &mut Journal<Measurement>,
    ) -> Result<TunedTable> {
        let verdict = Verdict::new(&task.plan.trial(), winner, &held.library, self.options.seed);
        let is_librarys = verdict.correct && winner.row == task.own_row;
        let default_kept = is_librarys || verdict.speedup().is_some_and(|speedup| speedup <= 1.0);
        if default_kept {
            held.concede();
        }
        for measurement in &mut held.measurements {
            measurement.elapsed = spent;
        }
        journal.append(&held.measurements)?;
        let measured = held.measurements.len();
        let seconds = spent.as_secs_f64();
        Ok(TunedTable { verdict, default_kept, measured, new_measurements: measured, rejected: 0, seconds })
    }

    /// The row that stands for a table without a winner: the first in its final, or else the `first` in its file.
    fn rejected_example(&self, slot: Slot, held: &Final, first: &Measurement) -> Rival {
        let example = held.measurements.first().unwrap_or(first);
        let objection = self.constraints.objection(slot, &example.row).map(Fault::illegal);
        Rival { fault: objection.or(example.fault().cloned()), ..Rival::of(&example.row) }
    }
}

/// Names the rows in which only the final found a fault, and counts them.
fn warn_of_rejections(slot: Slot, entrants: &[Measurement], held: &Final) -> usize {
    let mut count = 0;
    for (before, after) in entrants.iter().zip(&held.measurements) {
        if let (None, Some(fault)) = (before.fault(), after.fault()) {
            log::warn!("{slot} with {} left the final: {fault}", slot.family.spell(&after.row));
            count += 1;
        }
    }
    count
}

/// The rows that passed their finals, and beat the library's own. Where the whole of GEMM has failed, none of its
/// kernels' rows is trusted.
fn winners(tables: &[TunedTable]) -> Vec<ChosenRow> {
    let has_failed = |slot: Slot| tables.iter().any(|table| table.verdict.slot == slot && !table.verdict.correct);
    let is_trusted =
        |slot: Slot| !(slot.family.is_run_by_gemm() && has_failed(Slot { family: Family::GemmRoutine, ..slot }));
    let winning = tables.iter().filter(|table| table.verdict.correct && !table.default_kept);
    let chosen =
        |verdict: &Verdict| ChosenRow { slot: verdict.slot, row: verdict.row.clone(), origin: Origin::Measured };
    winning.map(|table| chosen(&table.verdict)).filter(|chosen| is_trusted(chosen.slot)).collect()
}

/// The tables in the order of tuning, each with a ranking that leans towards the installed library's row.
fn tasks(
    rankings: Vec<Ranking>,
    workload: &Workload,
    is_allowed: impl Fn(Slot, &Row) -> bool,
    workers: &mut Workers,
) -> Vec<Task> {
    let mut tasks = Vec::new();
    for mut ranking in rankings {
        let slot = ranking.slot;
        let own_rows = workers.own_rows(slot.precision);
        let own_row = own_rows.get(&slot.family).cloned();
        if let Some(row) = own_row.as_ref().filter(|row| is_allowed(slot, row)) {
            ranking.lean_towards(row);
        }
        let threshold = own_rows.get(&Family::GemmRoutine).map(|row| row[0]);
        tasks.push(Task { plan: Plan { ranking, workload: workload_of(slot.family, workload, threshold) }, own_row });
    }
    tasks.sort_by_key(|task| lateness(task.plan.slot().family));
    tasks
}

/// Measures the most promising rows of each table, or goes on doing so, and writes the winners.
pub fn tune(options: &Options, settings: Settings, interrupt: &Interrupt) -> Result<Summary> {
    let Testbed { local, slots, version: installed, mut workers } =
        Testbed::open(settings, &options.selection.single_by_default(), &options.workload, options.seed)?;
    let device = &local.device;
    let knowledge = Knowledge::load(&options.sources, options.seed)?;
    let version = installed.unwrap_or(Version::LAST_FAULTY).min(options.wanted_version(&knowledge));
    let outputs = Outputs { device, destinations: &options.destinations, knowledge: &knowledge, version };
    outputs.prepare(&slots, options.journals(&slots))?;
    let constraints = Constraints { limits: local.limits, version };
    let predictor = Predictor::new(&knowledge.model, device)?;
    let known = KnownDevice { compute_units: Some(local.compute_units), ..predictor.own().clone() };
    let is_allowed = |slot, row: &Row| {
        constraints.objection(slot, row).is_none() && !known.objection(slot, row).is_some_and(Cause::is_fault)
    };
    let tasks = tasks(predictor.rankings(&slots, constraints)?, &options.workload, is_allowed, &mut workers);
    let mode = Mode::Live { compute_units: local.compute_units };

    let _listening = interrupt.listen();
    let mut run = LiveRun {
        options,
        local: &local,
        constraints,
        known,
        interrupt,
        worker_count: workers.count(),
        bench: LiveBench::new(workers),
        journals: Journals::open(&options.output, device, mode, tasks.iter().map(|task| &task.plan))?,
        finished: Vec::new(),
        out_of_time: Vec::new(),
    };
    run.tune_all(&tasks)?;
    run.finished.sort_by_key(|table| (table.verdict.slot.family == Family::GemmRoutine, table.verdict.slot));
    if !run.finished.is_empty() {
        outputs.write(&winners(&run.finished))?;
    }
    Ok(Summary::live(device.clone(), installed, run.finished, run.out_of_time, interrupt.is_requested()))
}
