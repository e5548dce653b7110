//! How one shape's entry has changed.

use serde::Serialize;

use crate::formats::Entry;
use crate::gain::{KernelChange, SLOWER_BELOW};
use crate::kernel::{Blend, Shape, generic_kernel};
use crate::model::Estimator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Changed,
    Lost,
    /// The same kernel with another `source` or `perf`.
    Relabelled,
}

impl ChangeKind {
    /// `None` if nothing has changed.
    fn between(old: Option<&Entry>, new: Option<&Entry>) -> Option<Self> {
        match (old, new) {
            (None, Some(_)) => Some(Self::Added),
            (Some(_), None) => Some(Self::Lost),
            (Some(old), Some(new)) if old.config != new.config => Some(Self::Changed),
            (Some(old), Some(new)) if old.perf != new.perf => Some(Self::Relabelled),
            _ => None,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct EntryChange {
    pub shape: String,
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    pub old: Option<String>,
    pub new: Option<String>,
    pub was_autotuned: bool,
    /// The new speed over the old. Without an entry the generic kernel counts, and the CPU has no estimate.
    pub estimated_gain: Option<f64>,
}

impl EntryChange {
    /// `None` if nothing has changed.
    pub fn between(
        shape: Shape,
        old: Option<&Entry>,
        new: Option<&Entry>,
        estimator: Estimator,
        blend: &Blend,
    ) -> Option<Self> {
        let kind = ChangeKind::between(old, new)?;
        let kernel = |entry: Option<&Entry>| entry.map(|entry| entry.config).or(generic_kernel(shape));
        let estimate = match (kernel(old), kernel(new)) {
            (Some(before), Some(after)) => KernelChange::estimated(estimator, shape, before, after, blend),
            _ => None,
        };
        Some(Self {
            shape: shape.to_string(),
            kind,
            old: old.map(|entry| entry.config.to_string()),
            new: new.map(|entry| entry.config.to_string()),
            was_autotuned: old.is_some_and(|entry| entry.perf.is_some()),
            estimated_gain: estimate.map(|change| change.gain()),
        })
    }

    pub fn is_slower(&self) -> bool {
        self.estimated_gain.is_some_and(|gain| gain < SLOWER_BELOW)
    }

    /// Whether an autotuned kernel is gone.
    pub fn drops_autotuned(&self) -> bool {
        self.was_autotuned && matches!(self.kind, ChangeKind::Changed | ChangeKind::Lost)
    }

    /// As a row of a list.
    pub fn cells(&self) -> Vec<String> {
        let kernel = |entry: &Option<String>| entry.as_deref().unwrap_or("no entry").to_owned();
        let gain = self.estimated_gain.map_or("-".into(), |gain| format!("{gain:.3}"));
        vec![format!("  {}", self.shape), gain, kernel(&self.old), "->".into(), kernel(&self.new)]
    }
}
