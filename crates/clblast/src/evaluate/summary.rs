//! The scores of an evaluation, as one value for both text and JSON.

use std::collections::BTreeMap;

use kernelseer_core::stats::{geometric_mean, mean};
use kernelseer_core::table;
use serde::Serialize;
use strum::VariantArray;

use super::cases::{Case, Method, Speed};
use crate::space::Family;

/// What the columns mean whose names do not say it.
const LEGEND: [&str; 4] = [
    "unproven: needs a larger work-group or more local memory than any of the device's own rows.",
    "exact, distance: the share of rows equal to the tuned one, and the mean doublings by which a value is off.",
    "speed: the share of the best measured speed (geometric mean), in the tables that have timings. A row that",
    "the device never measured counts as its median row there, and in `at worst` as its slowest.",
];

/// What is hidden along with a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub(super) enum LeftOut {
    /// Only devices that have copies of its rows.
    Device,
    /// Its whole architecture. For a device without one, all such devices of its vendor and type.
    Architecture,
}

/// One method, over all devices and tables.
#[derive(Debug, Serialize)]
struct Score {
    method: Method,
    /// The tables for which it gave a row.
    rows: usize,
    illegal: usize,
    unproven: usize,
    /// The fraction of rows that equal the tuned one.
    exact: Option<f64>,
    /// The mean number of doublings between a value and the tuned one.
    distance: Option<f64>,
    /// The tables in which the device has full timings.
    timed: usize,
    /// Those among them where it never measured the row chosen.
    unmeasured: usize,
    /// The geometric mean of [`Speed::fraction`].
    speed: Option<f64>,
    /// The geometric mean of [`Speed::fraction_at_worst`].
    speed_at_worst: Option<f64>,
}

fn mean_speed<'a>(cases: impl IntoIterator<Item = &'a &'a Case>, fraction: fn(Speed) -> f64) -> Option<f64> {
    let fractions: Vec<f64> = cases.into_iter().filter_map(|case| case.speed).map(fraction).collect();
    geometric_mean(&fractions)
}

impl Score {
    fn of(method: Method, cases: &[&Case]) -> Self {
        let count = |is_counted: fn(&Case) -> bool| cases.iter().filter(|case| is_counted(case)).count();
        let distances: Vec<f64> = cases.iter().filter_map(|case| case.distance).collect();
        let hits: Vec<f64> = distances.iter().map(|&distance| f64::from(distance == 0.0)).collect();
        Self {
            method,
            rows: cases.len(),
            illegal: count(|case| case.is_illegal),
            unproven: count(|case| case.is_unproven),
            exact: mean(&hits),
            distance: mean(&distances),
            timed: count(|case| case.speed.is_some()),
            unmeasured: count(|case| case.speed.is_some_and(|speed| !speed.is_measured)),
            speed: mean_speed(cases, |speed| speed.fraction),
            speed_at_worst: mean_speed(cases, |speed| speed.fraction_at_worst),
        }
    }

    fn cells(&self, budget: usize) -> Vec<String> {
        let method = match self.method {
            Method::Fallback => "the library's row".into(),
            Method::Commonest => "commonest among relatives".into(),
            Method::Model => "the model's first choice".into(),
            Method::Predict => "predict".into(),
            Method::Tuned => format!("after {budget} measurements, replayed"),
        };
        let decimal = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.3}"));
        vec![
            method,
            self.rows.to_string(),
            self.illegal.to_string(),
            self.unproven.to_string(),
            decimal(self.exact),
            decimal(self.distance),
            self.timed.to_string(),
            self.unmeasured.to_string(),
            decimal(self.speed),
            decimal(self.speed_at_worst),
        ]
    }
}

/// The scores with one kind of hiding.
#[derive(Debug, Serialize)]
pub(super) struct Evaluation {
    left_out: LeftOut,
    /// How many were scored.
    devices: usize,
    /// One for each method.
    scores: Vec<Score>,
    /// The speed of each method, by its name, for each family that has timings.
    speed_by_family: BTreeMap<Family, BTreeMap<&'static str, f64>>,
}

impl Evaluation {
    pub fn new(left_out: LeftOut, devices: usize, cases: &[Case]) -> Self {
        let mut evaluation = Self { left_out, devices, scores: Vec::new(), speed_by_family: BTreeMap::new() };
        for &method in Method::VARIANTS {
            let cases: Vec<&Case> = cases.iter().filter(|case| case.method == method).collect();
            evaluation.scores.push(Score::of(method, &cases));
            for family in Family::all() {
                let of_family = cases.iter().filter(|case| case.family == family);
                if let Some(speed) = mean_speed(of_family, |speed| speed.fraction) {
                    evaluation.speed_by_family.entry(family).or_default().insert(method.into(), speed);
                }
            }
        }
        evaluation
    }

    fn lines(&self, budget: usize) -> Vec<String> {
        let how = match self.left_out {
            LeftOut::Device => "alone",
            LeftOut::Architecture => "with its whole architecture",
        };
        let header =
            ["", "rows", "illegal", "unproven", "exact", "distance", "timed", "unmeasured", "speed", "at worst"];
        let scores = self.scores.iter().filter(|score| score.rows > 0);
        let mut lines = vec![format!("Each of {} devices left out {how}:", self.devices)];
        lines.extend(table::with_header(&header, scores.map(|score| score.cells(budget))));
        lines.push(String::new());
        lines
    }
}

/// The scores with each kind of hiding.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// The measurements that a replay took for each table.
    pub(super) budget: usize,
    pub(super) evaluations: Vec<Evaluation>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.evaluations.iter().flat_map(|scores| scores.lines(self.budget)).collect();
        lines.extend(LEGEND.map(String::from));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_is_scored_over_its_own_cases_and_one_without_any_is_not_shown() {
        let case = |distance, speed| Case {
            method: Method::Model,
            family: Family::Copy,
            is_illegal: false,
            is_unproven: distance > 0.0,
            distance: Some(distance),
            speed,
        };
        let best = Speed { is_measured: true, fraction: 1.0, fraction_at_worst: 1.0 };
        let unmeasured = Speed { is_measured: false, fraction: 0.25, fraction_at_worst: 0.04 };
        let cases = [case(0.0, Some(best)), case(1.0, Some(unmeasured)), case(2.0, None), case(1.0, None)];
        let expected = [
            "Each of 2 devices left out alone:",
            "                          rows  illegal  unproven  exact  distance  timed  unmeasured  speed  at worst",
            "the model's first choice     4        0         3  0.250     1.000      2           1  0.500     0.200",
            "",
        ];
        assert_eq!(Evaluation::new(LeftOut::Device, 2, &cases).lines(10), expected);
    }
}
