//! `tune --replay`, and with it the journal's rules, which need no device.

use std::os::unix::process::ExitStatusExt;

use super::*;
use crate::faults::with_fault;

const FILE: &str = "out/clblast_xgemv_32.json";

/// Without a driver or the library, and with a recording `a.json` in which WGS1=256 WPT1=4 is the fastest, at 1 ms.
fn with_recording() -> Scratch {
    let scratch = Scratch::new().with("OCL_ICD_VENDORS", "./").with("KERNELSEER_CLBLAST", "absent.so");
    scratch.write("a.json", gemv_file("Maple", |size, work| 2.0 - f64::from(size * work) / 1024.0));
    scratch
}

fn replay(flags: &str) -> String {
    format!("tune --tables {TABLES} --replay a.json -o out {flags}")
}

#[test]
fn a_replay_finds_the_fastest_row_and_never_passes_for_a_measurement() {
    let scratch = with_recording();
    let done = scratch.run(&replay("--budget 8 --code rows.py")).succeeds();
    done.prints("WGS1=256 WPT1=4").prints("Replayed recorded timings of Maple (ARM GPU); nothing was measured.");
    assert!(scratch.read("rows.py").contains("{\"WGS1\": 256, \"WPT1\": 4})  # predicted"));
    assert_eq!(read_json(&scratch.path(FILE))["kernelseer_replay"], true);

    let summary = scratch.run(&replay("--budget 8 --json")).succeeds().json();
    let row = row_of(&summary, "xgemv");
    assert_eq!(summary["replay"], true);
    assert_eq!([&row["replayed"], &row["recorded"]], [8, 12]);
    assert_eq!([&row["recorded_milliseconds"], &row["fraction_of_best"]], [1.0, 1.0]);
    assert!(row.get("measured").is_none() && row.get("correct").is_none());

    let about = scratch.run(&format!("train {TABLES} out -o m --json")).succeeds().json();
    assert_eq!([&about["timings"], &about["predicted_rows"]], [0, 1]);
}

#[test]
fn only_recorded_rows_are_candidates_and_the_header_marks_the_winner_as_predicted() {
    let scratch = with_recording();
    // The library's tuner never tries 24.
    let row = |size| json!({"COPY_DIMX": size, "COPY_DIMY": 8, "COPY_VW": 8, "COPY_WPT": 1});
    scratch.write("a.json", tuner_file("copy", "Maple", [(row(8), 3.0), (row(24), 1.0), (row(32), 2.0)]));
    let summary = scratch.run(&replay("--table headers --json")).succeeds().json();
    assert_eq!(row_of(&summary, "copy")["replayed"], 3);
    assert_eq!(row_of(&summary, "copy")["parameters"], row(24));
    let header = scratch.read("headers/copy_32.hpp");
    assert!(header.contains("// predicted by kernelseer") && !header.contains("measured"));
}

#[test]
fn the_model_does_not_see_the_device_that_is_replayed() {
    let scratch = with_recording();
    let blind = scratch.run(&replay("--budget 1 --json")).succeeds();
    assert!(!blind.stderr.contains("warning"), "{}", blind.stderr);
    assert!(blind.json()["fraction_of_best"].as_f64().unwrap() < 0.9);

    std::fs::remove_file(scratch.path(FILE)).unwrap();
    let told = scratch.run(&replay("--budget 1 --known a.json --json")).succeeds();
    assert_eq!(told.notes("warning: the model knows Maple (ARM GPU)").json(), blind.json());
}

#[test]
fn after_a_kill_within_any_write_the_file_is_whole_and_the_run_goes_on() {
    let scratch = with_recording();
    let command = replay("--budget 12");
    scratch.run(&command).succeeds();
    let whole = scratch.read(FILE);
    std::fs::remove_file(scratch.path(FILE)).unwrap();

    let mut kept = BTreeSet::new();
    for byte in (100..whole.len()).step_by(300) {
        let killed = with_fault(scratch.command(&command), "kill", "/out/", byte).output().unwrap();
        assert_eq!(killed.status.signal(), Some(9), "at byte {byte}");
        if scratch.path(FILE).exists() {
            scratch.run("clblast check out").succeeds();
            let rows = timed_rows(&scratch, FILE);
            assert!(rows.is_superset(&kept));
            kept = rows;
        }
    }
    assert!((6..12).contains(&kept.len()), "{kept:?}");
    scratch.run(&command).succeeds().notes(&format!("resuming after {} measurements", kept.len()));
    assert_eq!(timed_rows(&scratch, FILE).len(), 12);
}

#[test]
fn a_file_of_another_kind_table_or_device_is_refused_and_left_as_it_is() {
    let scratch = with_recording();
    scratch.run(&replay("--budget 2")).succeeds();
    let own = scratch.read(FILE);
    let predicted = own.replace("\"kernelseer_replay\": true,", "");
    for (text, message) in [
        (scratch.read("a.json"), "it holds a search by CLBlast's own tuner"),
        (predicted.replace("\"predicted\"", "\"measured\""), "replayed and live measurements cannot share a file"),
        (predicted, "it holds a predicted row"),
        (own.replace("\"32\"", "\"64\""), "it holds timings of xgemv_64, not of xgemv_32"),
        (own.replace("Maple", "Myrtle"), "it holds timings of Myrtle (ARM GPU), not of Maple (ARM GPU)"),
        (own.replace("\"time\": 1", "\"time\": 7"), "it is a replay of other files"),
        (own.replace("\"kernelseer_format\": \"1\"", "\"kernelseer_format\": \"2\""), "format 2 is newer"),
        (own.replace("\"kernelseer_seconds\": 0.0", "\"kernelseer_seconds\": -1"), "kernelseer_seconds"),
        (own[..own.len() / 2].into(), "not a JSON object"),
    ] {
        scratch.write(FILE, &text).run(&replay("")).notes(FILE).refuses(message);
        assert_eq!(scratch.read(FILE), text);
    }
}

#[test]
fn what_cannot_be_replayed_is_refused() {
    let scratch = with_recording();
    scratch.run(&replay("--budget 1m")).refuses("a replay takes no time");
    scratch.run(&replay("--families copy,xgemv")).refuses("--replay has no timings of copy");
    scratch.run(&replay("--precisions 64")).refuses("--replay has no timings in these precisions");
    scratch.run(&replay("--device 1")).refuses("cannot be used with");
    scratch.write("b.json", gemv_file("Myrtle", |_, _| 1.0));
    scratch.run(&replay("--replay b.json")).refuses("files of both Maple (ARM GPU) and Myrtle (ARM GPU)");
    scratch
        .run(&format!("tune --tables {TABLES} --replay {TABLES} -o out"))
        .refuses("needs a tuner file with a timing");
    assert!(!scratch.path("out").exists());
}
