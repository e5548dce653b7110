//! Tests through the crate's public items, in one program, since each further one is linked anew.

mod formats;
mod kernels;
mod logs;
mod opencl;
mod simulated;
