//! What a validation found, as one value for both text and JSON.

use kernelseer_core::table;
use serde::Serialize;

use super::findings::{Finding, Role};
use crate::figure::figure;
use crate::space::Size;

/// The findings at one problem size.
#[derive(Debug, Serialize)]
pub(super) struct AtSize {
    pub device: String,
    pub size: Size,
    #[serde(rename = "configurations")]
    pub findings: Vec<Finding>,
}

fn cells(finding: &Finding) -> Vec<String> {
    let time = finding.time.map_or(format!("failed ({})", finding.failure.unwrap_or_default()), figure);
    let mut gain = String::new();
    let mut interval = String::new();
    if finding.role != Role::Entry {
        gain = finding.entry_gain.map(|gain| format!("{gain:.3}")).unwrap_or_default();
        interval = finding.entry_gain_interval.map(|[low, high]| format!("{low:.3} to {high:.3}")).unwrap_or_default();
    }
    vec![finding.role.to_string(), time, gain, interval, finding.configuration.to_string()]
}

impl AtSize {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Live on {} at {}:", self.device, self.size)];
        let header = ["", "ms", "entry's gain", "95% interval", "configuration"];
        lines.extend(table::with_header(&header, self.findings.iter().map(cells)));
        for Finding { configuration, detail, .. } in &self.findings {
            if let Some(detail) = detail {
                lines.push(format!("{configuration}: {detail}"));
            }
        }
        lines
    }
}

/// What a validation found.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// Whether each configuration of the table is allowed, ran, and gave the right output.
    pub passed: bool,
    sizes: Vec<AtSize>,
}

impl Summary {
    pub(super) fn new(sizes: Vec<AtSize>) -> Self {
        let passed = !sizes.iter().flat_map(|at_size| &at_size.findings).any(Finding::condemns_table);
        Self { passed, sizes }
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.sizes.iter().flat_map(AtSize::lines).collect();
        let verdict = if self.passed { "Every entry that was run gave the right output." } else { "An entry failed." };
        lines.push(verdict.into());
        lines
    }
}
