//! What to measure next, given the records so far.

use anyhow::Result;

/// Configurations that a bench checks and times together.
pub trait Job {
    /// How many there are, which is what the job takes of a budget.
    fn measurements(&self) -> usize;
}

/// What is left of the bench and of the budget, beyond the jobs under way.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// Further jobs that the bench can work on. At least one.
    pub jobs: usize,
    /// Configurations that may still be proposed. For a budget in time, an estimate from the rate so far.
    pub measurements: usize,
    /// Whether `measurements` is a limit, not an estimate.
    pub is_exact: bool,
    /// Whether the time is up, and the run only goes on for [`Strategy::needs_overtime`].
    pub is_overtime: bool,
}

impl Room {
    /// Whether a job keeps within the limit, if there is one.
    pub fn admits(&self, job: &impl Job) -> bool {
        !self.is_exact || job.measurements() <= self.measurements
    }
}

/// Decides what is measured. It learns of earlier runs' records when it is made.
pub trait Strategy {
    /// What it proposes.
    type Job;
    /// What it learns from.
    type Record;

    /// The jobs to begin with whatever the budget, such as the one that all others are compared with.
    fn baseline(&mut self) -> Vec<Self::Job> {
        Vec::new()
    }

    /// The next jobs, within an exact `room`. With none, it is asked again when a job has finished; if none is under
    /// way, the run ends.
    fn propose(&mut self, room: Room) -> Result<Vec<Self::Job>>;

    /// Learns what became of a job.
    fn observe(&mut self, job: &Self::Job, records: &[Self::Record]);

    /// Whether it has steps left that are worth finishing after the time is up.
    fn needs_overtime(&self) -> bool {
        false
    }

    /// What it has achieved so far, for the end of the progress line.
    fn status(&self) -> Option<String> {
        None
    }

    /// A record's configuration, for messages.
    fn describe(&self, record: &Self::Record) -> String;
}
