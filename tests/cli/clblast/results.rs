//! Results that must not win: impossible times, and rows that `tune` has spoken against.

use super::*;

/// All rows of xgemv, of which WGS1=256 WPT1=4 is the fastest, and WGS1=256 WPT1=2 the next.
fn search() -> String {
    gemv_file("Maple", |size, work| 2.0 - f64::from(size * work) / 1024.0 - f64::from(size) / 4096.0)
}

/// A file of `tune` for the same device, with these keys of ours.
fn journal(keys: Value, results: &[([u32; 2], f64)]) -> String {
    let results = results.iter().map(|([size, work], time)| (json!({"WGS1": size, "WPT1": work}), *time));
    let mut file: Value = serde_json::from_str(&tuner_file("xgemv", "Maple", results)).unwrap();
    file["kernelseer_origin"] = "measured".into();
    file.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    format!("{file:#}")
}

fn rejection(kind: &str) -> String {
    let rejected = json!([{"parameters": {"WGS1": 256, "WPT1": 4}, "kind": kind, "reason": "planted"}]);
    journal(json!({"kernelseer_rejected": rejected}), &[])
}

fn predicted_row(scratch: &Scratch, flags: &str) -> Vec<u64> {
    let done = scratch
        .run(&format!("predict {flags} --vendor ARM --name Maple --families xgemv --first-choice --json"))
        .succeeds();
    values(&row_of(&done.json(), "xgemv")["parameters"])
}

#[test]
fn a_time_in_which_the_bytes_cannot_be_moved_is_left_out_by_every_command() {
    let scratch = Scratch::new();
    let case = format!("{CASES}/impossible-time");
    let run = |command: String| scratch.run(&command).succeeds().notes("no device can do the work, such as result 6");
    run(format!("predict --merge {TABLES} --device-from {case} --families xaxpy"))
        .prints("measured  2,64,1  today  1,128,1   vendor default  measured gain 1.20");
    run(format!("train {case} -o m")).prints("5 timings");
    run(format!("check {case}"));
    run(format!("evaluate {case}"));
    run(format!("tune --merge {TABLES} --replay {case} -o replayed")).prints("VW=2 WGS=64 WPT=1");
    run(format!("clblast merge {case} -o out"));
    assert!(!scratch.read("out/xaxpy/xaxpy_32.hpp").contains("8, 256, 8"));
}

#[test]
fn a_time_that_cannot_be_real_does_not_win_however_it_is_printed() {
    let scratch = Scratch::new();
    for (time, reason) in [
        ("nan", "a time that is not finite"),
        ("-nan(ind)", "a time that is not finite"),
        ("-Infinity", "a time that is not finite"),
        ("1e999", "a time that is not finite"),
        ("-1", "a time of zero or less"),
        ("0.0001", "a time in which no device can do the work"),
        ("0.05", "a time far below all others"),
    ] {
        scratch.write("a.json", search().replace("\"time\": 0.9375", &format!("\"time\": {time}")));
        scratch.run("check a.json").succeeds().notes(&format!("skipped 1 of 12 results with {reason}"));
        assert_eq!(predicted_row(&scratch, &format!("--merge {TABLES} --known a.json")), [256, 2]);
    }
}

#[test]
fn a_model_of_version_1_loses_its_impossible_times_when_it_is_read() {
    let scratch = Scratch::new();
    let command = format!("predict --model {CASES}/impossible-time.model --vendor AMD --architecture gfx1010");
    let done = with_name(&scratch, &format!("{command} --families xaxpy --json"), "Board D").succeeds();
    assert_eq!(values(&row_of(&done.notes("no device can do the work").json(), "xaxpy")["parameters"]), [2, 64, 1]);
}

#[test]
fn a_wrong_output_holds_in_any_order_of_the_files_and_in_a_model() {
    let scratch = Scratch::new();
    scratch.write("search.json", search()).write("wrong.json", rejection("wrong"));
    for files in ["search.json wrong.json", "wrong.json search.json"] {
        assert_eq!(predicted_row(&scratch, &format!("--merge {TABLES} --known {files}")), [256, 2]);
        scratch.run(&format!("clblast merge {files} -o out")).succeeds().notes("whose output tune found wrong");
        let header = scratch.read("out/xgemv/xgemv_32.hpp");
        assert!(header.contains("Params{ 256, 2,") && !header.contains("Params{ 256, 4,"), "{header}");
    }
    scratch.run(&format!("train {TABLES} wrong.json -o m")).succeeds();
    assert_eq!(predicted_row(&scratch, "--model m --known search.json"), [256, 2]);
    assert_eq!(predicted_row(&scratch, "--model @tests/fixtures/clblast/v2.model --known search.json"), [256, 2]);
}

#[test]
fn a_row_that_failed_is_not_predicted_unless_another_run_has_timed_it() {
    let scratch = Scratch::new();
    scratch.write("relative.json", search().replace("Maple", "Myrtle"));
    scratch.write("search.json", search()).write("failed.json", rejection("failed"));
    let row = |files: &str| predicted_row(&scratch, &format!("--merge {TABLES} --max-work-group 256 --known {files}"));
    assert_eq!(row("relative.json"), [256, 4]);
    assert_ne!(row("relative.json failed.json"), [256, 4]);
    assert_eq!(row("failed.json search.json"), [256, 4]);
}

#[test]
fn a_row_that_has_not_beaten_the_librarys_own_reaches_no_output() {
    for (key, reason) in [
        ("kernelseer_default_kept", "tune found the library's own row faster"),
        ("kernelseer_unfinished", "tune was stopped before its final"),
    ] {
        let scratch = Scratch::new();
        scratch.write("relative.json", search().replace("Maple", "Myrtle"));
        scratch.run("clblast merge relative.json -o tables").succeeds();
        scratch.write("a.json", journal(json!({key: true}), &[([64, 2], 1.0), ([32, 1], 2.0)]));
        let run = |command: &str| scratch.run(command).succeeds();

        run("clblast merge a.json --into tables -o out").notes(&format!("left out its row, since {reason}"));
        run("tune --merge tables --replay a.json -o replayed --table out").notes("keeps the library's row");
        run("train tables a.json -o m");
        for sources in ["--merge tables --device-from a.json", "--model m --vendor ARM --name Maple"] {
            let outputs = "-o out --code rows.py --tuner-json rows --families xgemv --precisions 32";
            run(&format!("predict {sources} {outputs}")).prints(&format!("keeps the library's row, since {reason}"));
        }
        assert_eq!(scratch.read("out/xgemv/xgemv_32.hpp"), scratch.read("tables/xgemv/xgemv_32.hpp"));
        assert!(!scratch.read("rows.py").contains("Xgemv") && !scratch.path("rows/clblast_xgemv_32.json").exists());

        scratch.write("a.json", journal(json!({key: false}), &[([64, 2], 1.0), ([32, 1], 2.0)]));
        run("clblast merge a.json --into tables -o out").prints("1 device rows added");
    }
}

#[test]
fn results_and_rows_that_are_not_used_are_counted() {
    let scratch = Scratch::new();
    scratch.write("a.json", search().replacen("\"WPT1\": 1", "\"WPT1\": 0", 1));
    let small = tuner_file("xgemv", "Maple", [(json!({"WGS1": 32, "WPT1": 1}), 0.1)]);
    scratch.write("b.json", small.replacen('{', "{\"arg_m\": \"64\",", 1));
    scratch.write("copy_32.hpp", fixture("copy").replace("32, 8, 2, 2,", "32, 8, 3, 2,"));
    let done = scratch.run("train a.json b.json copy_32.hpp -o m").succeeds();
    done.notes("skipped 1 results that break a rule")
        .notes("skipped 1 results of another size")
        .notes("skipped its row, since COPY_VW cannot be 3");
}

#[test]
fn merge_carries_measured_rows_from_header_to_header_and_names_the_predicted_ones() {
    let scratch = Scratch::new();
    scratch.write("a.json", few_timings("Maple"));
    scratch.run(&format!("predict --merge {TABLES} --device-from a.json --first-choice -o first")).succeeds();
    let done = scratch.run(&format!("clblast merge first --into {TABLES} -o out")).succeeds();
    done.notes("skipped 2 predicted rows").prints("1 device rows added");
    assert_eq!(scratch.read("out/copy_32.hpp"), scratch.read("first/copy_32.hpp"));
}
