//! Runs the real binary in scratch folders.

mod check;
mod clblast;
mod cp2k;
mod docs;
mod opencl;
mod predict;
mod score;
mod support;
mod train;
mod tune_live;
mod tune_replay;
mod tuner;
mod validate;
