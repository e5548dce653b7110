//! What a search found.

use std::collections::BTreeMap;

use kernelseer_kernel_tuner::{Entry, Objective, Run, Session, Size, describe, object};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::search::Search;
use crate::cli::kernel_tuner::figure;

#[derive(Serialize)]
pub struct Report {
    kernel: String,
    device: String,
    size: Size,
    /// Whether the values were copied from a record.
    replay: bool,
    /// Failures included.
    measurements: usize,
    /// Those that this run added.
    new_measurements: usize,
    failures: BTreeMap<&'static str, usize>,
    objective: String,
    best_configuration: Option<Map<String, Json>>,
    best_value: Option<f64>,
    /// In milliseconds, as all times.
    best_time: Option<f64>,
    default_configuration: Option<Map<String, Json>>,
    default_value: Option<f64>,
    default_time: Option<f64>,
    /// The best value in a replay's record.
    optimum: Option<f64>,
    seconds: f64,
    slowest_choice_ms: f64,
    interrupted: bool,
    #[serde(skip)]
    best_text: String,
}

impl Report {
    pub fn new(search: &Search, run: &Run, session: &Session, earlier: usize, interrupted: bool) -> Self {
        let (names, objective) = (&search.results.names, &search.objective);
        let best = run.ranked(objective).first().map(|(entry, _)| *entry);
        let default =
            search.record.unwrap_or(run).entries.iter().find(|entry| Some(&entry.config) == search.default.as_ref());
        let mut failures = BTreeMap::new();
        for failure in run.entries.iter().filter_map(|entry| entry.failure) {
            *failures.entry(failure.name()).or_default() += 1;
        }
        let value = |entry: Option<&Entry>, objective: &Objective| entry?.value(objective);
        let allowed = |entry: &Entry| search.candidates.contains(&entry.config).unwrap_or(false);
        Self {
            kernel: search.results.kernel.clone(),
            device: run.device.clone(),
            size: run.size.clone(),
            replay: search.record.is_some(),
            measurements: run.entries.len(),
            new_measurements: run.entries.len() - earlier,
            failures,
            objective: objective.name.clone(),
            best_configuration: best.map(|entry| object(names, &entry.config)),
            best_value: value(best, objective),
            best_time: value(best, &Objective::time()),
            default_configuration: default.map(|entry| object(names, &entry.config)),
            default_value: value(default, objective),
            default_time: value(default, &Objective::time()),
            optimum: search
                .record
                .and_then(|it| it.ranked(objective).into_iter().find(|it| allowed(it.0)))
                .map(|it| it.1),
            seconds: session.elapsed().as_secs_f64(),
            slowest_choice_ms: 1e3 * session.slowest_choice.as_secs_f64(),
            interrupted,
            best_text: best.map(|entry| describe(names, &entry.config)).unwrap_or_default(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let Self { new_measurements: new, measurements, device, seconds, objective, .. } = self;
        let failures =
            String::from_iter(self.failures.iter().map(|(kind, count)| format!(", {count} failed ({kind})")));
        let mut lines = vec![match self.replay {
            true => format!(
                "Replayed {new} recorded configurations; nothing was measured. {measurements} in all{failures}."
            ),
            false => format!(
                "Measured {new} configurations on {device}. {measurements} in all{failures}, in {seconds:.0} s."
            ),
        }];
        let shown =
            |value: f64| format!("{objective} {}{}", figure(value), if objective == "time" { " ms" } else { "" });
        lines.push(
            self.best_value
                .map_or("None of them ran.".into(), |best| format!("Best: {} with {}", shown(best), self.best_text)),
        );
        if self.default_configuration.is_some() {
            let gain = self
                .default_time
                .zip(self.best_time)
                .map(|(default, best)| format!("; the best is {:.2}x as fast", default / best));
            lines.push(format!(
                "Default: {}{}",
                self.default_value.map_or("it failed".into(), shown),
                gain.unwrap_or_default()
            ));
        }
        lines.extend(self.optimum.map(|optimum| format!("The record's optimum: {}", shown(optimum))));
        lines.extend(self.interrupted.then(|| "Interrupted; the same command goes on from here.".into()));
        lines
    }
}
