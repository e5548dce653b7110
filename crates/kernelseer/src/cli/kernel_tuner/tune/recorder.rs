//! TRANSITIONAL: the parts of a run that the loop of `core` has too.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;
use kernelseer_core::Budget;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::console::{self, note};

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
        Self { budget, bar: console::bar(BAR_STEPS, ""), logged: Instant::now() }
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
        log::warn!("{warning}");
    }
}
