//! Any kernel that is tuned with Kernel Tuner: its files, a model of its speed on other GPUs and at
//! other sizes, and a search that starts from that model.
//!
//! This crate is internal to the `kernelseer` command.

pub mod bench;
pub mod evaluate;
pub mod formats;
pub mod model;
pub mod results;
pub mod space;
pub mod tune;
pub mod validate;

pub use bench::{Bench, Live, LiveSettings, Replay};
pub use formats::t1::Problem;
pub use kernelseer_core::Budget;
pub use model::{About, Estimate, MODEL_FORMAT, Model, Prior};
pub use results::{Entry, Failure, Objective, Results, Run, same_device};
pub use space::{Candidates, Config, Size, Space, Value, describe, object, thread_objection};
pub use tune::{Chooser, Session, Share, Step};
