//! The grouping kernel and the general one, emulated on a CPU by the stand-ins of DBCSR's kernels' tests.

use std::process::Command;

#[test]
fn the_common_kernels_are_right_and_stay_within_their_blocks() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("main");
    // Cargo runs a test in its package's folder.
    let compiled =
        Command::new("c++").args(["-std=c++17", "-O1", "-w", "tests/kernels.cpp", "-o"]).arg(&program).status();
    assert!(compiled.unwrap().success());
    let printed = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    let expected = ["grouping 3", "grouping 4", "grouping one block", "grouping one entry", "mixed", "uniform"];
    assert_eq!(printed, expected.map(|name| format!("{name}: 0 faults\n")).concat());
}
