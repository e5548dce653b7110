//! Predicts the parameters of [DBCSR](https://github.com/cp2k/dbcsr)'s GPU kernels, one shape at a time.
//!
//! It needs no GPU and starts no thread. Loading a model and predicting a shape take a few milliseconds.
//!
//! ```
//! let model = kernelseer::Model::builtin("H100")?;
//! let kernel = model.predict(23, 23, 23)?;
//! println!("{} with {:?} threads, at about {:.0} GFLOP/s", kernel.algorithm(), kernel.parameter("threads"), kernel.gflops());
//! assert!(kernel.to_string().starts_with(r#"{"m": 23, "n": 23, "k": 23, "#));
//! # Ok::<(), kernelseer::Error>(())
//! ```
//!
//! The default feature `cli` builds the `kernelseer` command, which does everything else: whole tables, training,
//! measuring, and other libraries. Depend on this crate with `default-features = false` to leave it out.

use std::fmt;
use std::path::Path;

use kernelseer_dbcsr::formats::Entry;
use kernelseer_dbcsr::kernel::{Blend, Device, Shape};
use kernelseer_dbcsr::model::{Confidence, Estimator, Speed, shipped};

/// What was learnt of DBCSR's kernels, applied to one GPU. Threads may share it.
#[derive(Clone)]
pub struct Model {
    learnt: kernelseer_dbcsr::model::Model,
    device: Device,
}

impl Model {
    /// The built-in model that is nearest to a GPU. `kernelseer devices` lists the names, whose letter case is free.
    /// A name as the driver prints it will do, and so will an architecture such as `sm_86`.
    ///
    /// The built-in models know only NVIDIA's GPUs. For one of AMD's, [`Model::open`] a model of its tuned table.
    ///
    /// # Errors
    ///
    /// If the name is unknown.
    ///
    /// ```
    /// assert_eq!(kernelseer::Model::builtin("a100")?.device(), "A100");
    /// assert!(kernelseer::Model::builtin("abacus").unwrap_err().to_string().contains("H100"));
    /// # Ok::<(), kernelseer::Error>(())
    /// ```
    pub fn builtin(device: &str) -> Result<Self, Error> {
        let device = Device::named(device).map_err(Error)?;
        Ok(Self { learnt: shipped::nearest(&device).map_err(Error)?, device })
    }

    /// Reads a model that `kernelseer train` or `kernelseer tune` wrote, for the GPU that it was trained for. A
    /// model of the tensor-core kernels chooses only among DBCSR's algorithms here.
    ///
    /// # Errors
    ///
    /// If the file is unreadable, damaged, of a newer release, or a model of another library than DBCSR.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// assert_eq!(kernelseer::Model::open("models/h200.model")?.device(), "H200");
    /// # Ok::<(), kernelseer::Error>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let learnt = kernelseer_dbcsr::model::Model::read(path.as_ref()).map_err(Error)?.without_tensor_kernels();
        Ok(Self { device: learnt.about.device.clone(), learnt })
    }

    /// The name of the GPU that it predicts for.
    pub fn device(&self) -> &str {
        &self.device.name
    }

    /// A fast and legal kernel for products of an m x k and a k x n block.
    ///
    /// The same model and shape give the same answer within a release. The search is shorter than that of
    /// `kernelseer predict`, so the two may differ.
    ///
    /// # Errors
    ///
    /// If a dimension lies outside 1 to 80. DBCSR hands larger blocks to the vendor's BLAS.
    ///
    /// ```
    /// let model = kernelseer::Model::builtin("H100")?;
    /// assert_eq!(model.predict(5, 13, 5)?, model.predict(5, 13, 5)?);
    /// assert!(model.predict(5, 13, 81).is_err());
    /// # Ok::<(), kernelseer::Error>(())
    /// ```
    pub fn predict(&self, m: u32, n: u32, k: u32) -> Result<Prediction, Error> {
        let shape = Shape::new(m, n, k).map_err(Error)?;
        let blend = Blend::standard();
        let estimator = Estimator { model: &self.learnt, device: &self.device.limits };
        let config = estimator.choose_quickly(shape, &blend);
        let speed = Confidence::new(estimator).speeds(shape, &[config], blend.main()).remove(0);
        Ok(Prediction { entry: Entry::new(shape, config, None), speed })
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("device", &self.device()).finish_non_exhaustive()
    }
}

/// The kernel for one shape. It displays as an entry of DBCSR's `parameters_<GPU>.json`.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    entry: Entry,
    speed: Speed,
}

impl Prediction {
    /// The algorithm as DBCSR spells it: `tiny`, `small`, `medium`, `largeDB1` or `largeDB2`.
    pub fn algorithm(&self) -> &str {
        self.entry.config.algorithm.name()
    }

    /// A parameter by its key in DBCSR's tables, or `None` if the algorithm lacks it.
    ///
    /// All have `threads`, `grouping` and `minblocks`. All but `tiny` have `tile_m` and `tile_n`, and the two large
    /// ones have `w` and `v`.
    ///
    /// ```
    /// let kernel = kernelseer::Model::builtin("H100")?.predict(32, 32, 32)?;
    /// assert!(kernel.parameter("threads").is_some_and(|threads| threads % 32 == 0));
    /// assert_eq!(kernel.parameter("w").is_some(), kernel.algorithm().starts_with("large"));
    /// # Ok::<(), kernelseer::Error>(())
    /// ```
    pub fn parameter(&self, name: &str) -> Option<u32> {
        self.entry.config.parameters().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// The estimated speed in GFLOP/s, on the stack that DBCSR's autotuner times.
    pub fn gflops(&self) -> f64 {
        self.speed.gflops
    }

    /// Whether the model has no data like this: of the GPU, of such a shape, or of such a configuration. The kernel
    /// is legal all the same, but its speed is a guess.
    ///
    /// ```
    /// assert!(!kernelseer::Model::builtin("H100")?.predict(23, 23, 23)?.is_extrapolated());
    /// assert!(kernelseer::Model::builtin("V100")?.predict(23, 23, 23)?.is_extrapolated());
    /// # Ok::<(), kernelseer::Error>(())
    /// ```
    pub fn is_extrapolated(&self) -> bool {
        !self.speed.outside.is_empty()
    }
}

impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entry.fmt(f)
    }
}

/// Why there is no model or no prediction. It displays as one line with the whole cause, whose wording may change.
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

/// This is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
