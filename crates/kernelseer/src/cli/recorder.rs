//! A measuring run as the user meets it: its file, its progress line, and Ctrl-C.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use kernelseer_core::Budget;
use kernelseer_dbcsr::bench::Bench;
use kernelseer_dbcsr::formats::Journal;
use kernelseer_dbcsr::kernel::{Observation, Setup, Status};
use kernelseer_dbcsr::origin;
use kernelseer_dbcsr::tune::{
    History, Listener, Progress, Strategy, {self},
};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::console::{
    note, {self},
};

/// Without a terminal, as in a batch job, progress is a line this often.
const LOG_EVERY: Duration = Duration::from_secs(20);
const BAR_STEPS: usize = 1000;

/// Is set by Ctrl-C or a termination, which end the measuring. Once it is set, they end the program.
pub fn stop_on_signal() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// Says what was found in the file that a run continues.
pub fn note_resuming(path: &Path, dropped_torn_line: bool, earlier: usize) {
    if dropped_torn_line {
        note(format!("{}: dropped an unfinished last line.", path.display()));
    }
    if earlier > 0 {
        note(format!("{}: resuming after {earlier} measurements, which count towards the budget.", path.display()));
    }
}

/// The progress line of a run.
pub struct Meter {
    budget: Budget,
    bar: ProgressBar,
    logged: Instant,
}

impl Meter {
    pub fn new(budget: Budget) -> Self {
        Self { budget, bar: console::styled_bar(BAR_STEPS, "{bar:20} {wide_msg}"), logged: Instant::now() }
    }

    /// `rate` is in measurements a second, and `rest` ends the line.
    pub fn show(&mut self, measurements: usize, elapsed: Duration, rate: f64, rest: &str) {
        let (share, seconds_left) = match self.budget {
            Budget::Time(limit) => (elapsed.div_duration_f64(limit), limit.saturating_sub(elapsed).as_secs_f64()),
            Budget::Measurements(limit) => {
                (measurements as f64 / limit as f64, limit.saturating_sub(measurements) as f64 / rate.max(1.0))
            }
        };
        let left = humantime::format_duration(Duration::from_secs(seconds_left as u64));
        let line = format!("{left} left, {measurements} measured, {rate:.0}/s{rest}");
        if self.bar.is_hidden() && self.logged.elapsed() > LOG_EVERY {
            self.logged = Instant::now();
            note(&line);
        }
        self.bar.set_position((share * BAR_STEPS as f64) as u64);
        self.bar.set_message(line);
    }

    pub fn warn(&self, warning: &str) {
        self.bar.suspend(|| note(format!("warning: {warning}")));
    }
}

/// What a run did.
#[derive(Debug, Serialize)]
pub struct Run {
    #[serde(flatten)]
    setup: Setup,
    /// Whether the times were copied from a record.
    pub replay: bool,
    /// Rows in the file, failures included.
    measurements: usize,
    /// Those that this run added.
    new_measurements: usize,
    failures: BTreeMap<Status, usize>,
    seconds: f64,
    per_second: f64,
    probe_gain: Option<f64>,
    pub interrupted: bool,
}

impl Run {
    pub fn lines(&self, path: &Path) -> Vec<String> {
        let Self { setup, measurements, new_measurements: new, seconds, per_second, .. } = self;
        let mut lines = vec![match self.replay {
            true => format!("Replayed {new} recorded configurations ({setup}); nothing was measured."),
            false => format!(
                "Measured {new} configurations, {per_second:.0} a second ({setup}); {seconds:.0} s spent in all."
            ),
        }];
        let failures =
            Vec::from_iter(self.failures.iter().map(|(status, count)| format!(", {count} {}", status.name())));
        lines.push(format!("{} holds {measurements} rows{}.", path.display(), failures.concat()));
        lines.extend(self.probe_gain.map(|gain| {
            format!("On probe shapes kept out of training, the model's choice is {gain:.2}x the generic kernel.")
        }));
        if self.interrupted {
            lines.push("Interrupted; the same command goes on from here.".into());
        }
        lines
    }
}

/// Appends to the observation file and shows progress.
pub struct Recorder {
    journal: Journal,
    meter: Meter,
    /// The kinds of failure that the user has heard of.
    reported: Vec<Status>,
}

impl Recorder {
    /// Opens or continues the file.
    pub fn open(path: &Path, bench: &dyn Bench) -> Result<(Journal, History)> {
        let (journal, earlier) = Journal::open(path, &bench.setup())?;
        ensure!(
            earlier.iter().all(|row| row.has_origin(origin::REPLAY) != bench.is_live()),
            "{}: replayed and live measurements cannot share a file; name another output",
            path.display()
        );
        note_resuming(path, journal.dropped_torn_line, earlier.len());
        Ok((journal, History::new(earlier)))
    }

    /// Runs the strategy.
    pub fn run(
        journal: Journal,
        strategy: &mut dyn Strategy,
        bench: &mut dyn Bench,
        history: &mut History,
        budget: Budget,
    ) -> Result<Run> {
        let (stop, earlier) = (stop_on_signal()?, history.rows().len());
        let mut recorder = Self { journal, meter: Meter::new(budget), reported: vec![Status::Ok] };
        let progress = tune::run(strategy, bench, history, budget, &stop, &mut recorder)?;
        stop.store(true, Ordering::Relaxed);

        let mut failures = BTreeMap::new();
        for row in history.rows().iter().filter(|row| row.outcome.status != Status::Ok) {
            *failures.entry(row.outcome.status).or_default() += 1;
        }
        Ok(Run {
            setup: (*bench.setup()).clone(),
            replay: !bench.is_live(),
            measurements: progress.measurements,
            new_measurements: progress.measurements - earlier,
            failures,
            seconds: progress.elapsed.as_secs_f64(),
            per_second: progress.rate,
            probe_gain: progress.gain,
            interrupted: progress.interrupted,
        })
    }
}

impl Listener for Recorder {
    fn record(&mut self, observations: &[Observation]) -> Result<()> {
        self.journal.append(observations)?;
        for Observation { shape, config, outcome, .. } in observations {
            if !self.reported.contains(&outcome.status) && !outcome.detail.is_empty() {
                self.reported.push(outcome.status);
                self.warn(&format!(
                    "{shape} {config}: {} (more of this kind are only recorded): {}",
                    outcome.status.name(),
                    outcome.detail
                ));
            }
        }
        Ok(())
    }

    fn progress(&mut self, progress: &Progress) {
        let Progress { measurements, elapsed, rate, gain, .. } = *progress;
        let gain = gain.map_or(String::new(), |gain| format!(", {gain:.2}x the generic kernel on probe shapes"));
        self.meter.show(measurements, elapsed, rate, &gain);
    }

    fn warn(&mut self, warning: &str) {
        self.meter.warn(warning);
    }
}
