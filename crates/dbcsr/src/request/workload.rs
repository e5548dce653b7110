//! The workloads that the user asks for, or that a CP2K log implies.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::formats::{Log, read_stacks};
use crate::kernel::{Blend, StackKind, Workload};

/// What the user says of the workload. With nothing said, it is the standard blend.
#[derive(Clone, Debug, Default)]
pub struct WorkloadOptions {
    /// The workload that the others change. Without it, a fill or streams change the full workload, and a size or a
    /// run length alone the tuning workload.
    pub base: Option<Workload>,
    /// Products in a stack.
    pub stack_size: Option<u32>,
    /// A mean such as `4`, or a range such as `1..7`.
    pub run_length: Option<String>,
    /// The share of the matrices' blocks that are set.
    pub fill_percent: Option<u32>,
    /// How many launch at once.
    pub streams: Option<u32>,
    /// Recorded stacks, which take the place of all but the streams.
    pub stack_files: Vec<PathBuf>,
}

struct RunLengths {
    min: u32,
    max: u32,
}

impl RunLengths {
    fn parse(text: &str) -> Option<Self> {
        if let Some((min, max)) = text.split_once("..") {
            return Some(Self { min: min.trim().parse().ok()?, max: max.trim().parse().ok()? });
        }
        let mean = text.trim().parse::<f64>().ok().filter(|mean| *mean >= 1.0)?;
        // Lengths are uniform, so this range has that mean.
        Some(Self { min: 1, max: (2.0 * mean - 1.0).round() as u32 })
    }
}

impl WorkloadOptions {
    /// The one workload that is described, or else the standard blend.
    pub fn blend(&self) -> Result<Blend> {
        if !self.stack_files.is_empty() {
            let streams = self.streams.unwrap_or(Workload::USUAL_STREAMS.into());
            return Ok(Blend::only(read_stacks(&self.stack_files)?.workload(streams)?));
        }
        let base = match self.base {
            Some(base) => base,
            None if self.fill_percent.is_some() || self.streams.is_some() => Workload::FULL,
            None if self.stack_size.is_some() || self.run_length.is_some() => Workload::TUNING,
            None => return Ok(Blend::standard()),
        };
        let workload = self.applied_to(base)?;
        if self.base.is_none() && workload.is_lone_random() {
            log::info!(
                "This is a lone random stack, as in DBCSR's autotuner. With --streams it is like those of a run."
            );
        }
        Ok(Blend::only(workload))
    }

    /// For the stacks and streams of a log's run, as far as the options give no others. Says which they are.
    pub(crate) fn blend_for(&self, log: &Log) -> Result<Blend> {
        if self.base.is_some() || !self.stack_files.is_empty() {
            return self.blend();
        }
        let Some(stack_size) = self.stack_size.or_else(|| log.gpu_stack_size().map(known_stack_size)) else {
            let blend = self.blend()?;
            log::info!("The log has no GPU stack size, as in a CPU run, so the choice is for {blend}.");
            return Ok(blend);
        };
        let streams = self.streams.unwrap_or_else(|| streams_of(log));
        let average = self.applied_to(Workload { stack_size, ..Workload::FULL }.with_streams(streams)?)?;
        Ok(Blend::around(average))
    }

    fn applied_to(&self, mut workload: Workload) -> Result<Workload> {
        workload.stack_size = self.stack_size.unwrap_or(workload.stack_size);
        if let Some(text) = &self.run_length {
            let runs = RunLengths::parse(text)
                .with_context(|| format!("--run-length {text}: write a mean such as 4, or a range such as 1..7"))?;
            workload.run_min = runs.min;
            workload.run_max = runs.max;
        }
        if let Some(percent) = self.fill_percent {
            ensure!(workload.kind != StackKind::Random, "a random stack is of no matrix, so it has no --fill");
            workload = workload.with_fill(percent)?;
        }
        workload.with_streams(self.streams.unwrap_or(workload.streams.into()))?.checked()
    }
}

/// The stack size nearest to a log's average among those that the models know. Says which it is.
fn known_stack_size(average: f64) -> u32 {
    let (least, most) = Workload::KNOWN_STACK_SIZES.into_inner();
    let rounded = average.round() as u32;
    let size = rounded.clamp(least, most);
    let remark = if size == rounded {
        String::new()
    } else {
        format!(", clamped to the range that the model knows ({least}..{most})")
    };
    log::info!("The log's average GPU stack size is {average:.1}; using {size}{remark}.");
    size
}

/// Those of the log's run, up to as many as the models know. Says how many.
fn streams_of(log: &Log) -> u32 {
    let Some(streams) = log.streams() else {
        log::info!("The log does not give its threads; taking {} streams.", Workload::USUAL_STREAMS);
        return Workload::USUAL_STREAMS.into();
    };
    log::info!("The log's threads and ranks launch on {streams} streams of a GPU; --streams says otherwise.");
    streams.min(Workload::MOST_KNOWN_STREAMS.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, cp2k_log};

    fn only(stack_size: u32, run_min: u32, run_max: u32) -> Blend {
        Blend::only(Workload::new(stack_size, run_min, run_max).unwrap())
    }

    #[test]
    fn each_option_changes_its_own_part_of_the_base() {
        let unsaid = WorkloadOptions::default;
        assert_eq!(unsaid().blend().unwrap(), Blend::standard());
        assert_eq!(WorkloadOptions { stack_size: Some(500), ..unsaid() }.blend().unwrap(), only(500, 4, 27));
        assert_eq!(WorkloadOptions { streams: Some(1), ..unsaid() }.blend().unwrap(), Blend::only(Workload::LONE));
        let runs = |text: &str| {
            WorkloadOptions { base: Some(Workload::SHORT), run_length: Some(text.into()), ..unsaid() }.blend()
        };
        assert_eq!(runs("4").unwrap(), only(4000, 1, 7));
        assert_eq!(runs("2 .. 3").unwrap(), only(4000, 2, 3));
        assert!(runs("0.5").unwrap_err().to_string().starts_with("--run-length 0.5: write a mean"));
    }

    #[test]
    fn a_logs_stack_size_is_clamped_and_yields_to_the_options() {
        let folder = Folder::new();
        let log = |average| Log::read(&[folder.write("run.out", cp2k_log(average, &[(4, 100)]))]).unwrap();
        let around = |stack_size| Blend::around(Workload { stack_size, ..Workload::FULL });
        let unsaid = WorkloadOptions::default();
        assert_eq!(unsaid.blend_for(&log(2493.6)).unwrap(), around(2494));
        assert_eq!(unsaid.blend_for(&log(1.8)).unwrap(), around(500));
        assert_eq!(unsaid.blend_for(&log(0.0)).unwrap(), Blend::standard());
        let sized = WorkloadOptions { stack_size: Some(700), ..unsaid.clone() };
        assert_eq!(sized.blend_for(&log(1.8)).unwrap(), around(700));
        let named = WorkloadOptions { base: Some(Workload::LONG), ..unsaid };
        assert_eq!(named.blend_for(&log(1.8)).unwrap(), Blend::only(Workload::LONG));
    }
}
