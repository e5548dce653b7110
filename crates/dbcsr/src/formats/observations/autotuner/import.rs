//! Turning the autotuner's trials into observations.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::formats::observations::contents::{Defaults, Observations};
use crate::kernel::{
    Config, KernelSet, Observation, Outcome, Reason, Setup, Shape, Status, Timing, Workload, obstacle,
};

/// The autotuner's files do not say what compiled the kernels.
const COMPILER: &str = "unknown (dbcsr autotuner)";
/// Orders of magnitude around any kernel's speed. Anything else is a placeholder, such as 0, or damage.
const PLAUSIBLE_GFLOPS: Range<f64> = 1e-3..1e7;

/// The trials of one file, as they are read.
pub(super) struct Import {
    setup: Arc<Setup>,
    pub found: Observations,
}

impl Import {
    pub fn new(path: &Path, defaults: &Defaults) -> Result<Self> {
        let device = defaults.device_for(path);
        let device =
            device.with_context(|| format!("{}: it names no device; give it with --device", path.display()))?;
        let kernel_set = KernelSet { name: defaults.kernel_set_name().into(), hash: String::new() };
        Ok(Self {
            setup: Arc::new(Setup { device, kernel_set, compiler: COMPILER.into() }),
            found: Observations { assumed: defaults.device.is_none(), ..Observations::default() },
        })
    }

    /// A trial as an observation. One without a speed gave a wrong checksum.
    pub fn observation(&self, shape: Shape, config: Config, gflops: Option<f64>) -> Result<Observation> {
        let outcome = match gflops {
            Some(gflops) => self.timed(shape, &config, gflops)?,
            None => Outcome::failed(Status::WrongResult, ""),
        };
        let origin = [Reason::Imported].into();
        Ok(Observation { setup: self.setup.clone(), shape, config, outcome, origin, elapsed_s: 0.0 })
    }

    fn timed(&self, shape: Shape, config: &Config, gflops: f64) -> Result<Outcome> {
        ensure!(PLAUSIBLE_GFLOPS.contains(&gflops), "{gflops} is no speed in GFLOP/s");
        let device = &self.setup.device;
        if let Some(violation) = obstacle(shape, config, &device.limits) {
            bail!("this has a speed, but cannot run on the {}: {violation}", device.name);
        }
        // The conversion is its own inverse.
        let us = shape.gflops(Workload::TUNING.stack_size, gflops) as f32;
        Ok(Outcome::timed(vec![Timing { workload: Workload::TUNING, us }], None))
    }
}
