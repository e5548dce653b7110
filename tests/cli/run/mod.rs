//! `run`, on a caller of our own that stands in for DBCSR: `tests/mock/caller.c`.

mod builds;
mod cache;
mod launcher;
mod real_cp2k;
mod stacks;

use serde_json::Value;

use crate::support::*;

/// What the caller ends its line with, if the library has turned the host's sort off and if it has not.
const SORT_OFF: &str = "wrong elements 0, sort 0";
const SORT_ON: &str = "wrong elements 0, sort unset";
const NEVER_CALLED: &str = "KERNELSEER WAS NEVER CALLED";

/// A shell in which `$MOCK` is the folder of the caller's source, and `$DRIVER` links the driver.
fn build(scratch: &Scratch, script: &str) {
    let mock = repository("tests/mock");
    let driver = "-L. -L${LD_LIBRARY_PATH//:/ -L} -Wl,-rpath,$PWD -l:libcuda.so.1 -ldl -lpthread";
    scratch
        .shell(&format!(": ${{LD_LIBRARY_PATH:=.}}; MOCK='{}'; DRIVER=\"{driver}\"\n{script}", mock.display()))
        .succeeds();
}

/// Builds `./caller` with a shared DBCSR, whose compiler gets these flags.
fn with_caller(scratch: Scratch, flags: &str) -> Scratch {
    let library = format!("cc -O2 -shared -fPIC {flags} \"$MOCK\"/{{dbcsr,caller}}.c -o libdbcsr.so $DRIVER");
    build(&scratch, &format!("{library}\ncc -o caller libdbcsr.so $DRIVER"));
    with_cache(scratch)
}

fn with_cache(scratch: Scratch) -> Scratch {
    let cache = scratch.path("cache");
    scratch.with("KERNELSEER_CACHE", cache)
}

/// With the mock also under the name that programs link. NVRTC 12 must not find that, since it looks inside the driver.
fn with_mock_driver() -> Scratch {
    let scratch = Scratch::with_mock_gpu();
    scratch.shell(r#"cp "$LD_LIBRARY_PATH/libcuda.so" libcuda.so.1"#).succeeds();
    scratch
}

/// The usual build, on the mock.
pub fn caller() -> Scratch {
    with_caller(with_mock_driver(), "")
}

/// The summary that `--json` prints.
fn summary(done: &Done) -> Value {
    serde_json::from_str(done.stderr.lines().last().unwrap()).unwrap_or_else(|_| panic!("{}", done.stderr))
}

/// Runs the caller, which has to be right, and asserts that all of its stacks went to DBCSR for this reason.
#[track_caller]
fn all_passed_on(scratch: &Scratch, arguments: &str, reason: &str) -> Done {
    let done = scratch.run(&format!("run --json {arguments}")).succeeds();
    let summary = summary(&done);
    assert_eq!(summary["passed_on"][0]["reason"], reason, "{summary}");
    assert_eq!(summary["passed_on"][0]["stacks"], summary["offered"]["stacks"]);
    assert_eq!(summary["taken"]["stacks"], 0);
    done
}
