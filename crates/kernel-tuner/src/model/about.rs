//! What a model was trained on, and how its best value grows with the problem's size.

use kernelseer_core::table;
use serde::{Deserialize, Serialize};

use crate::figure::figure;
use crate::results::{Objective, same_device};
use crate::space::Size;

/// The usual growth counts as much as two runs whose log volumes differ by the root of this, which is by a quarter.
/// That is little, so it decides only where no GPU has two sizes that differ clearly.
const USUAL_GROWTH_WEIGHT: f64 = 0.05;

/// One run that a model was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TrainingRun {
    pub device: String,
    pub size: Size,
    /// Its entries, failures included.
    pub measurements: usize,
    /// Those that failed.
    pub failures: usize,
    /// Whether its file kept only the best.
    pub winners_only: bool,
    /// The best value of the objective.
    pub best: Option<f64>,
}

impl TrainingRun {
    /// Whether it is of this GPU and size.
    pub fn is_of(&self, device: &str, size: &Size) -> bool {
        same_device(&self.device, device) && self.size == *size
    }

    /// The logarithm of its best value, if that can be set against its size.
    fn log_best(&self) -> Option<f64> {
        self.best.filter(|best| *best > 0.0 && self.size.is_known()).map(f64::ln)
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.device.clone(),
            self.size.to_string(),
            self.measurements.to_string(),
            self.failures.to_string(),
            self.best.map_or("-".into(), figure),
            if self.winners_only { "winners only".into() } else { String::new() },
        ]
    }
}

/// What a model was trained on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    /// The kernel's name, which may be empty.
    pub(crate) kernel: String,
    /// Its tunable parameters.
    pub(crate) parameters: Vec<String>,
    pub(crate) objective: Objective,
    pub(crate) runs: Vec<TrainingRun>,
}

impl About {
    /// The power of a problem's volume with which the best value grows: a ridge regression on the steps between the
    /// runs of each GPU. Without such runs, a cost grows in proportion and a rate stays.
    pub(super) fn growth(&self) -> f64 {
        let usual = if self.objective.higher_is_better { 0.0 } else { 1.0 };
        let mut products = USUAL_GROWTH_WEIGHT * usual;
        let mut squares = USUAL_GROWTH_WEIGHT;
        for (index, run) in self.runs.iter().enumerate() {
            if let Some(earlier) = self.runs[..index].iter().rfind(|earlier| earlier.device == run.device)
                && let (Some(log_best), Some(earlier_log_best)) = (run.log_best(), earlier.log_best())
            {
                let step = run.size.log_volume() - earlier.size.log_volume();
                products += step * (log_best - earlier_log_best);
                squares += step.powi(2);
            }
        }
        products / squares
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let kernel = if self.kernel.is_empty() { "a kernel" } else { &self.kernel };
        let mut lines = vec![
            format!("A model of {kernel}, for {}.", self.objective),
            format!("Parameters: {}", self.parameters.join(", ")),
        ];
        let header = ["GPU", "size", "entries", "failed", "best"];
        lines.extend(table::with_header(&header, self.runs.iter().map(TrainingRun::cells)));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_is_learnt_within_a_gpu_and_not_between_two() {
        let run = |device: &str, size, best| TrainingRun {
            device: device.into(),
            size: Size::from([size]),
            measurements: 1,
            failures: 0,
            winners_only: false,
            best: Some(best),
        };
        let growth =
            |runs| About { kernel: String::new(), parameters: Vec::new(), objective: Objective::time(), runs }.growth();
        assert_eq!(growth(vec![run("A", 10, 1.0), run("B", 100, 100.0)]), 1.0);
        // With a step of ln 10, whose square is 5.3019: (0.05 + 2 * 5.3019) / (0.05 + 5.3019).
        assert!((growth(vec![run("A", 10, 1.0), run("A", 100, 100.0)]) - 1.9907).abs() < 1e-4);
    }
}
