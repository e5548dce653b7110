//! The parent's side of the family.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::argument::Argument;
use super::harness::{Harness, Loadable, Setup, Task};
use super::trial::{Timed, Trial, Variant};
use crate::compiled::{Compiled, Failure, FailureKind, Module};
use crate::compiler::Compiler;
use crate::family::Family;
use crate::gpu::Attachment;
use crate::node::Node;
use crate::pipeline::Pipeline;

/// What all trials of a run have in common.
#[derive(Clone, Debug)]
pub struct LaunchSettings {
    /// The kernel's arguments.
    pub arguments: Vec<Argument>,
    /// Gives the expected output of the arguments that have no reference.
    pub default: Variant,
    /// For the compiler.
    pub options: Vec<String>,
    /// Where NVRTC is, if the user says.
    pub nvrtc: Option<PathBuf>,
    /// A variant whose turn takes longer has hung.
    pub timeout: Duration,
}

/// The variants of one kernel.
pub struct Launches {
    arguments: Arc<[Argument]>,
    /// Only if an argument needs it.
    default: Option<Loadable>,
    options: Vec<String>,
}

impl Family for Launches {
    type Job = Trial;
    type Record = Timed;
    type Task = Task;
    type Harness = Harness;

    const HELPERS: &str = include_str!("../../kernels/differ.cu");

    fn setup(&self, attachment: Attachment) -> Setup {
        Setup { attachment, arguments: self.arguments.clone(), default: self.default.clone() }
    }

    fn compile(&self, compiler: &mut Compiler, trial: &Trial) -> Result<Compiled> {
        let start = Instant::now();
        let mut compiled = Compiled::of(trial.variants.len());
        for (place, variant) in trial.variants.iter().enumerate() {
            match compiler.run(&variant.source, &self.options, vec![variant.entry.clone()])? {
                Ok(image) => compiled.modules.push(Module { image, places: vec![place] }),
                Err(log) => compiled.failures[place] = Some(Failure::new(FailureKind::Compile, log)),
            }
        }
        compiled.took = start.elapsed();
        Ok(compiled)
    }

    fn task(&self, trial: &Trial) -> Task {
        Task { geometries: trial.variants.iter().map(|variant| variant.geometry).collect(), repeats: trial.repeats }
    }

    fn records(&self, _: &Trial, timed: Vec<Timed>) -> Vec<Timed> {
        timed
    }
}

/// Checks and times variants of one kernel.
pub struct LaunchBench {
    /// The bench itself.
    pub pipeline: Pipeline<Launches>,
    /// The GPU's name as the driver spells it.
    pub device: String,
}

impl LaunchBench {
    /// Starts the workers, or says everything that is missing.
    pub fn open(settings: LaunchSettings) -> Result<Self> {
        let LaunchSettings { arguments, default, mut options, nvrtc, timeout } = settings;
        arguments.iter().try_for_each(Argument::check_sizes)?;
        let node = Node::find(nvrtc.as_deref(), false)?;
        if let Some(folder) = node.installation.headers() {
            options.push(format!("--include-path={}", folder.display()));
        }
        let mut launches = Launches { arguments: arguments.into(), default: None, options };
        if launches.arguments.iter().any(Argument::needs_default) {
            let image = node.installation.compiler().run(&default.source, &launches.options, vec![default.entry])?;
            let image = image.map_err(|log| anyhow!("the default configuration does not compile:\n{log}"))?;
            launches.default = Some(Loadable { image, geometry: default.geometry });
        }
        Ok(Self { pipeline: Pipeline::start(&node, launches, timeout)?, device: node.card().name.clone() })
    }
}
