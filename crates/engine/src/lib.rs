//! The speed model, the search over it, and the two loops that use a bench: tuning and validating.
//!
//! This crate knows no file format but the model's own, and no GPU. It is internal to the
//! `kernelseer` command.

pub mod evaluation;
mod model;
mod predict;
mod quick;
mod replay;
mod search;
pub mod shipped;
pub mod tune;
pub mod validation;

pub use model::{
    About, Confidence, Effort, Estimator, Model, Outside, Quality, Sensitivity, Speed, Training, Use, Winner,
};
pub use predict::{Choice, Predictor};
pub use replay::Replay;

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
