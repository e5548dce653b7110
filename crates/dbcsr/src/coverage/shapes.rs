//! What runs each of a log's shapes.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::formats::{Dimensions, Entry, Log, Table, Usage};
use crate::kernel::{Shape, generic_kernel};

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
            None if generic_kernel(shape).is_some() => Self::Generic,
            None => Self::Cpu,
        }
    }

    fn as_logged(usage: &Usage) -> Self {
        if usage.generic {
            Self::Generic
        } else if usage.had_entry() {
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
    /// The speed of a predicted entry over the present entry, or else the generic kernel.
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
            let gpu_fraction = usage.gpu_fraction();
            shapes.push(Self { dimensions, flops: usage.flops, run_by, gpu_fraction, estimated_gain: None });
        }
        shapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{log_of, predicted, table, tuned};

    const LOG: &str = "flops 4 x 4 x 90 50 0.0% 0.0% 100.0%\n\
        flops 4 x 4 x 4 40 0.0% 99.9% 0.1%\n\
        flops 4 x 4 x 5 30 0.0% 0.0% 100.0% (*)\n\
        flops 4 x 4 x 6 20 0.0% 100.0% 0.0%\n\
        flops 4 x 4 x 60 10 0.0% 100.0% 0.0%\n\
        flops total 150\n";

    fn classify(table: Option<&Table>) -> Vec<RunBy> {
        ShapeCoverage::of_log(&log_of(LOG), table).iter().map(|shape| shape.run_by).collect()
    }

    #[test]
    fn a_log_alone_says_what_ran() {
        assert_eq!(classify(None), [RunBy::TooLarge, RunBy::Tuned, RunBy::Generic, RunBy::Cpu, RunBy::Cpu]);
    }

    #[test]
    fn a_table_overrules_the_log() {
        let expected = [RunBy::TooLarge, RunBy::Generic, RunBy::Tuned, RunBy::Predicted, RunBy::Cpu];
        assert_eq!(classify(Some(&table(&[tuned(5, 32), predicted(6, 64)]))), expected);
    }
}
