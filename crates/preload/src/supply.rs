//! The kernels that the library asks for: from the cache, or else chosen by the model and compiled.

use std::path::Path;
use std::sync::Once;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use kernelseer_core::priority;
use kernelseer_cuda::{Compiler, Image, Installation, Properties, Target};
use kernelseer_dbcsr::bench::cuda::{Kernels, reported_device};
use kernelseer_dbcsr::kernel::{Blend, Config, Device, Shape};
use kernelseer_dbcsr::model::{Estimator, Model, shipped};

use crate::cache::{Cache, Entry, digest};
use crate::protocol::{Card, Kernel, Length, Reason, Refusal, Sides};
use crate::settings::Options;

const GROUPING_SOURCE: &str = include_str!("../kernels/group.cu");
const GENERAL_SOURCE: &str = include_str!("../kernels/general.cu");
/// The sizes that short and medium stacks are chosen for: about the geometric middle of each class.
const SHORT_STACK: u32 = 700;
const MEDIUM_STACK: u32 = 4000;
/// A kernel takes half a second of a core. If that is not idle within this time, all cores are busy for good.
const PATIENCE_FOR_IDLE_TIME: Duration = Duration::from_secs(15);

/// Gives an error its reason.
pub fn as_refusal(reason: Reason) -> impl Fn(anyhow::Error) -> Refusal {
    move |error| Refusal::new(reason, format!("{error:#}"))
}

/// The one that the user has named. Else the program's own, which suits its driver, or any other.
pub fn find_nvrtc(named: Option<&Path>, programs: Option<&Path>, target: Target) -> Result<Installation, Refusal> {
    let found = match (named, programs) {
        (None, Some(own)) => Installation::find(Some(own), target).or_else(|_| Installation::find(None, target)),
        _ => Installation::find(named, target),
    };
    found.map_err(as_refusal(Reason::NoCompiler))
}

/// The gain comes from the tensor cores. Without fast ones our kernels are like DBCSR's, and may lose to the CPU.
pub fn expect_gain(device: &Device) -> Result<(), Refusal> {
    let attempt = || -> Result<()> {
        device.ensure_fp64_mma()?;
        ensure!(device.limits.has_fast_fp64_mma(), "the FP64 tensor cores of the {} are slow", device.name);
        Ok(())
    };
    attempt().map_err(as_refusal(Reason::NoGain))
}

pub fn shape_of(Sides { m, n, k }: Sides) -> Shape {
    Shape { m, n, k }
}

fn blend_for(length: Length) -> Blend {
    match length {
        Length::Short => Blend::of_stack_size(SHORT_STACK),
        Length::Medium => Blend::of_stack_size(MEDIUM_STACK),
        Length::Full => Blend::standard(),
    }
}

/// On a thread of its own, which takes no core from the program.
fn in_idle_time<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let idly = || {
        priority::take_idle_time_only();
        work()
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, idly)?.join().ok().context("the search has failed")
    })
}

fn compile(compiler: &mut Compiler, source: &str, entry: Option<String>) -> Result<Image> {
    compiler.run(source, &[], entry.into_iter().collect())?.map_err(|log| anyhow!(log))
}

/// For one kind of card.
pub struct Supply {
    pub card: Card,
    pub device: Device,
    /// The kernels that the cache had, and the others.
    pub cached: usize,
    pub compiled: usize,
    model: Model,
    seed: u64,
    kernels: Kernels,
    installation: Installation,
    /// `None` while nothing is wanted.
    compiler: Option<Compiler>,
    cache: Cache,
    /// What all of its kernels depend on.
    common_recipe: String,
    /// What the specialised ones depend on too, beside their shape and stacks.
    choice_recipe: String,
    cache_warning: Once,
}

impl Supply {
    pub fn new(card: Card, options: &Options, cache: Cache, nvrtc: &Installation) -> Result<Self, Refusal> {
        let internal = as_refusal(Reason::InternalError);
        let properties = Properties::of_attributes(&card.attributes).map_err(&internal)?;
        let device = reported_device(&card.name, properties).map_err(as_refusal(Reason::NoGain))?;
        let target = Target { capability: properties.capability, ptx: false };
        let installation = nvrtc.for_target(target).map_err(as_refusal(Reason::NoCompiler))?;
        let model = options.model.as_deref().map_or_else(|| shipped::for_job(&device, true), Model::read);
        let model = model.map_err(&internal)?;
        let model_digest = digest(model.to_bytes().map_err(&internal)?);
        let version = env!("CARGO_PKG_VERSION");
        Ok(Self {
            common_recipe: format!("kernelseer {version}, {}, sm_{}", installation.describe(), target.capability),
            choice_recipe: format!("model {model_digest}, seed {}, {:?}", options.seed, device.limits),
            card,
            device,
            cached: 0,
            compiled: 0,
            model,
            seed: options.seed,
            kernels: Kernels::tensor(),
            installation,
            compiler: None,
            cache,
            cache_warning: Once::new(),
        })
    }

    /// The GPUs that the model has learnt from, unless this one is among them.
    pub fn transfer_source(&self) -> Option<String> {
        let about = &self.model.about;
        (expect_gain(&self.device).is_ok() && !about.knows(&self.device.limits)).then(|| about.source_names())
    }

    /// The grouping kernel, and the general one if it is wanted.
    pub fn common(&mut self, with_general: bool) -> Result<Vec<u8>, Refusal> {
        let general = if with_general { [self.kernels.source(), GENERAL_SOURCE].concat() } else { String::new() };
        let source = general + GROUPING_SOURCE;
        let recipe = format!("{}, source {}", self.common_recipe, digest(&source));
        // The program's threads are waiting for these, so they do not wait for idle time.
        let entry = self.cached_or(&recipe, |supply| {
            Ok(Entry { config: None, image: compile(&mut supply.installation.compiler(), &source, None)? })
        });
        Ok(entry.context("the common kernels").map_err(as_refusal(Reason::FailedCompile))?.image.bytes)
    }

    pub fn specialised(&mut self, shape: Shape, length: Length) -> Result<Kernel, Refusal> {
        let blend = blend_for(length);
        let source = self.kernels.source().to_owned();
        let recipe =
            format!("{}, source {}, {}, {shape} on {blend}", self.common_recipe, digest(&source), self.choice_recipe);
        let entry = self.cached_or(&recipe, |supply| {
            let estimator = Estimator { model: &supply.model, device: &supply.device.limits };
            let config = in_idle_time(|| estimator.choose_thoroughly(shape, &blend, supply.seed))?;
            let idle_compiler = || supply.installation.idle_compiler(PATIENCE_FOR_IDLE_TIME);
            let compiler = supply.compiler.get_or_insert_with(idle_compiler);
            Ok(Entry { config: Some(config), image: compile(compiler, &source, supply.kernels.entry(shape, &config))? })
        });
        let kernel = entry.and_then(|Entry { config, mut image }| {
            let Config { threads, grouping, .. } = config.context("it has no parameters")?;
            let symbol = image.symbols.pop().context("it has no symbol")?;
            Ok(Kernel { image: image.bytes, symbol, threads, grouping })
        });
        kernel.with_context(|| format!("the kernel of {shape}")).map_err(as_refusal(Reason::FailedCompile))
    }

    /// Ends the compiler's process, which holds much memory.
    pub fn rest(&mut self) {
        self.compiler = None;
    }

    fn cached_or(&mut self, recipe: &str, make: impl FnOnce(&mut Self) -> Result<Entry>) -> Result<Entry> {
        if let Some(entry) = self.cache.find(recipe) {
            self.cached += 1;
            return Ok(entry);
        }
        let entry = make(self)?;
        self.compiled += 1;
        if let Err(error) = self.cache.store(recipe, &entry) {
            self.cache_warning.call_once(|| log::warn!("kernelseer cannot cache its kernels: {error:#}"));
        }
        Ok(entry)
    }
}
