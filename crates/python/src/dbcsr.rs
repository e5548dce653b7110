//! DBCSR's jobs. A data frame arrives as a CSV file, and so is read as any user's file is.

use std::path::PathBuf;

use anyhow::Result;
use kernelseer_dbcsr as library;
use library::dataset::DataOptions;
use library::evaluate::{Split, Subject};
use library::frames;
use library::gpu::{ModelOptions, NamedDevice};
use library::kernel::{Device, parse_shapes};
use library::request::ShapeSource;
use library::score::Columns;
use library::training::Start;
use pyo3::prelude::*;

use crate::call::long;

fn find(device: Option<&str>) -> Result<Option<NamedDevice>> {
    device.map(NamedDevice::find).transpose()
}

fn device_named(device: Option<&str>) -> Result<Option<Device>> {
    Ok(find(device)?.map(|named| named.device))
}

fn data(files: Vec<PathBuf>, device: Option<&str>) -> Result<DataOptions> {
    let named = find(device)?;
    let device_files = named.iter().filter_map(|named| named.file.clone()).collect();
    Ok(DataOptions { files, device: named.map(|named| named.device), device_files, kernel_set: None })
}

#[pyfunction]
pub fn observations(py: Python, files: Vec<PathBuf>, device: Option<String>, output: PathBuf) -> PyResult<()> {
    long(py, move || frames::gather_observations(&data(files, device.as_deref())?, &output))
}

#[pyfunction]
pub fn features(py: Python, rows: PathBuf, device: Option<String>) -> PyResult<(Vec<&'static str>, Vec<u8>)> {
    long(py, move || {
        let values = frames::features(&rows, device_named(device.as_deref())?.as_ref())?;
        Ok((frames::feature_names(), values.into_iter().flat_map(f32::to_ne_bytes).collect()))
    })
}

#[pyfunction]
pub fn candidates(py: Python, shapes: String, device: Option<String>, count: usize, seed: u64) -> PyResult<String> {
    long(py, move || {
        frames::candidates(&parse_shapes(&shapes)?, device_named(device.as_deref())?.as_ref(), count, seed)
    })
}

#[pyfunction]
pub fn train(
    py: Python,
    files: Vec<PathBuf>,
    device: Option<String>,
    output: PathBuf,
    start: Option<PathBuf>,
    seed: u64,
) -> PyResult<String> {
    long(py, move || {
        let options = library::train::Options {
            data: data(files, device.as_deref())?,
            output,
            start: start.map_or(Start::BuiltIn, Start::Model),
            transfer_to: None,
            leave_out: None,
            seed,
        };
        Ok(serde_json::to_string(&library::train::train(&options)?)?)
    })
}

#[pyfunction]
pub fn predict(
    py: Python,
    shapes: String,
    model: Option<PathBuf>,
    device: Option<String>,
    top: usize,
    seed: u64,
    estimates: PathBuf,
) -> PyResult<[String; 2]> {
    long(py, move || {
        let options = library::predict::Options {
            shapes: ShapeSource::Typed(shapes),
            model: ModelOptions { path: model, device: device_named(device.as_deref())?, tensor_cores: false },
            top: Some(top),
            estimates: Some(estimates),
            seed,
            ..Default::default()
        };
        Ok(library::gpu::Stated::cells(&library::predict::predict(&options)?.device))
    })
}

#[pyfunction]
pub fn score(py: Python, rows: PathBuf, model: Option<PathBuf>, device: Option<String>) -> PyResult<Vec<u8>> {
    long(py, move || {
        let model = ModelOptions { path: model, device: device_named(device.as_deref())?, tensor_cores: false };
        let options = library::score::Options { file: rows, model, workload: Default::default() };
        let mut csv = Vec::new();
        library::score::score(&options)?.write(&mut csv, Columns::WithInterval, false)?;
        Ok(csv)
    })
}

#[pyfunction]
pub fn folds(py: Python, files: Vec<PathBuf>, device: Option<String>, folds: usize, seed: u64) -> PyResult<String> {
    long(py, move || library::evaluate::list_folds(&data(files, device.as_deref())?, folds, seed))
}

#[pyfunction]
pub fn evaluate(
    py: Python,
    files: Vec<PathBuf>,
    device: Option<String>,
    learners: Vec<(String, PathBuf)>,
    model: Option<PathBuf>,
    folds: usize,
    seed: u64,
) -> PyResult<String> {
    long(py, move || {
        let options = library::evaluate::Options {
            data: data(files, device.as_deref())?,
            splits: vec![Split::Shape],
            folds,
            subject: model.map_or(Subject::Trained, Subject::Model),
            learners,
            seed,
        };
        Ok(serde_json::to_string(&library::evaluate::evaluate(&options)?)?)
    })
}

#[pyfunction]
pub fn write_table(
    py: Python,
    rows: PathBuf,
    output: PathBuf,
    merge: Option<PathBuf>,
    device: Option<String>,
) -> PyResult<()> {
    long(py, move || frames::write_table(&rows, &output, merge.as_deref(), device_named(device.as_deref())?.as_ref()))
}
