//! What DBCSR's autotuner leaves behind: its logs, and the `raw_training_data_*.csv` made of them.
//!
//! A trial's line has been spelt `OK Kernel_dnt_tiny(m=4, ...) , # 374.3 GFlop/s` and
//! `OK Kernel_dnt_tiny m 4 ... GFlop/s 374.3`, so it is read as words, whatever stands between them.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::files::Lines;

use super::{Defaults, Observations};
use crate::formats::{Row, Sheet};
use crate::kernel::{
    Algorithm, Config, KernelSet, Observation, Outcome, Setup, Shape, Status, Timing, Workload, obstacle,
};

const COMPILER: &str = "unknown (dbcsr autotuner)";
const KERNEL: &str = "kernel_dnt_";
const UNIT: &str = "gflop/s";
const SPEED_COLUMNS: [&str; 2] = ["perf_(gflop/s)", "perf"];
const MAX_TRIALS: usize = 50_000_000;
/// A batch job's own output may stand above the first trial.
const LOOK_AHEAD: u64 = 256 << 10;

fn setup(path: &Path, defaults: &Defaults) -> Result<(Arc<Setup>, bool)> {
    let device = defaults.device_for(path);
    let device = device.with_context(|| format!("{}: it names no device; give it with --device", path.display()))?;
    let kernel_set =
        KernelSet { name: defaults.kernel_set.as_deref().unwrap_or(KernelSet::DBCSR).into(), hash: String::new() };
    Ok((Arc::new(Setup { device, kernel_set, compiler: COMPILER.into() }), defaults.device.is_none()))
}

/// A trial without a speed gave a wrong checksum.
fn trial(setup: &Arc<Setup>, shape: Shape, config: Config, gflops: Option<f64>) -> Result<Observation> {
    let mut outcome = Outcome::failed(Status::WrongResult, "");
    if let Some(gflops) = gflops {
        ensure!((1e-3..1e7).contains(&gflops), "{gflops} is no speed in GFLOP/s");
        if let Some(broken) = obstacle(shape, &config, &setup.device.limits) {
            bail!("this has a speed, but cannot run on the {}: {broken}", setup.device.name);
        }
        // The conversion is its own inverse.
        let us = shape.gflops(Workload::TUNING.stack_size, gflops) as f32;
        outcome = Outcome::timed(vec![Timing { workload: Workload::TUNING, us }], None);
    }
    Ok(Observation {
        setup: setup.clone(),
        shape,
        config,
        outcome,
        origin: [crate::kernel::Reason::Imported].into(),
        elapsed_s: 0.0,
    })
}

fn words(line: &str) -> Vec<&str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && !"_./+-".contains(c)).filter(|word| !word.is_empty()).collect()
}

/// Whether the line is a trial, whether that passed, and its words from the kernel's name on.
fn verdict<'a>(words: &'a [&'a str]) -> Option<(bool, &'a [&'a str])> {
    // A colour code's end sticks to the word that follows it.
    let is_verdict = |word: &str| word.ends_with("ok") || word.ends_with("error");
    let place = words.windows(2).position(|pair| is_verdict(pair[0]) && pair[1].starts_with(KERNEL))?;
    Some((words[place].ends_with("ok"), &words[place + 1..]))
}

fn logged(setup: &Arc<Setup>, passed: bool, words: &[&str]) -> Result<Observation> {
    let whole = |name: &str| -> Result<u32> {
        let value = words.windows(2).find(|pair| pair[0] == name).and_then(|pair| pair[1].parse().ok());
        value.with_context(|| format!("the trial has no whole number for {name}"))
    };
    let config = Config::read(words[0][KERNEL.len()..].parse()?, whole)?;
    let speed = || {
        let unit = words.iter().position(|word| *word == UNIT);
        let before =
            unit.filter(|unit| *unit >= 2 && words[unit - 2].parse::<f64>().is_ok()).map(|unit| &words[unit - 1]);
        before.or_else(|| words.get(unit? + 1)).and_then(|word| word.parse().ok()).context("the trial has no speed")
    };
    trial(setup, Shape::new(whole("m")?, whole("n")?, whole("k")?)?, config, passed.then(speed).transpose()?)
}

/// Whether the file is a log of the autotuner.
pub(super) fn is_log(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    let read = kernelseer_core::files::open(path)?.take(LOOK_AHEAD).read_to_end(&mut start);
    // Whatever keeps it from being read, the reader of CSV files will say with its line.
    Ok(read.is_ok() && verdict(&words(&String::from_utf8_lossy(&start).to_lowercase())).is_some())
}

/// Reads the trials. A last line without its end, as a killed job leaves it, is passed over, since
/// its speed may lack digits.
pub(super) fn read_log(path: &Path, defaults: &Defaults) -> Result<Observations> {
    let (setup, assumed) = setup(path, defaults)?;
    let (mut text, mut line, mut rows) =
        (BufReader::new(Lines::new(kernelseer_core::files::open(path)?)), Vec::new(), Vec::new());
    let mut torn_line = None;
    for number in 1.. {
        let place = || format!("{}, line {number}", path.display());
        line.clear();
        text.read_until(b'\n', &mut line).with_context(place)?;
        let (ended, lower) = (line.ends_with(b"\n"), String::from_utf8_lossy(&line).to_lowercase());
        if let Some((passed, words)) = verdict(&words(&lower)) {
            ensure!(rows.len() < MAX_TRIALS, "{}: more trials than the limit of {}", place(), rows.len());
            match logged(&setup, passed, words) {
                Err(error) if ended => return Err(error.context(place())),
                Ok(trial) if ended || lower.trim_end().ends_with(UNIT) => rows.push(trial),
                _ => torn_line = Some(number),
            }
        }
        if !ended {
            break;
        }
    }
    ensure!(!rows.is_empty(), "{}: it has no finished trial", path.display());
    Ok(Observations { rows, assumed, torn_line })
}

/// Whether the sheet has the autotuner's column of speeds.
pub(super) fn is_collected(sheet: &Sheet) -> bool {
    SPEED_COLUMNS.iter().any(|column| sheet.has(column))
}

/// Reads `raw_training_data_ALGORITHM.csv`. Without a column `algorithm`, the file's name tells it.
pub(super) fn read_collected(sheet: Sheet, path: &Path, defaults: &Defaults) -> Result<Observations> {
    let (setup, assumed) = setup(path, defaults)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let named: Option<Algorithm> = name.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| word.parse().ok());
    let speed = SPEED_COLUMNS[usize::from(!sheet.has(SPEED_COLUMNS[0]))];
    let threads = if sheet.has("threads_per_blk") { "threads_per_blk" } else { "threads" };
    let mut rows = Vec::new();
    sheet.for_each_row(|row: &Row| {
        let algorithm = row.text("algorithm").map(str::parse).transpose()?.or(named);
        let algorithm = algorithm.context("neither a column nor the file's name tells the algorithm")?;
        let config = Config::read(algorithm, |name| row.whole(if name == "threads" { threads } else { name }))?;
        let gflops = row.number(speed)?.context("the speed is empty")?;
        rows.push(trial(&setup, row.shape()?, config, Some(gflops))?);
        Ok(())
    })?;
    Ok(Observations { rows, assumed, torn_line: None })
}
