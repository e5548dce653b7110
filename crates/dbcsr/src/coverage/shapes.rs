//! What runs each of a log's shapes.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::formats::{Dimensions, Entry, Log, Table, Usage};
use crate::kernel::{Config, Shape, fallback};

/// What runs a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum RunBy {
    /// An autotuned entry, or by a log's account any entry.
    Tuned,
    /// A predicted entry.
    Predicted,
    /// The generic kernel.
    Generic,
    /// No GPU kernel, though an entry could give it one.
    #[strum(to_string = "on the CPU")]
    Cpu,
    /// BLAS, whatever the table has.
    #[strum(to_string = "too large")]
    TooLarge,
}

impl RunBy {
    /// With a table that has this entry for the shape, or none.
    fn with_entry(shape: Shape, entry: Option<&Entry>) -> Self {
        match entry {
            Some(entry) if entry.perf.is_some() => Self::Tuned,
            Some(_) => Self::Predicted,
            None if fallback(shape).is_some() => Self::Generic,
            None => Self::Cpu,
        }
    }

    fn as_logged(usage: &Usage) -> Self {
        if usage.generic {
            Self::Generic
        } else if usage.gpu_fraction() > 0.0 {
            // A busy GPU leaves some stacks to the CPU, so any fraction shows that there was a kernel.
            Self::Tuned
        } else {
            Self::Cpu
        }
    }
}

/// One shape of a log.
#[derive(Debug, Serialize)]
pub struct ShapeCoverage {
    #[serde(rename = "shape")]
    pub dimensions: Dimensions,
    pub flops: u128,
    #[serde(rename = "status")]
    pub run_by: RunBy,
    /// The fraction of its flops that the GPU did in the log.
    #[serde(rename = "gpu_share")]
    pub gpu_fraction: f64,
    /// The kernel that a predicted entry would take the place of, where that is known.
    #[serde(skip)]
    pub present: Option<Config>,
    /// The speed of a predicted entry over that kernel's.
    pub estimated_gain: Option<f64>,
}

impl ShapeCoverage {
    /// The log's shapes by falling flops: as DBCSR would run them with the table, or else as it did.
    pub fn of_log(log: &Log, table: Option<&Table>) -> Vec<Self> {
        let entries = table.map(Table::by_shape).unwrap_or_default();
        let mut shapes = Vec::new();
        for (dimensions, usage) in log.heaviest_first() {
            let shape = dimensions.shape();
            let entry = shape.and_then(|shape| entries.get(&shape).copied());
            let run_by = match shape {
                None => RunBy::TooLarge,
                Some(shape) if table.is_some() => RunBy::with_entry(shape, entry),
                Some(_) => RunBy::as_logged(usage),
            };
            let present = match run_by {
                RunBy::Tuned | RunBy::Predicted => entry.map(|entry| entry.config),
                RunBy::Generic | RunBy::Cpu => shape.and_then(fallback),
                RunBy::TooLarge => None,
            };
            let gpu_fraction = usage.gpu_fraction();
            shapes.push(Self { dimensions, flops: usage.flops, run_by, gpu_fraction, present, estimated_gain: None });
        }
        shapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, config, predicted, table, tuned};

    const LOG: &str = "flops 4 x 4 x 90 50 0.0% 0.0% 100.0%\n\
        flops 4 x 4 x 4 40 0.0% 99.9% 0.1%\n\
        flops 4 x 4 x 5 30 0.0% 0.0% 100.0% (*)\n\
        flops 4 x 4 x 6 20 0.0% 100.0% 0.0%\n\
        flops 4 x 4 x 60 10 0.0% 100.0% 0.0%\n\
        flops total 150\n";

    fn classify(table: Option<&Table>) -> Vec<(RunBy, Option<Config>)> {
        let log = Log::read(&[Folder::new().write("run.out", LOG)]).unwrap();
        ShapeCoverage::of_log(&log, table).iter().map(|shape| (shape.run_by, shape.present)).collect()
    }

    #[test]
    fn a_log_alone_says_what_ran_but_not_with_which_entry() {
        let generic = Some(config(256));
        let expected = [
            (RunBy::TooLarge, None),
            (RunBy::Tuned, None),
            (RunBy::Generic, generic),
            (RunBy::Cpu, generic),
            (RunBy::Cpu, None),
        ];
        assert_eq!(classify(None), expected);
    }

    #[test]
    fn a_table_overrules_the_log() {
        let expected = [
            (RunBy::TooLarge, None),
            (RunBy::Generic, Some(config(256))),
            (RunBy::Tuned, Some(config(32))),
            (RunBy::Predicted, Some(config(64))),
            (RunBy::Cpu, None),
        ];
        assert_eq!(classify(Some(&table(&[tuned(5, 32), predicted(6, 64)]))), expected);
    }
}
