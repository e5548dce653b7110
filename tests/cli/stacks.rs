//! Stacks like DBCSR's, on several streams: generated ones, and those of `--stacks`.

use crate::support::*;

const HEADER: &str = "stack,m,n,k,a,b,c\n";
const ONE_KERNEL: &str = "m,n,k,algorithm,threads,grouping,minblocks\n2,2,2,tiny,32,8,1\n";

#[test]
fn bad_stacks_and_streams_are_refused_before_a_gpu_is_looked_for() {
    let scratch = Scratch::new().with("CUDA_VISIBLE_DEVICES", "");
    scratch.write("t.json", table(&[entry(4, TUNED)]));
    scratch.write("zero.csv", format!("{HEADER}0,4,4,4,1,0,1\n"));
    scratch.write("mixed.csv", format!("{HEADER}0,4,4,4,1,1,1\n0,4,5,4,1,1,17\n"));
    for command in ["validate t.json", "measure t.json -o o.csv", "tune --budget 1m -o o.csv", "predict --shapes 4"] {
        for (flags, cause) in [
            ("--stacks zero.csv", "zero.csv, line 2: b is 0, but offsets count from 1"),
            ("--stacks mixed.csv", "mixed.csv, line 3: this product is 4x5x4, but its stack has 4x4x4"),
            ("--streams 0", "a count of 0 streams is outside 1..128"),
            ("--fill 0%", "a fill of 0% is outside 1..100"),
            ("--fill 1% --run-length 5000", "take a matrix of over 4000000 blocks a row"),
            ("--workload long --fill 50", "has no --fill"),
        ] {
            scratch.run(&format!("{command} {flags}")).refuses(cause);
        }
    }
    assert!(!scratch.path("o.csv").exists());
}

#[test]
fn a_file_of_stacks_is_never_written_over() {
    let scratch = Scratch::new();
    scratch.write("s.csv", format!("{HEADER}0,4,4,4,1,1,1\n")).write("t.json", table(&[entry(4, TUNED)]));
    for command in ["predict --shapes 4", "report t.json", "measure t.json", "tune --budget 9"] {
        scratch.run(&format!("{command} --stacks s.csv -o s.csv")).refuses("s.csv");
        assert!(scratch.read("s.csv").starts_with(HEADER));
    }
}

#[test]
fn more_streams_choose_longer_groups_for_small_stacks() {
    let groups = |streams: u32| -> u64 {
        let flags = format!("--shapes 13,23,32 --workload small --streams {streams}");
        let table = Scratch::new().run(&format!("predict {flags}")).succeeds().json();
        table.as_array().unwrap().iter().map(|entry| entry["grouping"].as_u64().unwrap()).sum()
    };
    assert!(groups(16) > 2 * groups(1));
}

#[test]
#[ignore = "needs NVRTC"]
fn stacks_that_the_card_has_no_room_for_are_refused_before_it_is_used() {
    // With no context to be had, any work on the card would fail in other words.
    let scratch = Scratch::with_mock_gpu().with("MOCK_TAKEN", "0");
    scratch.write("t.json", table(&[entry(4, TUNED)]));
    scratch.write("far.csv", format!("{HEADER}0,4,4,4,2000000001,1,1\n"));
    let refusal = "--stacks far.csv: with 4x4x4, the blocks up to the highest offsets take 20.0 GB, and GPU 0";
    scratch.run("validate t.json --stacks far.csv").refuses(refusal);
    scratch.write("pattern.csv", format!("{HEADER}0,1,1,1,2000000001,1,1\n"));
    scratch.run("validate t.json --stacks pattern.csv").refuses("a kernel's offsets end at 2147483647");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_time_is_that_of_one_stack_however_many_are_launched() {
    let scratch = Scratch::with_mock_gpu();
    scratch
        .write("k.csv", ONE_KERNEL)
        .run("measure k.csv -o o.csv --stacks @tests/fixtures/stacks.csv --streams 3")
        .succeeds();
    let row = &rows(&scratch.read("o.csv"))[0];
    assert_eq!([&row["format"], &row["stacks"], &row["streams"], &row["stack_size"]], ["2", "recorded", "3", "24"]);
    // The mock runs one kernel at a time, in (5 + 8e-6 * size) * 1.125 microseconds.
    assert_eq!(
        [&row["us_long"], &row["us_full"], &row["us_lone"], &row["us_custom"]],
        ["5.89", "5.89", "5.89", "5.63"]
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wrong_result_is_found_on_generated_and_recorded_stacks() {
    let scratch = Scratch::with_mock_gpu();
    for flags in ["--workload small", "--stacks @tests/fixtures/stacks.csv"] {
        let command = format!("validate @tests/fixtures/faulty.json --shapes 4x5x1,4x5x2 --json {FAULTY} {flags}");
        let shapes = scratch.run(&command).exits(1).json()["shapes"].take();
        assert_eq!([&shapes[0]["entry"]["status"], &shapes[1]["entry"]["status"]], ["ok", "wrong_result"]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_run_of_version_1_goes_on_in_its_own_columns() {
    let scratch = Scratch::with_mock_gpu();
    let tune = |flags: &str| scratch.run(&format!("tune --shapes 2x2x2 -o o.csv --table t.json {flags}")).succeeds();
    tune("--budget 9 --workload tuning");
    // The six columns that version 2 added are empty, and follow the 26th.
    let as_released = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        [&cells[..26], &cells[32..]].concat().join(",") + "\n"
    };
    let before: String = scratch.read("o.csv").lines().map(as_released).collect();
    assert!(!before.contains("us_full") && before.contains("us_short,stack_size"));
    scratch.write("o.csv", &before);
    tune("--budget 20").notes("has times of lone random stacks only");
    let after = scratch.read("o.csv");
    assert!(after.starts_with(&before) && after.len() > before.len());
    assert!(rows(&after).iter().all(|row| row["format"] == "1" && !row["us_short"].is_empty()));
}
