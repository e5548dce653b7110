//! What `validate` and `tune` report of a row: whether it is correct, and its speed beside another's.

use std::collections::BTreeMap;

use kernelseer_core::stats::{geometric_mean, quantile};
use kernelseer_core::{Ratio, table};
use serde::Serialize;

use super::fault::Fault;
use super::rival::Rival;
use crate::space::{Row, Slot};

/// A row beside another, timed in turns.
#[derive(Clone, Debug, Serialize)]
struct Comparison {
    /// The row's fastest call.
    milliseconds: f64,
    /// The other's.
    other_milliseconds: f64,
    /// The geometric mean over the turns of the other's time over the row's.
    speedup: f64,
    /// A 95% interval for that mean.
    interval: Option<[f64; 2]>,
    /// The quartiles of the turns' ratios.
    quartiles: [f64; 2],
}

impl Comparison {
    /// `None` unless both are sound and were timed.
    fn new(rival: &Rival, other: &Rival, seed: u64) -> Option<Self> {
        if !rival.is_sound() || !other.is_sound() {
            return None;
        }
        let turns = rival.milliseconds.iter().zip(&other.milliseconds);
        let ratios: Vec<f64> = turns.map(|(time, other_time)| other_time / time).collect();
        let ratio = Ratio::of(&ratios, seed)?;
        Some(Self {
            milliseconds: rival.fastest(),
            other_milliseconds: other.fastest(),
            speedup: ratio.geometric_mean,
            interval: ratio.interval,
            quartiles: [quantile(&ratios, 0.25)?, quantile(&ratios, 0.75)?],
        })
    }

    fn ratio(&self) -> Ratio {
        Ratio { geometric_mean: self.speedup, interval: self.interval }
    }

    fn cells(&self) -> [String; 4] {
        [
            format!("{:.3}", self.milliseconds),
            format!("{:.3}", self.other_milliseconds),
            format!("{:.2}", self.speedup),
            self.interval.map_or("-".into(), |[low, high]| format!("{low:.2}-{high:.2}")),
        ]
    }
}

/// What became of a row that was run, or refused.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub slot: Slot,
    #[serde(skip)]
    pub row: Row,
    parameters: BTreeMap<&'static str, u32>,
    pub correct: bool,
    /// Why it must not be used.
    fault: Option<Fault>,
    /// What kept its rival from being timed.
    other_fault: Option<Fault>,
    comparison: Option<Comparison>,
}

impl Verdict {
    /// Of `rival`, which must be a given row and not the library's, after its turns with `other`.
    pub fn new(slot: Slot, rival: &Rival, other: &Rival, seed: u64) -> Self {
        let row = rival.row.clone().expect("the library's own row is only ever the other rival");
        Self {
            slot,
            parameters: slot.family.by_name(&row),
            row,
            correct: rival.is_sound(),
            fault: rival.fault.clone(),
            other_fault: other.fault.clone(),
            comparison: Comparison::new(rival, other, seed),
        }
    }

    /// Whether it loses to its rival by more than the scatter of the turns.
    pub fn is_surely_slower(&self) -> bool {
        self.comparison.as_ref().is_some_and(|comparison| comparison.ratio().is_surely_slower())
    }

    /// The geometric mean of the speed-ups.
    pub fn mean_speedup(verdicts: &[Self]) -> Option<f64> {
        let comparisons = verdicts.iter().filter_map(|verdict| verdict.comparison.as_ref());
        let speedups: Vec<f64> = comparisons.map(|comparison| comparison.speedup).collect();
        geometric_mean(&speedups)
    }

    fn cells(&self) -> Vec<String> {
        let correct = if self.correct { "yes" } else { "NO" };
        let mut cells = vec![self.slot.to_string(), correct.into()];
        match &self.comparison {
            Some(comparison) => cells.extend(comparison.cells()),
            None => cells.extend(["-"; 4].map(String::from)),
        }
        cells.push(self.slot.family.spell(&self.row));
        cells
    }

    /// A table of the rows beside their rivals, which are called `other`, and then the faults and the total.
    pub fn lines(verdicts: &[Self], other: &str) -> Vec<String> {
        let header = ["table", "correct", "ms", other, "speed-up", "95% interval", "row"];
        let mut lines = table::with_header(&header, verdicts.iter().map(Self::cells));
        for Self { slot, fault, other_fault, .. } in verdicts {
            if let Some(fault) = fault {
                lines.push(format!("{slot}: {fault}"));
            }
            if let Some(fault) = other_fault {
                lines.push(format!("{slot}, the {other} row: {fault}"));
            }
        }
        let correct = verdicts.iter().filter(|verdict| verdict.correct).count();
        let mut total = format!("{correct} of {} rows are correct.", verdicts.len());
        if let Some(speedup) = Self::mean_speedup(verdicts) {
            total += &format!(" The speed-up is {speedup:.2} (geometric mean).");
        }
        lines.push(total);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Family;

    fn verdict(times: &[f64], other_times: &[f64]) -> Verdict {
        let slot = Slot::single(Family::Xgemv);
        let rival = Rival { milliseconds: times.into(), ..Rival::of(&vec![64, 2]) };
        let other = Rival { milliseconds: other_times.into(), ..Rival::library() };
        Verdict::new(slot, &rival, &other, 0)
    }

    #[test]
    fn the_speedup_is_the_geometric_mean_of_the_turns() {
        // The ratios are 1, 1 and 8, whose median would be 1.
        let comparison = verdict(&[2.0, 3.0, 1.0], &[2.0, 3.0, 8.0]).comparison.unwrap();
        assert!((comparison.speedup - 2.0).abs() < 1e-12);
        assert_eq!([comparison.milliseconds, comparison.other_milliseconds], [1.0, 2.0]);
        assert_eq!(comparison.quartiles, [1.0, 4.5]);
    }

    #[test]
    fn a_row_loses_only_beyond_the_scatter() {
        assert!(verdict(&[1.1, 1.2, 1.1, 1.2, 1.1], &[1.0; 5]).is_surely_slower());
        assert!(!verdict(&[1.5, 0.8, 1.4, 0.8, 1.1], &[1.0; 5]).is_surely_slower());
    }

    #[test]
    fn the_text_has_a_line_for_each_row_and_the_total() {
        let expected = [
            "table     correct     ms  default  speed-up  95% interval  row",
            "xgemv_32  yes      1.000    2.000      2.00  2.00-2.00     WGS1=64 WPT1=2",
            "1 of 1 rows are correct. The speed-up is 2.00 (geometric mean).",
        ];
        assert_eq!(Verdict::lines(&[verdict(&[1.0, 1.0], &[2.0, 2.0])], "default"), expected);
    }
}
