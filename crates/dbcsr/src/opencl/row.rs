//! One row: a device, a precision and a shape, with the parameters that won.

use std::fmt;

use anyhow::{Context, Result, ensure};

use super::column::{Column, Values};
use super::device;
use super::precision::Precision;
use super::spec::KernelSpec;
use crate::formats::{Dimensions, SheetRow};

/// A line of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct TableRow {
    /// The GPU's name, perhaps with an id.
    pub(super) device: String,
    pub(super) precision: Precision,
    /// The speed; 0 if unknown.
    pub(super) gflops: f64,
    /// The same as it was written, so that a row that is kept does not change.
    gflops_text: String,
    pub(super) spec: KernelSpec,
}

fn read_value(cells: &SheetRow, column: Column) -> Result<i32> {
    let number = cells.number(&column.name().to_lowercase())?.with_context(|| format!("{column} is empty"))?;
    let value = number as i32;
    ensure!(f64::from(value) == number, "{column} is {number}, not a whole number of 32 bits");
    Ok(value)
}

impl TableRow {
    /// A row without a speed, so that DBCSR prefers any measured one.
    pub(super) fn predicted(device: &str, precision: Precision, spec: KernelSpec) -> Self {
        Self { device: device.into(), precision, gflops: 0.0, gflops_text: "0".into(), spec }
    }

    pub(super) fn read(cells: &SheetRow) -> Result<Self> {
        let has_xf = cells.number("xf")?.is_some();
        let mut values = Values::default();
        for column in Column::of_row(has_xf) {
            values[column] = read_value(cells, column)?;
        }
        let gflops = cells.number("gflops")?.filter(|speed| *speed >= 0.0);
        Ok(Self {
            gflops: gflops.context("GFLOPS must be a number, 0 or more")?,
            gflops_text: cells.required("gflops")?.replace(',', "."),
            device: device::checked(cells.required("device")?)?.into(),
            precision: cells.whole("typeid")?.to_string().parse().context("TYPEID")?,
            spec: KernelSpec { dimensions: cells.dimensions()?, stack_size: cells.count("s")?, values, has_xf },
        })
    }

    /// What DBCSR looks a row up by. It ignores the device in a table that it loads at run time.
    pub(super) fn key(&self) -> (Precision, Dimensions) {
        (self.precision, self.spec.dimensions)
    }

    /// How many of its values DBCSR's tuner would not try today.
    pub fn values_outside_ranges(&self) -> usize {
        self.spec.values_outside_ranges()
    }
}

impl fmt::Display for TableRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, precision, gflops_text, spec, .. } = self;
        let Dimensions { m, n, k } = spec.dimensions;
        write!(f, "{device};{};{m};{n};{k};{};{gflops_text}", precision.typeid(), spec.stack_size)?;
        for column in Column::of_row(spec.has_xf) {
            write!(f, ";{}", spec.values[column])?;
        }
        Ok(())
    }
}
