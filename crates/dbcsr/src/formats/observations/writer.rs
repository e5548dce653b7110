//! Writing observations as rows.

use std::borrow::Cow;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Result, ensure};
use kernelseer_core::files::{self, Holdings, Lines, write_output};
use serde::Serialize;

use super::columns::{HEADER, VERSION, headers};
use crate::formats::cell::as_text;
use crate::kernel::{Observation, Outcome, Setup, StandardWorkload, Timing, Workload};

/// The rows of a file as they are spelt, with whatever a user has added to them.
fn holdings(path: &Path) -> Result<Holdings> {
    let mut lines = Lines::new(path, files::open(path)?);
    let mut holdings = Holdings::default();
    while let Some(line) = lines.next_line()? {
        if line.number == 1 {
            ensure!(headers().iter().any(|ours| line.bytes == ours.trim_end().as_bytes()), "it has another header");
        } else if !line.bytes.is_empty() {
            holdings.add(line.bytes);
        }
    }
    Ok(holdings)
}

/// Writes a whole file.
pub fn write(path: &Path, observations: &[Observation]) -> Result<()> {
    write_output(path, holdings, |out| {
        out.write_all(HEADER.as_bytes())?;
        write_rows(out, observations).map_err(io::Error::other)
    })
}

/// Writes rows without a header. Each may have one workload besides the standard ones.
pub(super) fn write_rows(out: impl Write, observations: &[Observation]) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    for observation in observations {
        writer.serialize(Cells::of(observation)?)?;
    }
    Ok(writer.flush()?)
}

/// A row, with a field for each column of the [`HEADER`]. `None` is an empty cell.
#[derive(Default, Serialize)]
struct Cells<'a> {
    format: u32,
    device: Cow<'a, str>,
    device_limits: Option<String>,
    kernel_set: Cow<'a, str>,
    source_hash: Cow<'a, str>,
    compiler: Cow<'a, str>,
    m: u32,
    n: u32,
    k: u32,
    algorithm: &'a str,
    tile_m: Option<NonZeroU32>,
    tile_n: Option<NonZeroU32>,
    w: Option<NonZeroU32>,
    v: Option<NonZeroU32>,
    threads: Option<NonZeroU32>,
    grouping: Option<NonZeroU32>,
    minblocks: Option<NonZeroU32>,
    origin: String,
    status: &'a str,
    registers: Option<u32>,
    local_bytes: Option<u32>,
    shared_bytes: Option<u32>,
    blocks_per_sm: Option<u32>,
    us_tuning: Option<String>,
    us_long: Option<String>,
    us_short: Option<String>,
    us_full: Option<String>,
    us_lone: Option<String>,
    us_small: Option<String>,
    stacks: Option<&'a str>,
    fill_percent: Option<u8>,
    streams: Option<u16>,
    stack_size: Option<u32>,
    run_min: Option<u32>,
    run_max: Option<u32>,
    us_custom: Option<String>,
    noise: Option<String>,
    elapsed_s: String,
}

impl<'a> Cells<'a> {
    fn of(observation: &'a Observation) -> Result<Self> {
        let Observation { setup, shape, config, outcome, origin, elapsed_s } = observation;
        let Setup { device, kernel_set, compiler } = &**setup;
        let resources = outcome.resources;
        let custom = custom_timing(outcome)?;
        let beyond_version_1 = custom.map(|timing| timing.workload).filter(|workload| !workload.is_lone_random());
        let fits_version_1 = outcome.timings.iter().all(|timing| timing.workload.is_lone_random());
        let time = |us: f32| format!("{us:.2}");
        Ok(Self {
            format: if fits_version_1 { 1 } else { VERSION },
            device: as_text(&device.name),
            device_limits: (!device.is_in_catalogue()).then(|| device.limits.to_string()),
            kernel_set: as_text(&kernel_set.name),
            source_hash: as_text(&kernel_set.hash),
            compiler: as_text(compiler),
            m: shape.m,
            n: shape.n,
            k: shape.k,
            algorithm: config.algorithm.name(),
            tile_m: NonZeroU32::new(config.tile_m),
            tile_n: NonZeroU32::new(config.tile_n),
            w: NonZeroU32::new(config.w),
            v: NonZeroU32::new(config.v),
            threads: NonZeroU32::new(config.threads),
            grouping: NonZeroU32::new(config.grouping),
            minblocks: NonZeroU32::new(config.minblocks),
            origin: as_text(&origin.to_string()).into(),
            status: outcome.status.name(),
            registers: resources.map(|used| used.registers),
            local_bytes: resources.map(|used| used.local_bytes),
            shared_bytes: resources.map(|used| used.shared_bytes),
            blocks_per_sm: resources.map(|used| used.blocks_per_sm),
            us_tuning: outcome.us(Workload::TUNING).map(time),
            us_long: outcome.us(Workload::LONG).map(time),
            us_short: outcome.us(Workload::SHORT).map(time),
            us_full: outcome.us(Workload::FULL).map(time),
            us_lone: outcome.us(Workload::LONE).map(time),
            us_small: outcome.us(Workload::SMALL).map(time),
            stacks: beyond_version_1.map(|workload| workload.kind.into()),
            fill_percent: beyond_version_1.map(|workload| workload.fill_percent),
            streams: beyond_version_1.map(|workload| workload.streams),
            stack_size: custom.map(|timing| timing.workload.stack_size),
            run_min: custom.map(|timing| timing.workload.run_min),
            run_max: custom.map(|timing| timing.workload.run_max),
            us_custom: custom.map(|timing| time(timing.us)),
            noise: (outcome.noise > 0.0).then(|| format!("{:.4}", outcome.noise)),
            elapsed_s: format!("{elapsed_s:.1}"),
        })
    }
}

/// The timing on a workload that is not a standard one.
fn custom_timing(outcome: &Outcome) -> Result<Option<&Timing>> {
    let mut custom = outcome.timings.iter().filter(|timing| StandardWorkload::of(timing.workload).is_none());
    let first = custom.next();
    ensure!(custom.next().is_none(), "a row holds only one workload besides the standard ones");
    Ok(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fields_are_the_columns_of_the_header() {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.serialize(Cells::default()).unwrap();
        assert!(writer.into_inner().unwrap().starts_with(HEADER.as_bytes()));
    }
}
