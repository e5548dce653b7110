//! Worker processes that are killed from outside, as for lack of memory or at the end of a batch job.

use std::fs;
use std::process::Stdio;

use super::*;

/// The children of a process that have begun to compile, which they do at a niceness of 10.
fn compilers(parent: u32) -> Vec<String> {
    let child = |entry: std::io::Result<fs::DirEntry>| {
        let stat = fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        (fields[0] == "R" && fields[1] == parent.to_string() && fields[16] == "10")
            .then(|| stat.split(' ').next().unwrap().to_owned())
    };
    fs::read_dir("/proc").unwrap().filter_map(child).collect()
}

#[test]
#[ignore = "needs NVRTC"]
fn a_killed_compiler_is_not_held_against_the_kernel() {
    let scratch = Scratch::with_mock_gpu();
    let mut command = scratch.command("tune --shapes 2x2x2,3x3x3 --budget 2 -o o.csv");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The file is opened when the harness has been compiled.
    let busy = || compilers(child.id()).pop().filter(|process| scratch.path("o.csv").exists() && send("KILL", process));
    eventually("a compiler", busy);
    Done::from(child.wait_with_output().unwrap()).succeeds();
    assert_eq!(rows(&scratch.read("o.csv")).iter().map(|row| row["status"].clone()).collect::<Vec<_>>(), ["ok", "ok"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_kernel_is_blamed_only_if_its_process_dies_again() {
    for (deaths, status) in [(1, "ok"), (2, "fault")] {
        let scratch = Scratch::with_mock_gpu();
        // A polish measures the present entry first, and this one makes the mock sleep.
        scratch.write("t.json", table(&[entry(4, TUNED).replace("\"grouping\": 30", "\"grouping\": 14")]));
        let tune = scratch.command(&format!("tune --shapes 4x4x4 --merge t.json --budget 1 -o o.csv {FAULTY}"));
        finish(with_fault(tune, "worker", "", deaths)).succeeds();
        assert!(scratch.path(&format!("death{deaths}")).exists());
        assert_eq!(rows(&scratch.read("o.csv"))[0]["status"], status);
    }
}
