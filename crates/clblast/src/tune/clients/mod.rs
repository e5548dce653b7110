//! Tuning a device that cannot run kernelseer, through the library's benchmark clients.
//!
//! [`propose`] writes a round's candidates as tuner files, with a script that hands each to a client. [`import`] reads
//! what the clients printed into the journals of `tune`, from which the next round goes on.

mod call;
pub mod import;
mod output;
pub mod propose;

pub use output::read_client_runs;
