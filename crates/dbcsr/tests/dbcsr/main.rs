//! Tests through the crate's public items, in one program, since each further one is linked anew.

mod emulated_kernels;
mod formats;
mod logs;
mod opencl;
mod simulated;
