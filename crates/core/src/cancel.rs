//! Abandoning work whose caller has stopped waiting for it, as Python does at Ctrl-C.
//!
//! Long loops pass a [`checkpoint`]. On a thread whose work is cancelled it unwinds, so no result is made of half the
//! work, and no output is written. The command never cancels: its signals end it, or are an [`Interrupt`].
//!
//! [`Interrupt`]: crate::Interrupt

use std::cell::OnceCell;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static OF_THIS_THREAD: OnceCell<Cancellation> = const { OnceCell::new() };
}

/// The switch that cancels one piece of work. Clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancellation {
    is_cancelled: Arc<AtomicBool>,
}

impl Cancellation {
    /// Makes it that of the calling thread, for as long as the thread lives.
    pub fn adopt(&self) {
        OF_THIS_THREAD.with(|own| {
            own.get_or_init(|| self.clone());
        });
    }

    /// Ends the work at each thread's next [`checkpoint`].
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

/// Unwinds, without a panic's message, if this thread's work is cancelled.
pub fn checkpoint() {
    if OF_THIS_THREAD.with(|own| own.get().is_some_and(|own| own.is_cancelled.load(Ordering::Relaxed))) {
        resume_unwind(Box::new("cancelled"));
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn only_a_thread_whose_work_is_cancelled_stops_at_a_checkpoint() {
        let passes = |cancellation: &Cancellation| {
            let work = || {
                cancellation.adopt();
                checkpoint();
            };
            thread::scope(|scope| scope.spawn(work).join().is_ok())
        };
        let cancelled = Cancellation::default();
        cancelled.cancel();
        assert!(!passes(&cancelled));
        assert!(passes(&Cancellation::default()));
    }
}
