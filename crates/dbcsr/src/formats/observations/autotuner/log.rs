//! The autotuner's logs, with a line for each trial.
//!
//! That line has been spelt `OK Kernel_dnt_tiny(m=4, ...) , # 374.3 GFlop/s` and
//! `OK Kernel_dnt_tiny m 4 ... GFlop/s 374.3`, so it is read as words, whatever stands between them.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernelseer_core::files::{self, Lines};

use super::import::Import;
use crate::formats::observations::contents::{Defaults, Observations};
use crate::kernel::{Config, Observation, Shape};

/// What stands before the algorithm in a kernel's name, in lower case like all words here.
const KERNEL_PREFIX: &str = "kernel_dnt_";
/// The word beside a speed.
const UNIT: &str = "gflop/s";
/// As many as a CSV file may have rows.
const MAX_TRIALS: usize = 50_000_000;
/// A batch job's own output may stand above the first trial. Every observation file is searched this far.
const LOOK_AHEAD_BYTES: u64 = 256 << 10;

fn words(text: &str) -> Vec<&str> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"_./+-".contains(c);
    text.split(is_separator).filter(|word| !word.is_empty()).collect()
}

/// The line of one trial.
struct TrialLine<'a> {
    passed: bool,
    algorithm: &'a str,
    /// From the kernel's name on.
    words: &'a [&'a str],
}

impl<'a> TrialLine<'a> {
    /// The first trial among these words.
    fn find(words: &'a [&'a str]) -> Option<Self> {
        words.array_windows().enumerate().find_map(|(place, [verdict, kernel])| {
            let algorithm = kernel.strip_prefix(KERNEL_PREFIX)?;
            // A colour code's end sticks to the word that follows it.
            let passed = verdict.ends_with("ok");
            (passed || verdict.ends_with("error")).then(|| Self { passed, algorithm, words: &words[place + 1..] })
        })
    }

    /// The number that follows a name.
    fn whole(&self, name: &str) -> Result<u32> {
        let pair = self.words.array_windows().find(|[key, _]| *key == name);
        let value = pair.and_then(|[_, value]| value.parse().ok());
        value.with_context(|| format!("the trial has no whole number for {name}"))
    }

    fn gflops(&self) -> Option<f64> {
        let unit = self.words.iter().position(|word| *word == UNIT)?;
        // The word before the unit is the speed if it follows a number. If it follows a name, it is that name's.
        let speed = match &self.words[..unit] {
            [.., previous, speed] if previous.parse::<f64>().is_ok() => speed,
            _ => self.words.get(unit + 1)?,
        };
        speed.parse().ok()
    }

    fn observation(&self, import: &Import) -> Result<Observation> {
        let config = Config::read(self.algorithm.parse()?, |name| self.whole(name))?;
        let shape = Shape::new(self.whole("m")?, self.whole("n")?, self.whole("k")?)?;
        let gflops = if self.passed { Some(self.gflops().context("the trial has no speed")?) } else { None };
        import.observation(shape, config, gflops)
    }
}

/// Whether the file is a log of the autotuner.
pub(crate) fn is_log(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    if files::open(path)?.take(LOOK_AHEAD_BYTES).read_to_end(&mut start).is_err() {
        // Whatever keeps it from being read, the reader of CSV files will say with its line.
        return Ok(false);
    }
    let text = String::from_utf8_lossy(&start).to_lowercase();
    Ok(TrialLine::find(&words(&text)).is_some())
}

/// Reads the trials. A last line without its end, as a killed job leaves it, is passed over, since
/// its speed may lack digits.
pub(crate) fn read_log(path: &Path, defaults: &Defaults) -> Result<Observations> {
    let mut import = Import::new(path, defaults)?;
    let mut reader = BufReader::new(Lines::new(files::open(path)?));
    let mut bytes = Vec::new();
    for number in 1.. {
        let place = || format!("{}, line {number}", path.display());
        bytes.clear();
        reader.read_until(b'\n', &mut bytes).with_context(place)?;
        let has_end = bytes.ends_with(b"\n");
        let line = String::from_utf8_lossy(&bytes).to_lowercase();
        if let Some(trial) = TrialLine::find(&words(&line)) {
            ensure!(import.found.rows.len() < MAX_TRIALS, "{}: more trials than the limit of {MAX_TRIALS}", place());
            match trial.observation(&import) {
                // A unit at the very end shows that the speed before it is complete.
                Ok(observation) if has_end || line.trim_end().ends_with(UNIT) => import.found.rows.push(observation),
                Err(error) if has_end => return Err(error.context(place())),
                _ => import.found.torn_line = Some(number),
            }
        }
        if !has_end {
            break;
        }
    }
    ensure!(!import.found.rows.is_empty(), "{}: it has no finished trial", path.display());
    Ok(import.found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_stands_before_or_after_its_unit() {
        for line in [
            "ok kernel_dnt_tiny(m=4, minblocks=13) , # 374.3 gflop/s",
            "\x1b[32mok kernel_dnt_tiny m 4 minblocks 13 gflop/s 374.3",
        ] {
            let words = words(line);
            let trial = TrialLine::find(&words).unwrap();
            assert!(trial.passed);
            assert_eq!(trial.algorithm, "tiny");
            assert_eq!(trial.whole("minblocks").unwrap(), 13);
            assert_eq!(trial.gflops(), Some(374.3));
        }
    }
}
