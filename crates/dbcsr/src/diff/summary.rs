//! The changes of a table, as one value for both text and JSON.

use std::collections::BTreeMap;

use kernelseer_core::stats::geometric_mean;
use kernelseer_core::table;
use serde::Serialize;

use super::change::{ChangeKind, EntryChange};
use crate::gain::{BASELINE, WeightedGain};
use crate::kernel::{Blend, Device};

/// How many entries each list of the text names, so that all fits a screen. The JSON has every change.
const LISTED: usize = 10;
/// The kinds of change that alter a shape's kernel, with what their gain is called.
const GAIN_LABELS: [(ChangeKind, &str); 3] = [
    (ChangeKind::Added, "added, over the generic kernel"),
    (ChangeKind::Changed, "changed, over the old entry"),
    (ChangeKind::Lost, "lost, the generic kernel over the old entry"),
];

/// How a table has changed.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: String,
    workload: String,
    added: usize,
    changed: usize,
    lost: usize,
    relabelled: usize,
    unchanged: usize,
    /// Autotuned entries that were changed or lost.
    autotuned_dropped: usize,
    /// Rules that the new table's entries break.
    pub(super) problems: usize,
    /// The geometric mean for each kind of change.
    estimated_gain: BTreeMap<ChangeKind, f64>,
    estimated_slower: usize,
    /// Over all of a log's shapes, changed or not.
    pub(super) by_flops: Option<WeightedGain>,
    changes: Vec<EntryChange>,
}

impl Summary {
    /// Sums up the changes among `compared` shapes.
    pub(super) fn new(device: &Device, blend: &Blend, compared: usize, changes: Vec<EntryChange>) -> Self {
        let of_kind = |kind| changes.iter().filter(move |change| change.kind == kind);
        let mut estimated_gain = BTreeMap::new();
        for (kind, _) in GAIN_LABELS {
            let gains: Vec<f64> = of_kind(kind).filter_map(|change| change.estimated_gain).collect();
            if let Some(mean) = geometric_mean(&gains) {
                estimated_gain.insert(kind, mean);
            }
        }
        Self {
            device: device.name.clone(),
            workload: blend.to_string(),
            added: of_kind(ChangeKind::Added).count(),
            changed: of_kind(ChangeKind::Changed).count(),
            lost: of_kind(ChangeKind::Lost).count(),
            relabelled: of_kind(ChangeKind::Relabelled).count(),
            unchanged: compared - changes.len(),
            autotuned_dropped: changes.iter().filter(|change| change.drops_autotuned()).count(),
            problems: 0,
            estimated_gain,
            estimated_slower: changes.iter().filter(|change| change.is_slower()).count(),
            by_flops: None,
            changes,
        }
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.count_lines();
        if !self.estimated_gain.is_empty() {
            lines.extend(self.gain_lines());
        }
        let unknown = self.changes.iter().filter(|change| change.estimated_gain.is_none()).count();
        if unknown > 0 {
            lines.push(format!("{unknown} changes have no estimate, as one side runs on the CPU or cannot launch."));
        }
        let is_lost = |change: &EntryChange| change.kind == ChangeKind::Lost;
        lines.extend(self.list_worst("Lost", is_lost));
        lines.extend(self.list_worst("Estimated to be slower", |change| change.is_slower() && !is_lost(change)));
        lines
    }

    fn count_lines(&self) -> Vec<String> {
        let Self { added, changed, lost, relabelled, unchanged, autotuned_dropped, problems, .. } = *self;
        let mut lines = vec![format!("{added} added, {changed} changed, {lost} lost, {unchanged} unchanged.")];
        if relabelled > 0 {
            lines.push(format!("{relabelled} more keep their kernel, with another source or perf."));
        }
        if autotuned_dropped > 0 {
            lines.push(format!("{autotuned_dropped} of the changed and lost entries were autotuned."));
        }
        if problems > 0 {
            lines.push("The new table has illegal entries; `kernelseer check` lists them.".into());
        }
        lines
    }

    fn gain_lines(&self) -> Vec<String> {
        let Self { device, workload, .. } = self;
        let mut lines =
            vec![format!("Estimated speed, new over old, on the {device} and {workload}. Nothing was measured.")];
        for (kind, label) in GAIN_LABELS {
            if let Some(gain) = self.estimated_gain.get(&kind) {
                lines.push(format!("  {label}: {gain:.3}x (geometric mean)"));
            }
        }
        if let Some(weighted) = self.by_flops {
            lines.push(format!("  the log's shapes, over {BASELINE}: {weighted}"));
        }
        lines
    }

    /// The worst few of some changes, under a title. Those without an estimate come first.
    fn list_worst(&self, title: &str, is_wanted: impl Fn(&EntryChange) -> bool) -> Vec<String> {
        let mut changes: Vec<&EntryChange> = self.changes.iter().filter(|change| is_wanted(change)).collect();
        let heading = match changes.len() {
            0 => return Vec::new(),
            1..=LISTED => format!("{title}:"),
            count => format!("{title} (the worst {LISTED} of {count}):"),
        };
        let gain = |change: &EntryChange| change.estimated_gain.unwrap_or(0.0);
        changes.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
        let rows: Vec<Vec<String>> = changes.iter().take(LISTED).map(|change| change.cells()).collect();
        [vec![heading], table::columns(&rows)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(shape: &str, gain: f64) -> EntryChange {
        EntryChange {
            shape: shape.into(),
            kind: ChangeKind::Changed,
            old: Some("a".into()),
            new: Some("b".into()),
            was_autotuned: false,
            estimated_gain: Some(gain),
        }
    }

    fn lines(changes: Vec<EntryChange>) -> Vec<String> {
        Summary::new(&Device::named("H100").unwrap(), &Blend::standard(), 20, changes).lines()
    }

    #[test]
    fn losses_beyond_the_models_error_are_listed_with_the_worst_first() {
        let lines =
            lines(vec![changed("slow", 0.5), changed("near", 0.99), changed("slowest", 0.25), changed("fast", 8.0)]);
        assert_eq!(lines[0], "0 added, 4 changed, 0 lost, 16 unchanged.");
        // 0.99^(1/4)
        assert_eq!(lines[2], "  changed, over the old entry: 0.997x (geometric mean)");
        assert_eq!(lines[3..], ["Estimated to be slower:", "  slowest  0.250  a  ->  b", "  slow     0.500  a  ->  b"]);
    }

    #[test]
    fn a_long_list_is_cut_and_says_so() {
        let lines = lines((0..11).map(|_| changed("slow", 0.5)).collect());
        assert_eq!(lines[3], "Estimated to be slower (the worst 10 of 11):");
        assert_eq!(lines.len(), 4 + 10);
    }
}
