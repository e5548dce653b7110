//! What `validate` and `tune` report of a row: whether it is correct, and its speed beside another's.

use std::collections::BTreeMap;

use kernelseer_core::stats::{geometric_mean, quantile};
use kernelseer_core::{Ratio, table};
use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::rival::{Rival, lowest};
use super::trial::{Timed, Trial};
use crate::space::{Family, Row, Slot};

/// A row beside another, timed in turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// `None` unless both were timed.
    fn new(times: &[f64], other_times: &[f64], seed: u64) -> Option<Self> {
        let ratios: Vec<f64> = times.iter().zip(other_times).map(|(time, other_time)| other_time / time).collect();
        let ratio = Ratio::of(&ratios, seed)?;
        Some(Self {
            milliseconds: lowest(times),
            other_milliseconds: lowest(other_times),
            speedup: ratio.geometric_mean,
            interval: ratio.interval,
            quartiles: [quantile(&ratios, 0.25)?, quantile(&ratios, 0.75)?],
        })
    }

    fn is_surely_slower(&self) -> bool {
        Ratio { geometric_mean: self.speedup, interval: self.interval }.is_surely_slower()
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

/// The same at one of several sizes of GEMM.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct AtSize {
    size: String,
    /// Its part in the row's time.
    weight: f64,
    /// Whether it is the size of the library's tuner.
    standard: bool,
    comparison: Comparison,
}

impl AtSize {
    fn all(trial: &Trial, rival: &Rival, other: &Rival, seed: u64) -> Vec<Self> {
        let at_size = |(index, &Timed { problem, weight }): (usize, &Timed)| {
            Some(Self {
                size: problem.gemm_size()?.to_string(),
                weight,
                standard: trial.is_standard(problem),
                comparison: Comparison::new(rival.by_problem.get(index)?, other.by_problem.get(index)?, seed)?,
            })
        };
        trial.timed.iter().enumerate().filter_map(at_size).collect()
    }

    fn cells(&self) -> Vec<String> {
        let mut cells = vec![format!("  {}", self.size), String::new()];
        cells.extend(self.comparison.cells());
        let is_only_reported = self.standard && self.weight == 0.0;
        cells.push(if is_only_reported { "the standard size".into() } else { format!("weight {}", self.weight) });
        cells
    }
}

/// What became of a row that was run, or refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub slot: Slot,
    #[serde(skip)]
    pub row: Row,
    parameters: BTreeMap<String, u32>,
    pub correct: bool,
    /// Why it must not be used.
    fault: Option<Fault>,
    /// What kept its rival from being timed.
    other_fault: Option<Fault>,
    comparison: Option<Comparison>,
    /// Empty unless it was timed at several.
    #[serde(default)]
    sizes: Vec<AtSize>,
}

impl Verdict {
    /// Of `rival`, which must be a given row and not the library's, after its turns with `other`.
    pub fn new(trial: &Trial, rival: &Rival, other: &Rival, seed: u64) -> Self {
        let row = rival.row.clone().expect("the library's own row is only ever the other rival");
        let are_sound = rival.is_sound() && other.is_sound();
        let has_sizes = are_sound && trial.timed.len() > 1;
        Self {
            slot: trial.slot,
            parameters: trial.slot.family.names().map(String::from).zip(row.iter().copied()).collect(),
            row,
            correct: rival.is_sound(),
            fault: rival.fault.clone(),
            other_fault: other.fault.clone(),
            comparison: Comparison::new(&rival.milliseconds, &other.milliseconds, seed).filter(|_| are_sound),
            sizes: if has_sizes { AtSize::all(trial, rival, other, seed) } else { Vec::new() },
        }
    }

    /// Its speed over its rival's, if both ran.
    pub fn speedup(&self) -> Option<f64> {
        self.comparison.as_ref().map(|comparison| comparison.speedup)
    }

    /// Whether it loses to its rival by more than the scatter of the turns.
    pub fn is_surely_slower(&self) -> bool {
        self.comparison.as_ref().is_some_and(Comparison::is_surely_slower)
    }

    /// Whether it does not, but loses so at one of its sizes.
    pub fn is_slower_in_part(&self) -> bool {
        !self.is_surely_slower() && self.sizes.iter().any(|size| size.comparison.is_surely_slower())
    }

    /// The geometric mean of the speed-ups. That of the whole GEMM repeats its kernels', so it counts only without any.
    pub fn mean_speedup(verdicts: &[Self]) -> Option<f64> {
        let mean_of = |is_counted: fn(&&Self) -> bool| {
            let speedups: Vec<f64> = verdicts.iter().filter(is_counted).filter_map(Self::speedup).collect();
            geometric_mean(&speedups)
        };
        mean_of(|verdict| verdict.slot.family != Family::GemmRoutine).or_else(|| mean_of(|_| true))
    }

    fn cells(&self) -> Vec<String> {
        let correct = if self.correct { "yes" } else { "NO" };
        let mut cells = vec![self.slot.to_string(), correct.into()];
        match &self.comparison {
            Some(comparison) => cells.extend(comparison.cells()),
            None => cells.extend(["-"; 4].map(String::from)),
        }
        let pairs: Vec<String> = self.parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
        cells.push(pairs.join(" "));
        cells
    }

    /// A header, and the rows beside their rivals, which are called `other`. Each row is followed by its sizes.
    pub fn table(verdicts: &[Self], other: &str) -> Vec<Vec<String>> {
        let header = ["table", "correct", "ms", other, "speed-up", "95% interval", "row"];
        let mut rows = vec![header.map(String::from).into()];
        for verdict in verdicts {
            rows.push(verdict.cells());
            rows.extend(verdict.sizes.iter().map(AtSize::cells));
        }
        rows
    }

    /// What that table does not show: the faults, what stands for the whole of GEMM, and the total.
    pub fn remarks(verdicts: &[Self], other: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for Self { slot, fault, other_fault, comparison, .. } in verdicts {
            if let Some(fault) = fault {
                lines.push(format!("{slot}: {fault}"));
            }
            if let Some(fault) = other_fault {
                lines.push(format!("{slot}, the {other} row: {fault}"));
            }
            if slot.family == Family::GemmRoutine && comparison.is_some() {
                lines.push(format!("{slot} is GEMM as a program calls it, with each side's rows and threshold."));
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

    /// Both, for the terminal.
    pub fn lines(verdicts: &[Self], other: &str) -> Vec<String> {
        [table::columns(&Self::table(verdicts, other)), Self::remarks(verdicts, other)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::Workload;
    use crate::testing::workload;

    fn verdict(times: &[f64], other_times: &[f64]) -> Verdict {
        let slot = Slot::single(Family::Xgemv);
        let rival = Rival { milliseconds: times.into(), ..Rival::of(&vec![64, 2]) };
        let other = Rival { milliseconds: other_times.into(), ..Rival::library() };
        Verdict::new(&Trial::new(slot, &Workload::default()), &rival, &other, 0)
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
    fn a_users_sizes_are_shown_with_the_standard_one() {
        let trial = Trial::new(Slot::single(Family::GemmRoutine), &workload("8x16x32:3"));
        let timed = |user: f64, standard: f64| Rival {
            milliseconds: vec![user; 2],
            by_problem: vec![vec![user; 2], vec![standard; 2]],
            ..Rival::of(&vec![64])
        };
        let lines = Verdict::lines(&[Verdict::new(&trial, &timed(1.0, 8.0), &timed(2.0, 4.0), 0)], "default");
        assert_eq!(lines[2], "  8x16x32                  1.000    2.000      2.00  2.00-2.00     weight 3");
        assert_eq!(lines[3], "  1024x1024x1024           8.000    4.000      0.50  0.50-0.50     the standard size");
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
