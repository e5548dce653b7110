//! Models of any kernel, and the search.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use kernelseer_core::files::{check_output, is_model, start_of};
use kernelseer_kernel_tuner as library;
use library::tune::{Allowed, Task};
use library::{Inputs, ObjectiveChoice, Size};
use pyo3::prelude::*;

use crate::call::{long, short};

/// As the command line spells it. Without a text it is unknown.
fn size(text: Option<&str>) -> Result<Size> {
    text.map_or(Ok(Size::default()), |text| text.parse().with_context(|| format!("the size {text:?}")))
}

/// What `train` is told besides its files.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Additions {
    devices: Vec<String>,
    sizes: Vec<String>,
    assumed: Vec<String>,
    kernel: Option<String>,
    objective: Option<String>,
    maximize: Option<bool>,
}

impl Additions {
    fn inputs(self, files: Vec<PathBuf>) -> Result<Inputs> {
        Ok(Inputs {
            files,
            devices: self.devices,
            sizes: self.sizes.iter().map(|text| size(Some(text))).collect::<Result<_>>()?,
            assumed: self.assumed.iter().map(|text| text.parse()).collect::<Result<_>>()?,
            kernel: self.kernel,
            objective: ObjectiveChoice { name: self.objective, higher_is_better: self.maximize },
            names_devices_after_files: true,
        })
    }
}

/// A kernel's earlier runs.
#[pyclass(frozen, module = "kernelseer._native")]
pub struct Model {
    model: library::Model,
    /// What it was trained on, which no output may replace.
    files: Vec<PathBuf>,
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn train(py: Python, files: Vec<PathBuf>, additions: Additions, seed: u64) -> PyResult<Self> {
        long(py, move || Ok(Self { model: library::train::fit(&additions.inputs(files.clone())?, seed)?, files }))
    }

    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> PyResult<Self> {
        long(py, move || Ok(Self { model: library::Model::read(&path)?, files: Vec::new() }))
    }

    #[staticmethod]
    fn is_in(path: PathBuf) -> bool {
        start_of(&path).is_ok_and(|start| is_model(&start))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let model = self.model.clone();
        let files = self.files.clone();
        long(py, move || {
            check_output(&path, &files)?;
            model.write(&path)
        })
    }

    fn about(&self, py: Python) -> PyResult<String> {
        short(py, || Ok(serde_json::to_string(&self.model.about)?))
    }
}

/// A model that is ready for choices at run time.
#[pyclass(frozen, module = "kernelseer._native")]
pub struct Chooser {
    chooser: library::Chooser,
}

#[pymethods]
impl Chooser {
    #[new]
    fn new(py: Python, model: &Model) -> PyResult<Self> {
        let model = model.model.clone();
        long(py, move || Ok(Self { chooser: library::Chooser::new(model)? }))
    }

    fn choose(&self, py: Python, device: &str, size: Option<&str>, top: usize) -> PyResult<String> {
        short(py, || Ok(serde_json::to_string(&self.chooser.choose(device, &self::size(size)?, top)?)?))
    }
}

/// A [`Task`] as Python gives it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct GivenTask {
    names: Vec<String>,
    /// As JSON.
    values: String,
    restrictions: Vec<String>,
    listed: Option<Vec<usize>>,
    device: String,
    size: Option<String>,
    maximize: bool,
    seed: u64,
}

impl GivenTask {
    fn task(self) -> Result<Task> {
        Ok(Task {
            names: self.names,
            values: serde_json::from_str(&self.values).context("the parameters' values")?,
            allowed: self.listed.map_or(Allowed::Where(self.restrictions), Allowed::Listed),
            device: self.device,
            size: size(self.size.as_deref())?,
            higher_is_better: self.maximize,
            seed: self.seed,
        })
    }
}

/// The search. Threads that share it take turns.
#[pyclass(frozen, module = "kernelseer._native")]
pub struct AskTell {
    search: Mutex<library::tune::AskTell>,
}

impl AskTell {
    /// The lock is taken without the GIL, so that neither waits for the other.
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut library::tune::AskTell) -> Result<T> + Send,
    ) -> PyResult<T> {
        short(py, || work(&mut self.search.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl AskTell {
    #[new]
    fn new(py: Python, task: GivenTask, model: Option<&Model>) -> PyResult<Self> {
        let model = model.map(|model| model.model.clone());
        long(py, move || Ok(Self { search: library::tune::AskTell::new(&task.task()?, model.as_ref())?.into() }))
    }

    fn ask(&self, py: Python) -> PyResult<Option<Vec<usize>>> {
        self.with(py, |search| search.ask())
    }

    fn tell(&self, py: Python, places: Vec<usize>, value: Option<f64>) -> PyResult<()> {
        self.with(py, |search| search.tell(&places, value))
    }
}
