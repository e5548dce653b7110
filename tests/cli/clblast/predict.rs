//! What `predict` and `evaluate` make of what they know.

use super::*;

fn predict(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("predict --tables {TABLES} --first-choice --json {flags}")).succeeds().json()
}

#[test]
fn a_new_device_gets_its_relatives_rows_in_all_80_tables() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {TABLES} @{TUNER_FILE} -o m")).succeeds().prints("7 devices");
    let for_device = |flags: &str| {
        scratch.run(&format!("predict --model m --first-choice --json --max-work-group 1024 {flags}")).succeeds().json()
    };
    let nvidia = for_device("--vendor NVIDIA --type GPU --architecture SM7.0 --name New");
    assert_eq!(nvidia["rows"].as_array().unwrap().len(), 80);
    assert_eq!(values(&row_of(&nvidia, "copy")["parameters"]), [8, 8, 4, 1]);
    assert_eq!(
        values(&row_of(&for_device("--vendor AuthenticAMD --type cpu --name New"), "xaxpy")["parameters"])[0],
        8
    );
    assert_eq!(values(&row_of(&for_device("--vendor ARM --name New"), "xgemv")["parameters"]), [128, 2]);
    assert_eq!(for_device("--vendor nvidia --architecture sm_70 --name New"), nvidia);
}

#[test]
fn todays_row_follows_the_librarys_lookup() {
    let scratch = Scratch::new();
    for (flags, from, row) in [
        ("--vendor NVIDIA --architecture SM8.0 --name New", "architecture", [16, 32, 4, 1]),
        ("--vendor NVIDIA --architecture SM9.0 --name New", "vendor", [16, 8, 1, 1]),
        ("--vendor GenuineIntel --type CPU --name New", "vendor", [32, 16, 8, 2]),
        ("--vendor Intel --type GPU --name New", "global", [8, 8, 1, 1]),
    ] {
        let today = &row_of(&predict(&scratch, flags), "copy")["today"];
        assert_eq!(today["from"], from, "{flags}");
        assert_eq!(values(&today["parameters"]), row, "{flags}");
    }
    let done =
        with_name(&scratch, &format!("predict --tables {TABLES} --vendor AMD --architecture gfx1030"), "Alder 2");
    done.succeeds().prints("tuned  32,8,2,2  today  32,8,2,2");
}

#[test]
fn rows_keep_to_the_limits_and_to_the_release() {
    let scratch = Scratch::new();
    let device = "--vendor NVIDIA --architecture SM8.0 --name New";
    assert_eq!(
        values(&row_of(&predict(&scratch, device), "xgemm")["parameters"])[..10],
        [1, 4, 1, 1, 8, 8, 64, 8, 8, 32]
    );
    let limits = "--max-work-group 64 --local-memory 4352 --clblast-version 1.5.3";
    predict(&scratch, &format!("{device} --tuner-json free"));
    predict(&scratch, &format!("{device} --tuner-json bound {limits}"));
    scratch.run(&format!("check free {limits}")).exits(1).prints("unless MWG equals NWG").prints("work-group of");
    scratch.run(&format!("check bound {limits}")).succeeds().prints("80 tuner files");
    scratch.run(&format!("predict --tables {TABLES} {device} --max-work-group 32")).refuses("no row of copy_16 fits");
    scratch.run(&format!("predict --tables {TABLES} {device} --clblast-version 1.2")).refuses("have other parameters");
}

#[test]
fn a_devices_rows_in_one_precision_inform_the_others() {
    let scratch = Scratch::new();
    scratch.write("a.json", gemv_file("Maple", |size, work| 2.0 - f64::from(size * work) / 1024.0));
    let half = |flags: &str| {
        let summary = predict(&scratch, &format!("{flags} --max-work-group 256 --families xgemv --precisions 16"));
        values(&summary["rows"][0]["parameters"])
    };
    let relative = format!("--known @{TUNER_FILE}");
    assert_eq!(half(&format!("--vendor ARM --name Maple {relative}")), [128, 2]);
    assert_eq!(half(&format!("--device-from a.json {relative}"))[0], 256);
}

#[test]
fn a_few_timings_are_marked_as_measured_and_not_as_tuned() {
    let scratch = Scratch::new();
    scratch.write("a.json", few_timings("Maple"));
    let row = row_of(&predict(&scratch, "--device-from a.json -o out"), "copy");
    assert_eq!(values(&row["parameters"]), [16, 8, 8, 1]);
    assert_eq!(row["origin"], "measured");
    assert!(scratch.read("out/copy_32.hpp").contains("// measured by kernelseer"));
    assert_eq!(scratch.run("train out -o m --json").succeeds().json()["tuned_rows"], 18);
}

#[test]
fn a_device_must_be_described_once() {
    let scratch = Scratch::new();
    scratch.write("a.json", gemv_file("A", |_, _| 1.0)).write("b.json", gemv_file("B", |_, _| 1.0));
    let run = |flags: &str| scratch.run(&format!("predict --tables {TABLES} {flags}"));
    run("").refuses("--name");
    run("--name A").refuses("--vendor");
    run("--name A --vendor ARM --type TPU").refuses("write CPU, GPU or accelerator");
    run("--device-from .").refuses("files of both A (ARM GPU) and B (ARM GPU)");
    run("--device-from a.json --families xfft").refuses("no kernel family");
}

#[test]
fn evaluate_never_sees_the_device_that_it_scores() {
    let scratch = Scratch::new();
    // Each device's best row runs at half speed on the other, and a leak would find the right one.
    scratch.write("a.json", gemv_file("Maple", |size, work| if (size, work) == (32, 1) { 1.0 } else { 2.0 }));
    scratch.write("b.json", gemv_file("Myrtle", |size, work| if (size, work) == (256, 4) { 1.0 } else { 2.0 }));
    let summary =
        scratch.run(&format!("evaluate {TABLES} a.json b.json --only arm --budget 12 --json")).succeeds().json();
    let [alone, together] = [0, 1].map(|index| &summary["evaluations"][index]);
    let speeds: Vec<_> = alone["scores"].as_array().unwrap().iter().map(|score| score["speed"].as_f64()).collect();
    assert_eq!(speeds, [None, Some(0.5), Some(0.5), Some(1.0), None]);
    assert_eq!(alone["devices"], 2);
    assert_eq!(together["scores"][1]["rows"], 0);

    // Nutmeg 8 is alone in SM8.0, whose default is its own row and must go with it.
    let summary = scratch.run(&format!("evaluate {TABLES} --only SM8.0 --json")).succeeds().json();
    assert_eq!(summary["evaluations"][0]["scores"][0]["exact"], 0.0);
}
