//! Our three kernels for FP64 tensor cores, whose source is in `kernels/tensor/`: which cards run them, what follows
//! from their parameters, and which of those are searched.

mod cards;
mod layout;
mod sampling;
mod space;

pub(crate) use layout::{Layout, STEP_DEPTH, TILE_SIDE};
