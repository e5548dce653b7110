//! Running the user's program as if nothing stood between it and its launcher.

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command};
use std::{mem, ptr};

use anyhow::Result;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, set_parent_process_death_signal, setrlimit};
use signal_hook::consts::signal::*;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Those with which users and batch systems warn a job or end it.
const PASSED_ON: [c_int; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGURG];
/// A shell's exit codes for a program that it cannot start, and for one that it cannot find.
const CANNOT_START: i32 = 126;
const NOT_FOUND: i32 = 127;

/// How the program ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// With this exit code.
    Exited(i32),
    /// By this signal.
    Killed(c_int),
    /// It never began, for which this is the exit code.
    Unstarted(i32),
}

impl Ending {
    /// Ends this process in the same way.
    pub fn imitate(self) -> ! {
        match self {
            Self::Exited(code) | Self::Unstarted(code) => process::exit(code),
            Self::Killed(signal) => {
                // A second core file would take the place of the program's.
                let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                process::exit(128 + signal)
            }
        }
    }
}

/// Such a signal has to stay ignored, so that the program inherits that, as from `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid action, and the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// A terminal sends these to the program itself too.
fn is_from_the_keyboard(signal: &libc::siginfo_t) -> bool {
    signal.si_code == libc::SI_KERNEL && matches!(signal.si_signo, SIGINT | SIGQUIT)
}

/// Starts it, passes signals on, and waits for its end. It is killed if this process is.
pub fn supervise(mut command: Command) -> Result<Ending> {
    let watched = PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal)).chain([SIGCHLD]);
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(watched)?;
    // SAFETY: this is one system call, which may be made after a fork.
    unsafe { command.pre_exec(|| set_parent_process_death_signal(Some(Signal::KILL)).map_err(io::Error::from)) };
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            log::error!("cannot run {}: {error}", command.get_program().display());
            return Ok(Ending::Unstarted(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START }));
        }
    };
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.signal().map_or(Ending::Exited(status.code().unwrap_or_default()), Ending::Killed));
        }
        for received in signals.wait().filter(|signal| signal.si_signo != SIGCHLD && !is_from_the_keyboard(signal)) {
            if let Some(signal) = Signal::from_named_raw(received.si_signo) {
                // It may have ended meanwhile.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}
