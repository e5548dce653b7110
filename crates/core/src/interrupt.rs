//! Ending a run early, with all that it has measured.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// How long anything waits before it looks for an interrupt again: less than a user notices.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// A request to stop measuring. The default one hears no signal, only [`Self::request`].
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    requested: Arc<AtomicBool>,
    /// While this is set, a signal ends the program as it usually does.
    fatal: Arc<AtomicBool>,
}

impl Interrupt {
    /// One that the first Ctrl-C or termination requests while a run listens. Any other ends the program.
    pub fn on_signals() -> Result<Self> {
        let interrupt = Self { requested: Arc::default(), fatal: Arc::new(AtomicBool::new(true)) };
        for signal in [SIGINT, SIGTERM] {
            // The actions run in this order.
            flag::register_conditional_default(signal, interrupt.fatal.clone())?;
            flag::register(signal, interrupt.fatal.clone())?;
            flag::register(signal, interrupt.requested.clone())?;
        }
        Ok(interrupt)
    }

    /// Asks the run to stop.
    pub fn request(&self) {
        self.requested.store(true, Ordering::SeqCst);
    }

    /// Whether the run was asked to stop.
    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
    }

    /// Calls `wait` until it has a result; `None` if the run is asked to stop first. Each call may take as long as
    /// its argument says.
    pub fn wait_for<T>(&self, mut wait: impl FnMut(Duration) -> Result<Option<T>>) -> Result<Option<T>> {
        while !self.is_requested() {
            if let Some(result) = wait(TICK)? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// Takes a signal as a request for as long as the result lives. The loop does so by itself; a run of several
    /// loops does it around all of them.
    pub fn listen(&self) -> Listening<'_> {
        let was_fatal = self.fatal.swap(self.is_requested(), Ordering::SeqCst);
        Listening { interrupt: self, was_fatal }
    }

    /// Ends the program as a termination does, so that no scheduler takes its work for finished.
    pub fn terminate() -> Result<()> {
        Ok(signal_hook::low_level::emulate_default_handler(SIGTERM)?)
    }
}

/// See [`Interrupt::listen`].
#[must_use]
pub struct Listening<'a> {
    interrupt: &'a Interrupt,
    was_fatal: bool,
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.interrupt.fatal.fetch_or(self.was_fatal, Ordering::SeqCst);
    }
}
