//! Any kernel that is tuned with Kernel Tuner: its files, a model of its speed on other GPUs and at
//! other sizes, and a search that starts from that model.
//!
//! This crate is internal to the `kernelseer` command.

mod bench;
mod candidates;
mod chooser;
mod device;
pub mod evaluation;
mod features;
pub mod formats;
mod kernel;
mod model;
mod objective;
mod problem;
mod python;
mod results;
mod session;
mod share;
mod space;
pub mod validation;
mod value;

pub use bench::{Bench, Live, LiveSettings, Replay};
pub use candidates::Candidates;
pub use chooser::Chooser;
pub use device::same_device;
pub use kernelseer_core::Budget;
pub use model::{About, Estimate, MODEL_FORMAT, Model, Prior};
pub use objective::Objective;
pub use problem::Problem;
pub use results::{Entry, Failure, Results, Run};
pub use session::{Session, Step};
pub use share::Share;
pub use space::{Space, thread_objection};
pub use value::{Config, Size, Value, describe, object};
