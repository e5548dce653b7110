//! What a validation found, as one value for both text and JSON.

use kernelseer_core::table;
use serde::{Deserialize, Serialize};

use super::findings::{Finding, Role};
use crate::figure::figure;
use crate::space::Size;

/// The findings at one problem size.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct AtSize {
    pub device: String,
    pub size: Size,
    #[serde(rename = "configurations")]
    pub(super) findings: Vec<Finding>,
}

fn cells(finding: &Finding) -> Vec<String> {
    let time = finding.time.map_or(format!("failed ({})", finding.failure.as_deref().unwrap_or_default()), figure);
    let mut gain = String::new();
    let mut interval = String::new();
    if finding.role != Role::Entry {
        gain = finding.entry_gain.map(|gain| format!("{gain:.3}")).unwrap_or_default();
        interval = finding.entry_gain_interval.map(|[low, high]| format!("{low:.3} to {high:.3}")).unwrap_or_default();
    }
    vec![finding.role.to_string(), time, gain, interval, finding.configuration.to_string()]
}

impl AtSize {
    pub fn heading(&self) -> String {
        format!("Live on {} at {}:", self.device, self.size)
    }

    /// With its header.
    pub fn table(&self) -> Vec<Vec<String>> {
        let header = ["", "ms", "entry's gain", "95% interval", "configuration"].map(String::from).into();
        [header].into_iter().chain(self.findings.iter().map(cells)).collect()
    }

    /// The causes of its failures.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let detail = |finding: &Finding| Some(format!("{}: {}", finding.configuration, finding.detail.as_ref()?));
        self.findings.iter().filter_map(detail)
    }

    /// Whether the entry loses to another configuration by more than the scatter of the turns.
    pub fn is_entry_beaten(&self) -> bool {
        self.findings.iter().filter_map(|finding| finding.entry_gain_interval).any(|[_, high]| high < 1.0)
    }

    fn lines(&self) -> Vec<String> {
        [vec![self.heading()], table::columns(&self.table()), self.details().collect()].concat()
    }
}

/// What a validation found.
#[derive(Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Whether each configuration of the table is allowed, ran, and gave the right output.
    pub passed: bool,
    pub(crate) sizes: Vec<AtSize>,
}

impl Summary {
    pub(super) fn new(sizes: Vec<AtSize>) -> Self {
        let passed = !sizes.iter().flat_map(|at_size| &at_size.findings).any(Finding::condemns_table);
        Self { passed, sizes }
    }

    pub(crate) fn verdict(&self) -> &'static str {
        if self.passed { "Every entry that was run gave the right output." } else { "An entry failed." }
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.sizes.iter().flat_map(AtSize::lines).collect();
        lines.push(self.verdict().into());
        lines
    }
}
