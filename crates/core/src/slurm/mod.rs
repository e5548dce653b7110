//! A run as a chain of Slurm jobs: in each round an array of tasks measures, and one job merges.
//!
//! The jobs are variations of the user's own [`CommandLine`]. The script that submits them needs only bash and
//! Slurm's clients.

mod bash;
mod chain;
mod folder;
mod jobs;
mod line;
mod options;
mod submission;

pub use chain::Chain;
pub use line::CommandLine;
pub use options::Options;
pub use submission::Submission;
