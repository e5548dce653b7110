//! The scores of an evaluation, as one value for both text and JSON.

use std::collections::BTreeMap;

use kernelseer_core::stats::geometric_mean;
use kernelseer_core::table;
use serde::Serialize;

use super::options::{Method, Options};
use crate::space::Size;

/// One method on one run.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Case {
    pub kernel: String,
    pub device: String,
    pub size: Size,
    pub method: Method,
    /// For each budget, the merit of the best that was found: the geometric mean over the seeds.
    pub merits: Vec<f64>,
}

/// How close each method came to the optimum.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// Always true: nothing was measured.
    replay: bool,
    budgets: Vec<usize>,
    seeds: usize,
    /// For each method and budget, the geometric mean over the cases.
    pub(super) merits: BTreeMap<Method, Vec<f64>>,
    cases: Vec<Case>,
}

/// For each of so many budgets, the geometric mean over a method's cases. `None` if it has none.
fn mean_merits(cases: &[Case], method: Method, budgets: usize) -> Option<Vec<f64>> {
    let of_method = cases.iter().filter(|case| case.method == method);
    let mean_at =
        |budget: usize| geometric_mean(&of_method.clone().map(|case| case.merits[budget]).collect::<Vec<_>>());
    (0..budgets).map(mean_at).collect()
}

fn cells(label: String, merits: &[f64]) -> Vec<String> {
    let mut cells = vec![label];
    cells.extend(merits.iter().map(|merit| format!("{merit:.3}")));
    cells
}

impl Summary {
    pub(super) fn new(options: &Options, cases: Vec<Case>) -> Self {
        let with_merits = |method| Some((method, mean_merits(&cases, method, options.budgets.len())?));
        let merits = options.wanted_methods().filter_map(with_merits).collect();
        Self { replay: true, budgets: options.budgets.clone(), seeds: options.seeds.len(), merits, cases }
    }

    /// For the terminal. Only the first method is shown case by case.
    pub fn lines(&self) -> Vec<String> {
        let mut header = vec!["measurements".to_owned()];
        header.extend(self.budgets.iter().map(usize::to_string));
        let mut rows = vec![header];
        for (index, (method, merits)) in self.merits.iter().enumerate() {
            rows.push(cells(method.to_string(), merits));
            if index == 0 {
                for case in self.cases.iter().filter(|case| case.method == *method) {
                    rows.push(cells(format!("  {}, {}, {}", case.kernel, case.device, case.size), &case.merits));
                }
            }
        }
        let seeds = self.seeds;
        let mut lines = vec![format!(
            "Replayed, not measured: the best speed found over the optimum, geometric mean of {seeds} seeds."
        )];
        lines.extend(table::columns(&rows));
        lines
    }
}
