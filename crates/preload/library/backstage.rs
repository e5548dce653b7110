//! The library's one thread, which gets kernels from the helper, loads them and checks them. It sleeps otherwise.

use std::collections::HashMap;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{process, ptr, thread};

use crate::check::Testbed;
use crate::driver::{self, Context, Module};
use crate::gpu::{Common, Gpu, Slot};
use crate::helper::Helper;
use crate::kernels::{Grouping, Multiplier};
use crate::protocol::{Card, Length, Reason, Refusal, Reply, Request, Sides};

/// The common kernels are checked on a stack of this shape, and on a mixed one.
const CHECKED_SIDES: Sides = Sides { m: 19, n: 37, k: 11 };

/// A specialised kernel that a stack has missed.
pub struct Wish {
    pub context: Context,
    pub sides: Sides,
    pub length: Length,
    pub slot: &'static Slot,
}

pub enum Job {
    /// Threads are waiting for this one.
    Common {
        context: Context,
        gpu: &'static Gpu,
    },
    Specialised(Wish),
    /// The process is exiting, and goes on when `done` is dropped.
    Finish {
        request: Request,
        done: Sender<()>,
    },
    /// The library has a fault to report.
    Warn(Refusal),
}

/// What is kept for each context.
struct Site {
    card: Card,
    testbed: Testbed,
}

struct Backstage {
    helper: Helper,
    /// Those that the helper wants to know of a card.
    attributes: Vec<i32>,
    sites: HashMap<Context, Site>,
}

/// `sigset_t`.
type SignalSet = [u64; 16];
const SIG_SETMASK: c_int = 2;

unsafe extern "C" {
    fn pthread_sigmask(how: c_int, new: &SignalSet, old: *mut SignalSet) -> c_int;
}

/// How the program's threads reach this one.
pub struct Orders {
    /// `None` if it could not start.
    jobs: Option<Sender<Job>>,
    process_id: u32,
    driver_warning: Once,
}

impl Orders {
    /// Starts the thread. It blocks all signals, which are the program's to receive.
    pub fn start(helper: Helper, attributes: Vec<i32>) -> Self {
        let (sender, jobs) = mpsc::channel();
        let backstage = Backstage { helper, attributes, sites: HashMap::new() };
        let mut usual = SignalSet::default();
        // SAFETY: both sets are as long as the C library's.
        unsafe { pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], &mut usual) };
        let started = thread::Builder::new().name("kernelseer".into()).spawn(move || backstage.serve(&jobs));
        // SAFETY: as above.
        unsafe { pthread_sigmask(SIG_SETMASK, &usual, ptr::null_mut()) };
        Self { jobs: started.ok().map(|_| sender), process_id: process::id(), driver_warning: Once::new() }
    }

    /// They are not in the child of a `fork`, which has a copy of everything but the thread.
    pub fn are_heard(&self) -> bool {
        self.process_id == process::id()
    }

    /// Returns whether the thread will see to it.
    pub fn give(&self, job: Job) -> bool {
        self.are_heard() && self.jobs.as_ref().is_some_and(|jobs| jobs.send(job).is_ok())
    }

    /// Has the thread warn of the driver's first error.
    pub fn reported<T>(&self, result: driver::Result<T>) -> Result<T, Reason> {
        result.map_err(|refusal| {
            let reason = refusal.reason;
            self.driver_warning.call_once(|| _ = self.give(Job::Warn(refusal)));
            reason
        })
    }
}

/// Someone is waiting for the result, so a panic has to give one too.
fn despite_panic<T>(work: impl FnOnce() -> Result<T, Reason>) -> Result<T, Reason> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Reason::InternalError))
}

/// The one that has missed the most flops.
fn take_most_urgent(wishes: &mut Vec<Wish>) -> Option<Wish> {
    let place = (0..wishes.len()).max_by_key(|&place| wishes[place].slot.waiting_flops.load(Ordering::Relaxed))?;
    Some(wishes.swap_remove(place))
}

impl Backstage {
    /// Wishes wait for all other jobs.
    fn serve(mut self, jobs: &Receiver<Job>) {
        let mut wishes: Vec<Wish> = Vec::new();
        loop {
            match if wishes.is_empty() { jobs.recv().ok() } else { jobs.try_recv().ok() } {
                Some(Job::Common { context, gpu }) => _ = gpu.common.set(despite_panic(|| self.common(context))),
                Some(Job::Specialised(wish)) => wishes.push(wish),
                Some(Job::Warn(refusal)) => _ = self.warn(refusal),
                Some(Job::Finish { request, done }) => {
                    let _ = self.helper.ask(&request);
                    drop(done);
                    break;
                }
                None => {
                    let Some(wish) = take_most_urgent(&mut wishes) else { return };
                    let _ = wish.slot.kernel.set(despite_panic(|| self.specialised(&wish, wishes.is_empty())));
                }
            }
        }
        // CUDA is ending, so nothing is loaded or freed any more. No thread may be left waiting.
        for job in jobs {
            if let Job::Common { gpu, .. } = job {
                let _ = gpu.common.set(Err(Reason::InternalError));
            }
        }
    }

    fn warn(&mut self, refusal: Refusal) -> Reason {
        let reason = refusal.reason;
        let _ = self.helper.ask(&Request::Warn { refusal });
        reason
    }

    /// Warns of a fault in what the `subject` names.
    fn reported<T>(&mut self, subject: &str, result: driver::Result<T>) -> Result<T, Reason> {
        result.map_err(|Refusal { reason, detail }| self.warn(Refusal::new(reason, format!("{subject}: {detail}"))))
    }

    fn new_site(&self, context: Context) -> driver::Result<Site> {
        context.make_current()?;
        Ok(Site { card: driver::current_card(&self.attributes)?, testbed: Testbed::new()? })
    }

    fn common(&mut self, context: Context) -> Result<Common, Reason> {
        // A context in the place of an earlier one has nothing of that one's to free.
        std::mem::forget(self.sites.remove(&context));
        let site = self.reported("starting on the GPU", self.new_site(context))?;
        let Reply::Common { image, expects_gain } = self.helper.ask(&Request::Common { card: site.card.clone() })?
        else {
            return Err(Reason::InternalError);
        };
        let module = self.reported("loading the common kernels", Module::load(&image))?;
        let both_kinds = [Some(CHECKED_SIDES), None];

        let grouping = Grouping::of(module).and_then(|kernel| {
            both_kinds.into_iter().try_for_each(|sides| site.testbed.check_grouping(kernel, sides)).map(|()| kernel)
        });
        let grouping = self.reported("the grouping kernel", grouping)?;
        let general = if expects_gain {
            let general = Multiplier::general(module).and_then(|kernel| {
                both_kinds
                    .into_iter()
                    .try_for_each(|sides| site.testbed.check_multiplier(kernel, sides))
                    .map(|()| kernel)
            });
            self.reported("the general kernel", general)
        } else {
            Err(Reason::NoGain)
        };
        self.sites.insert(context, site);
        Ok(Common { grouping, general })
    }

    fn specialised(&mut self, wish: &Wish, is_last: bool) -> Result<Multiplier, Reason> {
        let &Wish { context, sides, length, .. } = wish;
        let site = self.sites.get(&context).ok_or(Reason::InternalError)?;
        let request = Request::Specialised { card: site.card.clone(), sides, length, is_last };
        let Reply::Specialised { kernel } = self.helper.ask(&request)? else { return Err(Reason::InternalError) };
        let checked = context.make_current().and_then(|()| {
            let kernel = Multiplier::specialised(&kernel)?;
            site.testbed.check_multiplier(kernel, Some(sides))?;
            Ok(kernel)
        });
        self.reported(&format!("the kernel of {}x{}x{}", sides.m, sides.n, sides.k), checked)
    }
}
