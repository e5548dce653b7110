//! What this machine has to measure with.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use kernelseer_core::worker::Worker;

use crate::card::{Card, Survey};
use crate::compiler::{Installation, Target, worker_settings};

/// For everything but a kernel's own run: starting the driver, a reference on the CPU, finishing PTX.
pub(crate) const PREPARATION_LIMIT: Duration = Duration::from_secs(300);

/// This node's GPUs, and an NVRTC for the first.
pub struct Node {
    /// At least one.
    pub(crate) cards: Vec<Card>,
    /// The compiler.
    pub installation: Installation,
}

impl Node {
    /// Finds both, or says everything that is missing. With `ptx`, the driver finishes the compiling.
    pub fn find(nvrtc: Option<&Path>, ptx: bool) -> Result<Self> {
        let cards = Worker::<Survey>::new((), worker_settings(PREPARATION_LIMIT)).ask(&());
        let cards = cards.map_err(|failure| failure.into_error("starting the CUDA driver"));
        let target = match &cards {
            Ok(cards) => Target { capability: cards[0].properties.capability, ptx },
            Err(_) => Target::NEWEST,
        };
        match (cards, Installation::find(nvrtc, target)) {
            (Err(no_gpu), Err(no_nvrtc)) => bail!("{no_gpu}. Also, {no_nvrtc}"),
            (cards, installation) => Ok(Self { cards: cards?, installation: installation? }),
        }
    }

    /// The first GPU. Those that are like it measure too.
    pub fn card(&self) -> &Card {
        &self.cards[0]
    }
}
