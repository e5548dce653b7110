//! A validation as the user reads it.

use kernelseer_core::table;

use super::schema::{Failed, ShapeResult, Speedup, Validation};
use crate::kernel::generic::in_words;

fn speed(gflops: Option<f64>) -> String {
    gflops.map_or("-".into(), |gflops| format!("{gflops:.1}"))
}

fn speedup(result: &ShapeResult, rival: usize) -> String {
    if result.rival(rival).is_none() {
        return "CPU".into();
    }
    result.speedup_over(rival).map_or("-".into(), |ratio| format!("{ratio:.3}"))
}

fn of_limit(result: &ShapeResult) -> String {
    let both = result.fraction_of_limit().zip(result.limit);
    both.map_or("-".into(), |(fraction, limit)| format!("{:.0}% ({})", 100.0 * fraction, limit.resource))
}

impl Validation {
    /// Each shape, each failure, and the totals.
    pub fn lines(&self) -> Vec<String> {
        let driver = self.driver.as_ref().map_or(String::new(), |version| format!(", driver {version}"));
        let mut lines = vec![format!(
            "Measured on {}, {}{driver}. Speeds are on the workload \"{}\".",
            self.setup, self.setup.compiler, self.workloads[0]
        )];
        lines.extend(self.shape_table());
        lines.push(String::new());
        for Failed { shape, rival, kernel } in self.failures() {
            let name = rival.map_or("the entry", in_words);
            lines.push(format!(
                "{shape}, {name} ({}): {}: {}",
                kernel.configuration,
                kernel.status.name(),
                kernel.detail
            ));
        }
        lines.extend(self.speedup_table());
        for Speedup { over, workload, by_flops, .. } in &self.speedups {
            if let Some(gain) = by_flops {
                lines.push(format!("Over {}, on \"{workload}\": {gain}.", in_words(over)));
            }
        }
        lines.extend(self.remarks());
        if self.cpu_fallback > 0 {
            lines.push(format!(
                "DBCSR would run {} of these shapes on the CPU without an entry; \
                 they are left out of the mean over the generic kernel.",
                self.cpu_fallback
            ));
        }
        lines.push(format!(
            "{} of {} entries ran and are right in every element of C, and left the guard zones alone.",
            self.correct, self.sampled
        ));
        lines
    }

    fn shape_table(&self) -> Vec<String> {
        let has_estimates = self.measured_over_estimated.is_some();
        let mut header = ["shape", "result", "GFLOP/s"].map(String::from).to_vec();
        if has_estimates {
            header.push("estimated".into());
        }
        header.extend(self.rivals.iter().map(|rival| format!("/ {}", Self::short_name(rival))));
        header.extend(["of the limit", "configuration"].map(String::from));

        let mut rows = vec![header];
        for result in &self.shapes {
            let Some(entry) = &result.entry else { continue };
            let mut cells = vec![result.shape.to_string(), entry.status.name().into(), speed(result.gflops)];
            if has_estimates {
                cells.push(speed(result.estimated_gflops));
            }
            cells.extend((0..result.rivals.len()).map(|rival| speedup(result, rival)));
            cells.extend([of_limit(result), entry.configuration.to_string()]);
            rows.push(cells);
        }
        table::columns(&rows)
    }

    fn speedup_table(&self) -> Vec<String> {
        let mut rows: Vec<Vec<String>> =
            self.speedups.iter().map(|speedup| speedup.cells(in_words(&speedup.over))).collect();
        if let Some(comparison) = &self.measured_over_estimated {
            rows.push(comparison.row("the model's estimate", &self.workloads[0].to_string()));
        }
        if rows.is_empty() { Vec::new() } else { table::with_header(&Speedup::header(), rows) }
    }
}
