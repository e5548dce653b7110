//! A recorded run in the place of a GPU.

use std::collections::HashMap;

use anyhow::Context;
use kernelseer_core::Replay;

use super::job::Job;
use crate::results::{Entry, RecordedRun};
use crate::space::Config;

/// A bench that answers for this run's configurations.
pub(crate) fn replay(recording: &RecordedRun) -> Replay<'_, Job, Entry> {
    let entries: HashMap<&Config, &Entry> = recording.entries.iter().map(|entry| (&entry.config, entry)).collect();
    Replay::new(move |job: &Job| {
        let look_up = |config| entries.get(config).copied().cloned().context("the record lacks a configuration");
        job.configs.iter().map(look_up).collect()
    })
}
