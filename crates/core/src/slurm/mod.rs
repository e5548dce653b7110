//! A run as a chain of Slurm jobs: in each round an array of tasks measures, and one job merges.
//!
//! A library says what these jobs run, as variations of the user's own [`CommandLine`]. This crate
//! makes a script of that, which needs only bash and Slurm's clients, and runs it. It is internal to
//! the `kernelseer` command.

mod chain;
mod line;
mod options;

pub use chain::{Chain, Folder, Round, Submission};
pub use line::CommandLine;
pub use options::Options;
