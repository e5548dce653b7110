//! What a bench is asked to do.

use crate::results::Entry;
use crate::space::Config;

/// A bench for one kernel at one size. It gives an entry for each configuration of a job, in their order.
pub(crate) type Bench<'a> = dyn kernelseer_core::Bench<Job = Job, Record = Entry> + 'a;

/// Configurations to check, and then to time in turns.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Job {
    pub configs: Vec<Config>,
    /// How many turns each takes.
    pub rounds: usize,
}

impl Job {
    /// One turn of one configuration, which is how a search measures.
    pub fn single(config: Config) -> Self {
        Self { configs: vec![config], rounds: 1 }
    }
}

impl kernelseer_core::Job for Job {
    fn measurements(&self) -> usize {
        self.configs.len()
    }
}
