//! The workloads that the user asks for, or that a CP2K log implies.

use anyhow::{Context, Result};

use crate::formats::Log;
use crate::kernel::{Blend, Workload};

/// What the user says of the workload. With nothing said, it is the standard blend.
#[derive(Clone, Debug, Default)]
pub struct WorkloadOptions {
    /// The workload that the other two change. Without it they change the tuning workload.
    pub base: Option<Workload>,
    /// Products in a stack.
    pub stack_size: Option<u32>,
    /// A mean such as `4`, or a range such as `1..7`.
    pub run_length: Option<String>,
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
        if self.base.is_none() && self.stack_size.is_none() && self.run_length.is_none() {
            return Ok(Blend::standard());
        }
        let base = self.base.unwrap_or(Workload::TUNING);
        let runs = match &self.run_length {
            Some(text) => RunLengths::parse(text)
                .with_context(|| format!("--run-length {text}: write a mean such as 4, or a range such as 1..7"))?,
            None => RunLengths { min: base.run_min, max: base.run_max },
        };
        let stack_size = self.stack_size.unwrap_or(base.stack_size);
        Ok(Blend::only(Workload::new(stack_size, runs.min, runs.max)?))
    }

    /// As [`Self::blend`], with the log's stack size unless the options give one. Says which it is.
    pub(crate) fn blend_for(&self, log: &Log) -> Result<Blend> {
        if self.base.is_some() || self.stack_size.is_some() {
            return self.blend();
        }
        let Some(average) = log.gpu_stack_size() else {
            let blend = self.blend()?;
            log::info!("The log has no GPU stack size, as in a CPU run, so the default applies: {blend}.");
            return Ok(blend);
        };
        Self { stack_size: Some(known_stack_size(average)), ..self.clone() }.blend()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, cp2k_log};

    fn only(stack_size: u32, run_min: u32, run_max: u32) -> Blend {
        Blend::only(Workload { stack_size, run_min, run_max })
    }

    #[test]
    fn each_option_changes_its_own_part_of_the_base() {
        assert_eq!(WorkloadOptions::default().blend().unwrap(), Blend::standard());
        let sized = WorkloadOptions { stack_size: Some(500), ..WorkloadOptions::default() };
        assert_eq!(sized.blend().unwrap(), only(500, 4, 27));
        let runs = |text: &str| {
            WorkloadOptions { base: Some(Workload::SHORT), stack_size: None, run_length: Some(text.into()) }.blend()
        };
        assert_eq!(runs("4").unwrap(), only(4000, 1, 7));
        assert_eq!(runs("2 .. 3").unwrap(), only(4000, 2, 3));
        assert!(runs("0.5").unwrap_err().to_string().starts_with("--run-length 0.5: write a mean"));
    }

    #[test]
    fn a_logs_stack_size_is_clamped_and_yields_to_the_options() {
        let folder = Folder::new();
        let log = |average| Log::read(&[folder.write("run.out", cp2k_log(average, &[(4, 100)]))]).unwrap();
        let unsaid = WorkloadOptions::default();
        assert_eq!(unsaid.blend_for(&log(2493.6)).unwrap(), only(2494, 4, 27));
        assert_eq!(unsaid.blend_for(&log(1.8)).unwrap(), only(1000, 4, 27));
        assert_eq!(unsaid.blend_for(&log(0.0)).unwrap(), Blend::standard());
        let named = WorkloadOptions { base: Some(Workload::LONG), ..unsaid };
        assert_eq!(named.blend_for(&log(1.8)).unwrap(), Blend::only(Workload::LONG));
    }
}
