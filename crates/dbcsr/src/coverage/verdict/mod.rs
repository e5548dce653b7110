//! What would make a run faster, and by how much at most.
//!
//! With many cores on a GPU the host is the limit, and kernel time is hidden. What costs wall time then is the
//! products that fall to the CPU, and the host's sort. So the verdict rests on the log's timing report, and takes the
//! model's kernel times only as a bound.

mod advice;
mod findings;
mod text;

pub use advice::Inputs;
pub use findings::KernelSaving;
pub use text::Verdict;
