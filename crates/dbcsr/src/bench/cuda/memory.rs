//! Whether a card has room for recorded stacks. It is asked before the card is given any work.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernelseer_cuda::Card;

use crate::formats::read_stacks;
use crate::kernel::Shape;
use crate::stacks::{Extent, RecordedStacks};

/// What is allocated for so many elements. Allocating is slow, so a buffer leaves room to grow.
pub(super) fn with_room_to_grow(length: usize) -> usize {
    length + length / 4
}

/// The stacks of these files, if there are any. Refuses them if one of the shapes would not fit the card.
pub(super) fn stacks_that_fit(files: &[PathBuf], shapes: &[Shape], card: &Card) -> Result<Option<RecordedStacks>> {
    let Some(first) = files.first() else { return Ok(None) };
    let recorded = read_stacks(files)?;
    let named = || format!("--stacks {}", first.display());
    // Buffers never shrink, so the largest of each counts.
    let mut extent = Extent::default();
    for &shape in shapes {
        extent = extent.union(recorded.extent(shape).with_context(named)?);
        // The expected sums are as long as C.
        let bytes = size_of::<f64>() * with_room_to_grow(extent.a + extent.b + 2 * extent.c);
        ensure!(
            bytes <= card.memory_bytes,
            "{}: with {shape}, the blocks up to the highest offsets take {:.1} GB, and {card} has {:.1} GB",
            named(),
            bytes as f64 / 1e9,
            card.memory_bytes as f64 / 1e9
        );
    }
    Ok(Some(recorded))
}
