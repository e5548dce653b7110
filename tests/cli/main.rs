//! Runs the real binary in scratch folders.

mod check;
mod docs;
mod predict;
mod score;
mod support;
mod train;
mod tune_live;
mod tune_replay;
mod validate;
