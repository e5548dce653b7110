//! Rows for other learners, which the Python package makes data frames of, and a table from their choices.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernelseer_core::cancel::checkpoint;
use kernelseer_core::files::check_output;
use rayon::prelude::*;

use crate::dataset::{DataOptions, Dataset};
use crate::formats::{Entry, FileKind, Listing, Sheet, kernel_cells, kernel_columns, kind_of, observations};
use crate::gpu::{Hints, Stated, ensure_launchable};
use crate::install::Destination;
use crate::kernel::features::{AccessFeatures, Kernel, KernelFeatures, concatenate};
use crate::kernel::{Config, Device, Shape, Space, obstacle, random, violations};
use crate::merge::read_for_merging;

/// More candidates than this at once are refused. Their features take about 4 GB.
const MAX_CANDIDATES: usize = 10_000_000;
/// A shape is taken to have no further candidates once this many draws in a row were repeats.
const MAX_REPEATS: usize = 1000;
/// The features that need no model.
const WIDTH: usize = KernelFeatures::WIDTH + AccessFeatures::WIDTH;

/// Writes the measurements of files of any layout as one file of observations.
pub fn gather_observations(data: &DataOptions, output: &Path) -> Result<()> {
    ensure!(!data.files.is_empty(), "there is no file to read");
    for path in &data.files {
        ensure!(kind_of(path)? == FileKind::Lines, "{}: this is a table, which holds no observations", path.display());
    }
    observations::write(output, &Dataset::read_all(data)?.observations)
}

/// The GPU of a file of rows, by the usual rule.
fn device_of(rows: &Path, flag: Option<&Device>, others: &[&Path]) -> Result<Device> {
    let stated = Stated::in_rows_of(rows)?;
    Ok(Hints { flag, stated: stated.as_ref(), model: None, files: others }.announce()?.device)
}

/// The names of the columns of [`features`].
pub fn feature_names() -> Vec<&'static str> {
    KernelFeatures::COLUMNS.iter().chain(AccessFeatures::COLUMNS).map(|column| column.name).collect()
}

/// The features of each row's kernel, one row after the other. Those of a kernel that cannot launch are NaN.
pub fn features(rows: &Path, device: Option<&Device>) -> Result<Vec<f32>> {
    let listing = Listing::read(rows)?;
    let device = &device_of(rows, device, &[])?.limits;
    let row = |&(shape, config): &(Shape, Config)| -> [f32; WIDTH] {
        checkpoint();
        if obstacle(shape, &config, device).is_some() {
            return [f32::NAN; WIDTH];
        }
        let kernel = Kernel { shape, config, device };
        concatenate(&kernel.row(), &kernel.access_features().to_row())
    };
    Ok(listing.kernels.par_iter().map(row).collect::<Vec<_>>().into_flattened())
}

/// Up to `count` different ones, drawn as the search draws them.
fn draw(space: Space, count: usize, seed: u64) -> BTreeSet<Config> {
    let mut random = random(seed, space.shape.id());
    let mut drawn = BTreeSet::new();
    let mut repeats = 0;
    while drawn.len() < count && repeats < MAX_REPEATS {
        checkpoint();
        repeats = if drawn.insert(space.sample(&mut random)) { 0 } else { repeats + 1 };
    }
    drawn
}

/// As CSV, up to `count` legal configurations of each shape. Most shapes have millions.
pub fn candidates(shapes: &[Shape], device: Option<&Device>, count: usize, seed: u64) -> Result<String> {
    let total = shapes.len().saturating_mul(count);
    ensure!(total <= MAX_CANDIDATES, "{total} candidates are more than the limit of {MAX_CANDIDATES} at once");
    let device = Hints { flag: device, ..Hints::default() }.announce()?.device;
    let drawn: Vec<_> =
        shapes.par_iter().map(|&shape| draw(Space { shape, device: &device.limits }, count, seed)).collect();

    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(kernel_columns().into_iter().chain(Stated::COLUMNS))?;
    let device_cells = Stated::cells(&device);
    for (&shape, configs) in shapes.iter().zip(drawn) {
        for config in configs {
            writer.write_record(kernel_cells(shape, &config).iter().chain(&device_cells))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Each row as a predicted entry, sorted. They have to be legal, and of different shapes.
fn entries(rows: &Path, device: &Device) -> Result<Vec<Entry>> {
    let mut shapes = BTreeSet::new();
    let mut entries = Vec::new();
    Sheet::open(rows)?.for_each_row(|row| {
        let shape = row.shape()?;
        let config = row.config()?;
        ensure!(!config.algorithm.is_tensor(), "DBCSR has no algorithm {}", config.algorithm);
        if let Some(violation) = violations(shape, &config, &device.limits).next() {
            bail!("{shape}: {violation} (for the {})", device.name);
        }
        ensure!(shapes.insert(shape), "{shape} has a row already; keep only the best of each shape");
        entries.push(Entry::new(shape, config, None));
        Ok(())
    })?;
    entries.sort_by_key(|entry| entry.shape);
    Ok(entries)
}

/// Writes a table of DBCSR's with a predicted entry for each row. The table to `merge` into keeps its autotuned
/// entries, and its predicted ones of other shapes.
pub fn write_table(rows: &Path, output: &Path, merge: Option<&Path>, device: Option<&Device>) -> Result<()> {
    check_output(output, [rows])?;
    let tables: Vec<&Path> = merge.into_iter().chain([output]).collect();
    let device = device_of(rows, device, &tables)?;
    ensure_launchable(output, &device)?;
    let mut entries = entries(rows, &device)?;
    let shapes: Vec<Shape> = entries.iter().map(|entry| entry.shape).collect();
    let mut table = read_for_merging(merge, &shapes, &device, false)?;
    let destination = Destination::open(Some(output), None, &table, &device)?;

    let old = table.by_shape();
    entries.retain(|entry| old.get(&entry.shape).is_none_or(|old| old.perf.is_none()));
    table.update(entries);
    destination.write(&table).map(drop)
}
