//! Keeping background work out of the way. Each call holds for the calling thread, and for what that starts later.

/// It leaves such a thread a tenth of a busy core.
const NICENESS: i32 = 10;

/// Lets others, such as the process that feeds the GPU, go first.
pub fn be_nice() {
    // This is refused if the thread is nicer already.
    let _ = rustix::process::setpriority_process(None, NICENESS);
}

/// Runs only on a core that has nothing else to do, for good.
///
/// Being nice is too little beside OpenMP's threads if they fill all cores. Linux may then leave the nice thread a core
/// and put two of those on another, where each barrier waits for a time slice.
pub fn take_idle_time_only() {
    // SAFETY: the call only reads the parameter. Where it is refused, the thread stays as it is.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 }) };
}
