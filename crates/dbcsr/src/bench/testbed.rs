//! What a strategy has to know of its bench.

use std::sync::Arc;

use super::recording::Recording;
use crate::kernel::{Config, Scope, Setup, Shape};

/// The conditions of a run's measurements, and which ones can be had.
#[derive(Clone, Debug)]
pub struct Testbed<'a> {
    /// The GPU and the kernels.
    pub setup: Arc<Setup>,
    recording: Option<&'a Recording>,
}

impl<'a> Testbed<'a> {
    /// One that can measure any legal configuration.
    pub fn live(setup: Arc<Setup>) -> Self {
        Self { setup, recording: None }
    }

    /// That of a replay.
    pub fn replaying(recording: &'a Recording) -> Self {
        Self { setup: recording.setup.clone(), recording: Some(recording) }
    }

    /// The configurations that its kernels have.
    pub fn scope(&self) -> Scope {
        if self.setup.kernel_set.is_tensor() { Scope::TensorCores } else { Scope::Legal }
    }

    /// Whether it measures anew.
    pub fn is_live(&self) -> bool {
        self.recording.is_none()
    }

    /// For a replay, the only configurations of this shape that it can answer for.
    pub fn recorded(&self, shape: Shape) -> Option<Vec<Config>> {
        self.recording.map(|recording| recording.configs(shape))
    }
}
