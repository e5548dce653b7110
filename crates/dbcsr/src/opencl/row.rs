//! One row: a device, a precision and a shape, with the parameters that won.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::formats::Dimensions;
use crate::opencl::device;

/// The columns before the parameters.
pub(crate) const KEYS: [&str; 7] = ["DEVICE", "TYPEID", "M", "N", "K", "S", "GFLOPS"];
/// The parameters: first the [`SIZES`], and last the one that the header does not name.
pub(crate) const COLUMNS: [&str; 16] =
    ["BS", "BM", "BN", "BK", "WS", "WG", "LU", "NZ", "AL", "TB", "TC", "AP", "AA", "AB", "AC", "XF"];
/// The batch, the tile and the work-group, which only make sense together.
pub(crate) const SIZES: usize = 5;
pub(crate) const XF: usize = COLUMNS.len() - 1;
/// The columns that decide whether a shape is predicted, and that agreement is scored on.
pub const DECIDING: [&str; 5] = ["WG", "LU", "AL", "AA", "AB"];

/// The type of the matrices' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// TYPEID 1.
    Single = 1,
    /// TYPEID 3.
    Double = 3,
}

impl FromStr for Precision {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "1" | "single" | "float" => Ok(Self::Single),
            "3" | "double" => Ok(Self::Double),
            _ => bail!("{text} is neither 1 (single) nor 3 (double)"),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Single { "single" } else { "double" })
    }
}

/// The values that DBCSR's tuner tries for a column.
pub(crate) fn tuned_range(column: usize, sides: [u32; 3]) -> RangeInclusive<i32> {
    let [m, n, _] = sides.map(|side| side.min(i16::MAX as u32) as i32);
    match COLUMNS[column] {
        "BS" => 1..=64,
        "BM" | "BK" => 1..=m,
        "BN" => 1..=n,
        "WS" => 1..=m * n,
        "WG" => -2..=1,
        "LU" => -2..=(m + 7) / 8,
        "AA" | "AB" => 0..=2,
        _ => 0..=1,
    }
}

/// A shape's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    pub sides: [u32; 3],
    /// The stack that it was tuned on, against which DBCSR scales BS.
    pub stack_size: u32,
    /// One for each of the [`COLUMNS`].
    pub values: [i32; COLUMNS.len()],
    /// Whether XF is written. Without it, DBCSR takes 0.
    pub has_xf: bool,
}

impl Tuning {
    /// The same for another shape, within the tuned ranges. A size that spans a whole side goes on doing so.
    pub fn fitted_to(&self, sides: [u32; 3]) -> Self {
        let fit = |column: usize| {
            let (value, range) = (self.values[column], tuned_range(column, sides));
            let spans = |axis: usize| (value > 1 && value as u32 == self.sides[axis]).then_some(sides[axis] as i32);
            let whole = match COLUMNS[column] {
                "BM" | "BK" => spans(0),
                "BN" => spans(1),
                "WS" => spans(0).or(spans(1)),
                _ => None,
            };
            whole.unwrap_or(value).clamp(*range.start(), *range.end())
        };
        Self { sides, values: std::array::from_fn(fit), ..*self }
    }
}

/// A line of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The GPU's name, perhaps with an id.
    pub device: String,
    /// The type of the elements.
    pub precision: Precision,
    /// The speed, 0 if unknown, and how it was written.
    pub(crate) gflops: (f64, String),
    pub(crate) tuning: Tuning,
}

impl Row {
    /// A row without a speed, so that DBCSR prefers any measured one.
    pub(crate) fn predicted(device: &str, precision: Precision, tuning: Tuning) -> Self {
        Self { device: device.into(), precision, gflops: (0.0, "0".into()), tuning }
    }

    pub(crate) fn read(cells: &crate::formats::Row) -> Result<Self> {
        let mut values = [0; COLUMNS.len()];
        let has_xf = cells.number("xf")?.is_some();
        for (value, name) in values.iter_mut().zip(COLUMNS).take(XF + usize::from(has_xf)) {
            let number = cells.number(&name.to_lowercase())?.with_context(|| format!("{name} is empty"))?;
            *value = number as i32;
            ensure!(f64::from(*value) == number, "{name} is {number}, not a whole number of 32 bits");
        }
        let gflops =
            cells.number("gflops")?.filter(|speed| *speed >= 0.0).context("GFLOPS must be a number, 0 or more")?;
        Ok(Self {
            device: device::checked(cells.required("device")?)?.into(),
            precision: cells.whole("typeid")?.to_string().parse().context("TYPEID")?,
            gflops: (gflops, cells.required("gflops")?.replace(',', ".")),
            tuning: Tuning { sides: cells.dimensions()?.0, stack_size: cells.count("s")?, values, has_xf },
        })
    }

    /// The problem.
    pub fn dimensions(&self) -> Dimensions {
        Dimensions(self.tuning.sides)
    }

    /// How many of its values DBCSR's tuner would not try today. WS 0 is how old rows say "automatic".
    pub fn values_outside_ranges(&self) -> usize {
        let outside = |&(column, value): &(usize, &i32)| {
            !tuned_range(column, self.tuning.sides).contains(value) && (COLUMNS[column], *value) != ("WS", 0)
        };
        self.tuning.values.iter().enumerate().filter(outside).count()
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tuning { sides: [m, n, k], stack_size, values, has_xf } = self.tuning;
        write!(f, "{};{};{m};{n};{k};{stack_size};{}", self.device, self.precision as u8, self.gflops.1)?;
        values[..XF + usize::from(has_xf)].iter().try_for_each(|value| write!(f, ";{value}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_that_span_a_side_follow_it_and_the_others_are_only_clamped() {
        let fitted = |sizes: [i32; 7], sides| {
            let mut tuning = Tuning { sides: [16, 9, 5], stack_size: 30_000, values: [0; 16], has_xf: false };
            tuning.values[..7].copy_from_slice(&sizes);
            tuning.fitted_to(sides).values[..7].to_vec()
        };
        assert_eq!(fitted([12, 16, 1, 16, 16, 0, 2], [20, 9, 5]), [12, 20, 1, 20, 20, 0, 2]);
        assert_eq!(fitted([12, 8, 9, 3, 9, 0, 2], [20, 11, 5]), [12, 8, 11, 3, 11, 0, 2]);
        assert_eq!(fitted([71, 14, 1, 12, 0, 2, 4], [8, 9, 5]), [64, 8, 1, 8, 1, 1, 1]);
    }
}
