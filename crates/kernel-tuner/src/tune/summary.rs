//! What a run found, as one value for both text and JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use kernelseer_core::{Ratio, Run};
use serde::Serialize;

use super::finals::{Final, decisive};
use super::plan::Plan;
use crate::figure::figure;
use crate::formats::Heading;
use crate::results::{Entry, Objective, TIME, best, ranked};
use crate::space::{Config, NamedConfig, Size};

/// What a run found. Times are in milliseconds, and are the final's if there was one.
#[derive(Debug, Serialize)]
pub struct Summary {
    kernel: String,
    device: String,
    size: Size,
    /// Whether the values were copied from a recording.
    replay: bool,
    /// Failures included.
    measurements: usize,
    /// Those that this run added.
    new_measurements: usize,
    failures: BTreeMap<&'static str, usize>,
    objective: String,
    best_configuration: Option<NamedConfig>,
    best_value: Option<f64>,
    best_time: Option<f64>,
    default_configuration: Option<NamedConfig>,
    default_value: Option<f64>,
    default_time: Option<f64>,
    /// The best value in a replay's recording.
    optimum: Option<f64>,
    /// Those of the search, over all its runs.
    seconds: f64,
    slowest_choice_ms: f64,
    interrupted: bool,
    #[serde(rename = "final", skip_serializing_if = "Option::is_none")]
    held_final: Option<Final>,
}

/// The best value that a replay could have found.
fn optimum(plan: &Plan) -> Option<f64> {
    let ranked = ranked(&plan.recording()?.entries, &plan.objective);
    let best = ranked.iter().find(|ranked| plan.candidates.contains(&ranked.entry.config).unwrap_or(false))?;
    Some(best.value)
}

impl Summary {
    pub(super) fn new(
        plan: &Plan,
        heading: &Heading,
        default: Option<&Config>,
        run: &Run<Entry>,
        held_final: Option<Final>,
        slowest_choice: Duration,
    ) -> Self {
        let decisive = decisive(run, held_final.as_ref());
        let best = best(decisive, &plan.objective).map(|best| best.entry);
        let known = plan.recording().map_or(&run.records, |recording| &recording.entries);
        let default = decisive.iter().chain(known).find(|entry| Some(&entry.config) == default);
        let named = |entry: &Entry| NamedConfig::new(&heading.names, &entry.config);
        let value = |entry: &Entry| entry.value(&plan.objective);
        let time = |entry: &Entry| entry.value(&Objective::time());
        Self {
            kernel: heading.kernel.clone(),
            device: heading.device.clone(),
            size: heading.size.clone(),
            replay: !plan.is_live(),
            measurements: run.records.len(),
            new_measurements: run.new,
            failures: run.failures(),
            objective: plan.objective.name.clone(),
            best_configuration: best.map(named),
            best_value: best.and_then(value),
            best_time: best.and_then(time),
            default_configuration: default.map(named),
            default_value: default.and_then(value),
            default_time: default.and_then(time),
            optimum: optimum(plan),
            seconds: run.elapsed.as_secs_f64(),
            slowest_choice_ms: 1e3 * slowest_choice.as_secs_f64(),
            interrupted: run.interrupted,
            held_final,
        }
    }

    /// Such as `time 1.500 ms`.
    fn shown(&self, value: f64) -> String {
        let unit = if self.objective == TIME { " ms" } else { "" };
        format!("{} {}{unit}", self.objective, figure(value))
    }

    fn count_line(&self) -> String {
        let Self { new_measurements: new, measurements, device, seconds, .. } = self;
        let failures: String = self.failures.iter().map(|(kind, count)| format!(", {count} failed ({kind})")).collect();
        if self.replay {
            format!("Replayed {new} recorded configurations; nothing was measured. {measurements} in all{failures}.")
        } else {
            format!("Measured {new} configurations on {device}. {measurements} in all{failures}, in {seconds:.0} s.")
        }
    }

    fn best_line(&self) -> String {
        match (self.best_value, &self.best_configuration) {
            (Some(value), Some(configuration)) => format!("Best: {} with {configuration}", self.shown(value)),
            _ => "None of them ran.".into(),
        }
    }

    /// Without a final there is one pair of times, and so no interval.
    fn gain_over_default(&self) -> Option<Ratio> {
        match &self.held_final {
            Some(held_final) => held_final.gain_over_default,
            None => Some(Ratio { geometric_mean: self.default_time? / self.best_time?, interval: None }),
        }
    }

    fn default_line(&self) -> String {
        let value = self.default_value.map_or("it failed".into(), |value| self.shown(value));
        let mut line = format!("Default: {value}");
        if let Some(Ratio { geometric_mean: gain, interval }) = self.gain_over_default() {
            line += &format!("; the best is {gain:.2}x as fast");
            if let Some([low, high]) = interval {
                line += &format!(" (95% interval {low:.2} to {high:.2})");
            }
        }
        line
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.count_line()];
        if let Some(held_final) = &self.held_final {
            lines.extend(held_final.lines());
        }
        lines.push(self.best_line());
        if self.default_configuration.is_some() {
            lines.push(self.default_line());
        }
        if let Some(optimum) = self.optimum {
            lines.push(format!("The record's optimum: {}", self.shown(optimum)));
        }
        if self.interrupted {
            lines.push("Interrupted; the same command goes on from here.".into());
        }
        lines
    }
}
