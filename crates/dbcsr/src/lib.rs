//! DBCSR: its kernels, files and model, the search, and the jobs that measure.
//!
//! This crate is internal to `kernelseer`.

pub mod bench;
pub mod evaluate;
pub mod formats;
pub mod kernel;
pub mod model;
pub mod opencl;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
pub mod tune;
pub mod validate;

/// Words of an observation's origin that decide how it is used.
pub mod origin {
    /// Measured to show a run's progress, and never learnt from.
    pub const PROBE: &str = "probe";
    /// Timed again, in turns with the other finalists of its shape.
    pub const FINAL: &str = "final";
    /// Read from a log of DBCSR's autotuner.
    pub const IMPORTED: &str = "imported";
    /// Copied from a record, not measured.
    pub const REPLAY: &str = "replay";
}
