//! Checking and timing rows on an OpenCL device, through the installed CLBlast's own routines.

mod binaries;
mod fault;
mod library;
mod opencl;
mod overrides;
mod problem;
mod reference;
mod retrieval;
mod rival;
mod service;
mod session;
mod testbed;
mod trial;
mod verdict;
mod workers;

pub(crate) use fault::{Fault, FaultKind};
pub use library::Library;
pub(crate) use library::{layout_code, transpose_code};
pub use opencl::local_device;
pub(crate) use overrides::{ALWAYS_DIRECT, ALWAYS_INDIRECT, holding_threshold};
pub(crate) use problem::{Problem, can_run};
pub(crate) use rival::{Checks, Executor, Rival};
pub(crate) use service::Routines;
pub use testbed::Settings;
pub(crate) use testbed::Testbed;
pub(crate) use trial::{Timed, Trial};
pub(crate) use verdict::Verdict;
pub(crate) use workers::Workers;
