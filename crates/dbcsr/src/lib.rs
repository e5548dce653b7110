//! DBCSR: its kernels, files and model, the search, and the job behind each command.
//!
//! A job's module has its `Options`, one function that does the work, and a summary that is both the command's JSON
//! and, through `lines`, its text. Notes and warnings go to the `log` crate.
//!
//! This crate is internal to `kernelseer`.

// Some of the model and the search serves only `tune` and `report`. The full build finds what is really dead.
#![cfg_attr(not(all(feature = "cuda", feature = "report")), allow(dead_code))]

pub mod bench;
pub mod check;
pub mod coverage;
pub mod dataset;
pub mod describe;
pub mod diff;
pub mod evaluate;
pub mod formats;
pub mod frames;
mod gain;
pub mod gpu;
pub mod import;
pub mod install;
pub mod kernel;
mod merge;
pub mod model;
pub mod opencl;
pub mod predict;
#[cfg(feature = "report")]
pub mod report;
pub mod request;
pub mod score;
pub mod search;
pub mod stacks;
#[cfg(test)]
mod testing;
pub mod train;
pub mod training;
#[cfg(feature = "cuda")]
pub mod tune;
pub mod validate;
