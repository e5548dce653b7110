//! `tune` on the first OpenCL device: budgets, resuming, interrupts, and workers that fail.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::*;
use crate::faults::{eventually, send};

/// The lengths of the AXPY that is timed, and of the one that only the final checks.
const TIMED: usize = 4 << 20;
const SECOND: usize = 100_003;
const AXPY_FILE: &str = "timings/clblast_xaxpy_32.json";
const COPY_FILE: &str = "timings/clblast_copy_32.json";

fn tune(flags: &str) -> String {
    format!("tune --tables {TABLES} -o timings {flags}")
}

/// With `faulty_axpy.c` in the place of the library.
fn with_faulty_axpy() -> Scratch {
    let scratch = Scratch::with_opencl();
    let mut compiler = scratch.program("cc");
    compiler.args(["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=120", "-o", "faulty.so"]);
    compiler.arg(repository("tests/fixtures/clblast/faulty_axpy.c")).args(["-Wl,--no-as-needed", "-lclblast"]);
    finish(compiler).succeeds();
    let library = scratch.path("faulty.so");
    scratch.with("KERNELSEER_CLBLAST", library)
}

/// A run whose worker hangs in an AXPY. The next such call will not hang.
struct Hanging {
    run: Child,
    worker: String,
}

impl Hanging {
    fn in_final(scratch: &Scratch, flags: &str) -> Self {
        let order = format!("hang_{SECOND}");
        scratch.write(&order, "");
        let run = scratch.command(&tune(flags)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let read_id = || Some(std::fs::read_to_string(scratch.path("hanging")).ok()?.strip_suffix('\n')?.to_owned());
        let worker = eventually("a worker to hang", read_id);
        for file in [&order, "hanging"] {
            std::fs::remove_file(scratch.path(file)).unwrap();
        }
        Self { run, worker }
    }

    /// Signals the run, and waits until it and the worker have ended.
    fn end_with(self, signal: &str) -> Done {
        assert!(send(signal, &self.run.id().to_string()));
        let done = Done::from(self.run.wait_with_output().unwrap());
        let status = format!("/proc/{}/status", self.worker);
        let is_running = || std::fs::read_to_string(&status).is_ok_and(|status| !status.contains("(zombie)"));
        eventually("the worker to end", || (!is_running()).then_some(()));
        done
    }
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn tune_measures_its_budget_and_its_timings_serve_later_predictions() {
    let scratch = Scratch::with_opencl();
    let summary = scratch.run(&tune("--families xaxpy --budget 3 --table out --json")).succeeds().json();
    let tuned = row_of(&summary, "xaxpy");
    assert_eq!(timed_rows(&scratch, AXPY_FILE).len(), 3);
    assert_eq!(tuned["measured"], 3);
    assert_eq!(tuned["correct"], true);
    assert_eq!(tuned["default_kept"] == false, scratch.path("out/xaxpy_32.hpp").exists());
    assert!(tuned["default_kept"] == true || tuned["comparison"]["speedup"].as_f64().unwrap() > 1.0);
    assert_eq!([&summary["replay"], &summary["interrupted"]], [false, false]);

    let predicted = scratch.run(&format!("predict --tables {TABLES} --local --known timings --json")).succeeds().json();
    assert_eq!([&predicted["known_timings"], &predicted["known_rows"]], [3, 0]);
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn one_command_tunes_both_kernels_and_the_threshold_for_the_users_sizes() {
    let scratch = Scratch::with_opencl();
    let sizes = "--size 96x40x200:3,24x24x24 --layout row --transpose NT";
    let done = scratch.run(&format!("clblast tune {sizes} --budget 2 --json")).succeeds();
    let summary = done.json();
    assert_eq!(summary["rows"].as_array().unwrap().len(), 3);
    let code = scratch.read("clblast_tuned/override.h");
    for (family, kernel, standard) in
        [("xgemm", "Xgemm", 1024), ("xgemm_direct", "XgemmDirect", 256), ("gemm_routine", "GemmRoutine", 1024)]
    {
        let row = row_of(&summary, family);
        let at = |index: usize| json!([row["sizes"][index]["size"], row["sizes"][index]["weight"]]);
        let expected =
            json!([["24x24x24", 1.0], ["96x40x200", 3.0], [format!("{standard}x{standard}x{standard}"), 0.0]]);
        assert_eq!(json!([at(0), at(1), at(2)]), expected);
        assert_eq!(row["default_kept"] == false, code.contains(&format!("\"{kernel}\"")));
    }

    scratch.write("tuned.json", &done.stdout).run("report tuned.json").succeeds().prints("the standard size");
    let validate = "validate clblast_tuned --families gemm_routine";
    scratch.run(validate).succeeds().prints("96x40x200").prints("weight 3").prints("GEMM as a program calls it");
    let elsewhere = scratch.run(&format!("{validate} --size 48x48x48")).succeeds().prints("48x48x48");
    assert!(!elsewhere.stdout.contains("96x40x200"), "{elsewhere:?}");
    scratch.run("clblast tune --size 96x40x200").refuses("row-major NT, not at 96x40x200:1 column-major NN");
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_library_that_does_not_tell_its_rows_is_tuned_all_the_same() {
    let scratch = with_faulty_axpy();
    let done = scratch.write("mute", "").run("clblast tune --families xaxpy,xgemm_direct --budget 1 --json").succeeds();
    let summary = done.json();
    assert_eq!(values(&row_of(&summary, "xaxpy")["parameters"]), [1, 64, 1]);
    assert!(row_of(&summary, "xgemm_direct")["comparison"]["speedup"].as_f64().unwrap() > 0.0);
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_file_of_the_first_release_is_continued_if_it_is_of_this_device() {
    let scratch = Scratch::with_opencl();
    let mut file = read_json(&repository("tests/fixtures/clblast/v1.json"));
    std::fs::create_dir(scratch.path("timings")).unwrap();
    file["clblast_device_name"] = "Another".into();
    scratch.write(COPY_FILE, file.to_string());
    scratch.run(&tune("--families copy")).refuses("it holds timings of Another");
    assert_eq!(scratch.read(COPY_FILE), file.to_string());

    let local = scratch.run(&format!("predict --tables {TABLES} --local --json")).succeeds().json();
    for (key, value) in local["device"].as_object().unwrap() {
        file[format!("clblast_device_{key}")] = value.clone();
    }
    scratch.write(COPY_FILE, file.to_string());
    let before = timed_rows(&scratch, COPY_FILE);
    // The folder may be an input too.
    let done = scratch.run(&tune("--families copy --budget 11 --known timings --json")).succeeds();
    let tuned = row_of(&done.notes("resuming after 10 measurements").json(), "copy");
    assert_eq!([&tuned["measured"], &tuned["new_measurements"]], [11, 1]);
    let after = timed_rows(&scratch, COPY_FILE);
    assert!(after.len() == 11 && after.is_superset(&before));
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn ctrl_c_waits_for_no_worker_and_writes_only_the_finished_tables() {
    let scratch = with_faulty_axpy();
    let flags = "--families copy,xaxpy --budget 2 --table out --code rows.h";
    let hanging = Hanging::in_final(&scratch, &format!("{flags} --json"));
    let start = Instant::now();
    let summary = hanging.end_with("INT").succeeds().json();
    assert!(start.elapsed() < Duration::from_secs(30), "it waited for the worker's time limit");
    assert_eq!(summary["interrupted"], true);
    assert_eq!(summary["rows"].as_array().unwrap().len(), 1);
    assert_eq!(row_of(&summary, "copy")["default_kept"] == false, scratch.read("rows.h").contains("\"Copy\""));
    assert!(!scratch.read("rows.h").contains("Xaxpy") && !scratch.path("out/xaxpy_32.hpp").exists());
    assert_eq!(timed_rows(&scratch, AXPY_FILE).len(), 2);
    let merge = format!("clblast merge {AXPY_FILE} -o merged");
    scratch.run(&merge).succeeds().notes("tune was stopped before its final").prints("0 device rows");

    let again = Hanging::in_final(&scratch, flags).end_with("TERM");
    again.succeeds().prints("Interrupted; the same command goes on from here.");

    let summary = scratch.run(&tune(&format!("{flags} --json"))).succeeds().json();
    let axpy = row_of(&summary, "xaxpy");
    assert_eq!([&axpy["measured"], &axpy["new_measurements"]], [2, 0]);
    assert_eq!(axpy["default_kept"] == false, scratch.read("rows.h").contains("\"Xaxpy\""));
    assert_eq!(axpy["default_kept"] == false, scratch.path("out/xaxpy_32.hpp").exists());
    let merged = scratch.run(&format!("{merge} --json")).succeeds();
    assert!(!merged.stderr.contains("its final"));
    assert_eq!(axpy["default_kept"], merged.json()["rows"] == 0);
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_killed_run_takes_its_workers_along_and_loses_nothing() {
    let scratch = with_faulty_axpy();
    let killed = Hanging::in_final(&scratch, "--families xaxpy --budget 2").end_with("KILL");
    assert_eq!(killed.code, None);
    let before = timed_rows(&scratch, AXPY_FILE);
    scratch.run(&tune("--families xaxpy --budget 3")).succeeds().notes("resuming after 2 measurements");
    let after = timed_rows(&scratch, AXPY_FILE);
    assert!(after.len() == 3 && after.is_superset(&before));
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_worker_that_is_killed_from_outside_costs_no_row_but_a_second_crash_does() {
    let scratch = with_faulty_axpy();
    let Hanging { run, worker } = Hanging::in_final(&scratch, "--families xaxpy --budget 1 --json");
    assert!(send("KILL", &worker));
    let summary = Done::from(run.wait_with_output().unwrap()).succeeds().json();
    assert_eq!(row_of(&summary, "xaxpy")["rejected"], 0);

    scratch.write(&format!("crash_{SECOND}"), "");
    let done = scratch.run(&tune("--families xaxpy --budget 1 --code rows.h"));
    done.exits(1).prints("FAILED: the process crashed");
    assert_eq!(scratch.read("crashes").lines().count(), 2);
    assert!(!scratch.read("rows.h").contains("Xaxpy"));
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_row_that_is_wrong_in_the_final_is_neither_written_nor_tried_again() {
    let scratch = with_faulty_axpy();
    scratch.write(&format!("wrong_{SECOND}"), "");
    let done = scratch.run(&tune("--families xaxpy --budget 2 --json")).succeeds().notes("left the final: WRONG");
    let tuned = row_of(&done.json(), "xaxpy");
    let rejected = read_json(&scratch.path(AXPY_FILE))["kernelseer_rejected"].clone();
    assert_eq!(rejected[0]["kind"], "wrong");
    assert_ne!(rejected[0]["parameters"], tuned["parameters"]);
    assert_eq!([&tuned["measured"], &tuned["rejected"]], [2, 1]);

    let tuned = row_of(&scratch.run(&tune("--families xaxpy --budget 3 --json")).succeeds().json(), "xaxpy");
    assert_eq!([&tuned["new_measurements"], &tuned["rejected"]], [1, 1]);
    assert_eq!(read_json(&scratch.path(AXPY_FILE))["kernelseer_rejected"], rejected);
    assert_eq!(timed_rows(&scratch, AXPY_FILE).len(), 2);
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_table_whose_rows_all_fail_has_a_file_that_names_no_row() {
    let scratch = with_faulty_axpy();
    scratch.write(&format!("hang_{TIMED}"), "");
    let done = scratch.run(&tune("--families xaxpy --budget 2 --timeout 1s"));
    done.exits(1).notes("more of this kind are only recorded").prints("FAILED: no answer in 1s");
    assert!(!scratch.read(AXPY_FILE).contains("best_parameters"));
    scratch.run(&format!("predict --tables {TABLES} --local --known timings")).succeeds().notes("no usable result");
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_budget_in_time_is_for_all_tables_and_all_runs_together() {
    let scratch = Scratch::with_opencl();
    let run = |budget: &str| scratch.run(&tune(&format!("--families copy,xaxpy --budget {budget} --json"))).succeeds();
    // The first round outlasts this, and is finished all the same.
    let first = run("50ms").json();
    let first_round = row_of(&first, "copy")["measured"].as_u64().unwrap() as usize;
    assert!((2..=3).contains(&first_round));
    assert_eq!(first["out_of_time"], json!([{"family": "xaxpy", "precision": 32}]));
    assert!(!scratch.path(AXPY_FILE).exists());

    let again = scratch.run(&tune("--families copy,xaxpy --budget 50ms")).succeeds();
    again.prints("No time was left for xaxpy_32; a larger --budget goes on from here.");
    assert_eq!(timed_rows(&scratch, COPY_FILE).len(), first_round);

    // If copy has had its half, all the rest is xaxpy's.
    let mut file = read_json(&scratch.path(COPY_FILE));
    assert!(file["kernelseer_seconds"].as_f64() > row_of(&first, "copy")["seconds"].as_f64());
    file["kernelseer_seconds"] = 30.into();
    scratch.write(COPY_FILE, file.to_string());
    let last = run("38s").json();
    assert_eq!(row_of(&last, "copy")["new_measurements"], 0);
    assert!(row_of(&last, "xaxpy")["measured"].as_u64() >= Some(2), "{last:#}");
}

#[test]
#[ignore = "needs OpenCL, CLBlast and util-linux's script"]
fn a_terminal_shows_the_table_and_its_progress() {
    let scratch = Scratch::with_opencl().with("TERM", "xterm");
    let tables = repository(&TABLES[1..]);
    let command = format!(
        "stty cols 120; '{BINARY}' tune --tables '{}' --families xaxpy --budget 2 -o timings",
        tables.display()
    );
    let mut terminal = scratch.program("script");
    terminal.args(["--quiet", "--return", "--command", &command, "/dev/null"]);
    finish(terminal).succeeds().prints("0 measured, 0.00/s, xaxpy_32 (table 1 of 1)");
}
