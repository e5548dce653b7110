//! What says how a configuration really does: a device, or a recording of one.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;

/// How long [`Bench::wait`] waits at a time. Nothing depends on it, since it then waits again.
const PATIENCE: Duration = Duration::from_secs(1);

/// Something that a bench has to say.
#[derive(Debug)]
pub enum Event<Job, Record> {
    /// A job is done.
    Finished {
        /// As it was submitted.
        job: Job,
        /// One for each of its configurations.
        records: Vec<Record>,
    },
    /// Something may distort the times.
    Warning(String),
}

/// Takes jobs, and gives their records in any order.
pub trait Bench {
    /// Configurations to check and time together.
    type Job;
    /// What became of one of them.
    type Record;

    /// How many unfinished jobs keep it busy.
    fn capacity(&self) -> usize;

    /// Queues a job.
    fn submit(&mut self, job: Self::Job) -> Result<()>;

    /// The next event, or `None` if there is none within `patience`.
    fn receive(&mut self, patience: Duration) -> Result<Option<Event<Self::Job, Self::Record>>>;

    /// Whether it measures anew, as opposed to replaying a recording.
    fn is_live(&self) -> bool {
        true
    }

    /// Waits for the next job to finish, and logs the warnings that come meanwhile.
    fn wait(&mut self) -> Result<(Self::Job, Vec<Self::Record>)> {
        loop {
            match self.receive(PATIENCE)? {
                Some(Event::Finished { job, records }) => return Ok((job, records)),
                Some(Event::Warning(warning)) => log::warn!("{warning}"),
                None => {}
            }
        }
    }
}

type LookUp<'a, Job, Record> = Box<dyn Fn(&Job) -> Result<Vec<Record>> + 'a>;

/// A bench that answers from a recording. It takes one job at a time, so a replay does not depend on the machine.
pub struct Replay<'a, Job, Record> {
    look_up: LookUp<'a, Job, Record>,
    queue: VecDeque<Job>,
}

impl<'a, Job, Record> Replay<'a, Job, Record> {
    /// `look_up` finds a job's records in the recording.
    pub fn new(look_up: impl Fn(&Job) -> Result<Vec<Record>> + 'a) -> Self {
        Self { look_up: Box::new(look_up), queue: VecDeque::new() }
    }
}

impl<Job, Record> Bench for Replay<'_, Job, Record> {
    type Job = Job;
    type Record = Record;

    fn capacity(&self) -> usize {
        1
    }

    fn submit(&mut self, job: Job) -> Result<()> {
        self.queue.push_back(job);
        Ok(())
    }

    fn receive(&mut self, _patience: Duration) -> Result<Option<Event<Job, Record>>> {
        let Some(job) = self.queue.pop_front() else { return Ok(None) };
        let records = (self.look_up)(&job)?;
        Ok(Some(Event::Finished { job, records }))
    }

    fn is_live(&self) -> bool {
        false
    }
}
