//! Child processes for whatever may crash, hang or spoil its process: compilers, drivers and users' kernels.
//!
//! A worker is this same program, which therefore has to begin with [`serve_if_worker`]. It has a time limit, dies
//! with its parent, and gets one more try if it is killed from outside.

mod failure;
mod parent;
mod process;
mod protocol;
mod serve;

pub use failure::{Cause, Failure};
pub use parent::Worker;
pub use process::Settings;
pub use protocol::{Service, Steps};
pub use serve::{Entry, serve_if_worker};
