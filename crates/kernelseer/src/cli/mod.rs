//! The command line: each command is its flags, one call, and printing.

pub mod clblast;
pub mod console;
pub mod dbcsr;
pub mod doctor;
pub mod flags;
pub mod kernel_tuner;
pub mod manual;
pub mod opencl;
pub mod route;
pub mod shards;
