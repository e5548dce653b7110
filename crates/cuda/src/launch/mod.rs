//! Any kernel: its source is compiled anew for each configuration, and launched on given arguments.

mod argument;
mod rig;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
pub use argument::{Argument, Check, Contents, Element, Passing, Tolerance};
use kernelseer_dbcsr::kernel::Status;
pub(crate) use rig::Rig;
use serde::{Deserialize, Serialize};

use crate::compiler::{Compiled, Compiler, Failure};
use crate::nvrtc::Image;
use crate::pipeline::{Event, Family, Node, Pipeline};
use crate::worker::{Reply, Request};

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis.
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
}

/// One configuration of a kernel.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The whole source, with the configuration's macros.
    pub source: String,
    /// The kernel's C++ name.
    pub entry: String,
    /// How it is launched.
    pub geometry: Geometry,
}

/// How often a variant is timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeats {
    /// How often it takes its turn among the variants of its trial.
    pub rounds: usize,
    /// Timed launches in a turn, after one that warms the caches.
    pub launches: usize,
}

/// Variants to check, and then to time in turns.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The submitter's number for it.
    pub id: usize,
    /// The variants.
    pub variants: Vec<Variant>,
    /// How often each is timed.
    pub repeats: Repeats,
}

/// What became of a variant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timed {
    /// Why it has no times.
    pub failure: Option<Failure>,
    /// The milliseconds of each timed launch.
    pub ms: Vec<f32>,
    /// Spent on compiling it.
    pub compiling: Duration,
    /// Spent on checking its output.
    pub checking: Duration,
    /// Spent on timing it.
    pub timing: Duration,
}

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

/// What a measuring process starts from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rigging {
    arguments: Vec<Argument>,
    default: Option<(Image, Geometry)>,
}

#[derive(Clone)]
struct Launches {
    rigging: Arc<Rigging>,
    options: Vec<String>,
}

impl Family for Launches {
    type Job = Trial;
    type Outcomes = Vec<Timed>;

    fn compile(&self, compiler: &mut Compiler, trial: &Trial) -> Result<Compiled> {
        let (start, mut compiled) = (Instant::now(), Compiled::of(trial.variants.len()));
        for (index, Variant { source, entry, .. }) in trial.variants.iter().enumerate() {
            match compiler.run(source, self.options.clone(), vec![entry.clone()])? {
                Ok(image) => compiled.images.push((image, vec![index])),
                Err(detail) => compiled.failures[index] = Some(Failure { status: Status::CompileError, detail }),
            }
        }
        Ok(Compiled { took: start.elapsed(), ..compiled })
    }

    fn attach(&self, ordinal: usize, harness: Image) -> Request {
        Request::Rig { ordinal, harness, rigging: self.rigging.clone() }
    }

    fn measure(trial: &Trial, compiled: Compiled) -> Request {
        Request::Time(trial.variants.iter().map(|variant| variant.geometry).collect(), trial.repeats, compiled)
    }

    fn outcomes(reply: Reply) -> Result<Vec<Timed>, Reply> {
        if let Reply::Timed(outcomes) = reply { Ok(outcomes) } else { Err(reply) }
    }
}

/// Checks and times variants of one kernel on the node's GPUs of the same kind as its first.
pub struct LaunchBench {
    pipeline: Pipeline<Launches>,
    device: String,
}

impl LaunchBench {
    /// Starts the workers, or says everything that is missing.
    pub fn open(settings: LaunchSettings) -> Result<Self> {
        let LaunchSettings { arguments, default, mut options, nvrtc, timeout } = settings;
        arguments.iter().try_for_each(Argument::check_sizes)?;
        let node = Node::find(nvrtc.as_deref(), false)?;
        options.extend(node.installation.headers().map(|folder| format!("--include-path={}", folder.display())));
        let mut rigging = Rigging { arguments, default: None };
        if rigging
            .arguments
            .iter()
            .any(|argument| argument.check.as_ref().is_some_and(|check| check.expected.is_none()))
        {
            let image = node.installation.compiler().run(&default.source, options.clone(), vec![default.entry])?;
            let image = image.map_err(|log| anyhow!("the default configuration does not compile:\n{log}"))?;
            rigging.default = Some((image, default.geometry));
        }
        let pipeline = Pipeline::start(&node, Launches { rigging: rigging.into(), options }, timeout)?;
        Ok(Self { pipeline, device: node.reported_name().into() })
    }

    /// The GPU's name as the driver spells it.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// How many unfinished trials keep it busy.
    pub fn capacity(&self) -> usize {
        self.pipeline.capacity()
    }

    /// Queues a trial. Trials may finish in any order.
    pub fn submit(&self, trial: Trial) {
        self.pipeline.submit(trial);
    }

    /// The next event, or `None` if there is none within `patience`.
    pub fn receive(&mut self, patience: Duration) -> Result<Option<Event<Trial, Vec<Timed>>>> {
        self.pipeline.receive(patience)
    }
}
