//! Samples of a run's stacks, as a file for `--stacks`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::files::{Holdings, write_output};
use kernelseer_dbcsr::formats::write_stacks;
use kernelseer_dbcsr::stacks::{Product, Stack};
use serde::Serialize;

use crate::protocol::{Sample, Tally};
use crate::supply::shape_of;

/// What was recorded.
#[derive(Serialize)]
pub struct Recording {
    pub file: PathBuf,
    pub stacks: usize,
}

pub fn file_in(folder: &Path) -> PathBuf {
    folder.join("stacks.csv.gz")
}

fn stack_of(sample: Sample) -> Stack {
    let product = |entry: &[i32; 3]| {
        let [a, b, c] = entry.map(|offset| offset.cast_unsigned().saturating_sub(1));
        Product { a, b, c }
    };
    Stack { shape: shape_of(sample.sides), products: sample.offsets.as_chunks().0.iter().map(product).collect() }
}

/// The shapes with the most flops come first, since the file may not hold all.
pub fn write(folder: &Path, mut samples: Vec<Sample>, tallies: &[Tally]) -> Result<Recording> {
    samples.sort_by_cached_key(|sample| {
        let of_shape = tallies.iter().filter(|tally| tally.sides == Some(sample.sides));
        (Reverse(of_shape.map(|tally| tally.flops).sum::<u64>()), shape_of(sample.sides))
    });
    let all: Vec<Stack> = samples.into_iter().map(stack_of).collect();
    let file = file_in(folder);
    let mut stacks = 0;
    write_output(&file, Holdings::unknown, |out| write_stacks(&all, out).map(|written| stacks = written))?;
    Ok(Recording { file, stacks })
}
