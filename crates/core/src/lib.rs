//! What all libraries share: files, and one way of measuring.
//!
//! A [`Strategy`] proposes jobs, a [`Bench`] turns them into [`Record`]s, and [`Tuning::run`] is the loop between
//! the two, which keeps to a [`Budget`] and writes each record to a [`Journal`]. Whatever may crash or hang runs in
//! a [`worker`]. Rivals are timed [`in_turns`] and compared as a [`Ratio`].
//!
//! Notes and warnings go to the `log` crate, and show once a front end has called [`terminal::attach`].
//!
//! This crate knows no library and no GPU. It is internal to `kernelseer`.

mod bench;
mod budget;
pub mod bulk;
pub mod cancel;
pub mod files;
mod interrupt;
pub mod journal;
mod meter;
#[cfg(feature = "page")]
pub mod page;
pub mod priority;
mod ratio;
mod record;
mod sample;
pub mod shard;
pub mod shell;
#[cfg(feature = "slurm")]
pub mod slurm;
pub mod stats;
mod strategy;
pub mod table;
pub mod terminal;
mod tune;
pub mod worker;

pub use bench::{Bench, Event, Replay};
pub use budget::{Budget, parse_duration};
pub use interrupt::{Interrupt, Listening};
pub use journal::Journal;
pub use ratio::{Ratio, in_turns};
pub use record::{Failure, Record};
pub use sample::sample;
pub use shard::Shard;
pub use strategy::{Job, Room, Strategy};
pub use tune::{GIVE_UP_AFTER, Run, Spent, Tuning};
