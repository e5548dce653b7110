//! `predict` keeps the library's row unless timings speak against it.

use super::*;

/// ARM's default is WGS1=32 WPT1=1 in all five precisions, though Maple and Myrtle have won with WGS1=256 WPT1=4.
/// That takes 1 ms on both, and the default about `default_time`.
fn with_relatives(default_time: f64) -> Scratch {
    let scratch = Scratch::new();
    scratch.shell("mkdir first timed").succeeds();
    for precision in ["16", "32", "64", "3232", "6464"] {
        let write = |folder: &str, device: &str, time: &dyn Fn(u32, u32) -> f64| {
            let file =
                gemv_file(device, time).replace("\"precision\": \"32\"", &format!("\"precision\": \"{precision}\""));
            scratch.write(&format!("{folder}/{device}_{precision}.json"), file);
        };
        write("first", "Old", &|size, work| f64::from(size * work));
        for (device, scatter) in [("Maple", 1.0), ("Myrtle", 1.04)] {
            write("timed", device, &|size, work| match (size, work) {
                (32, 1) => default_time * scatter,
                _ => 2.0 - f64::from(size * work) / 1024.0,
            });
        }
    }
    scratch.run("clblast merge first -o tables").succeeds();
    scratch
}

fn predict(scratch: &Scratch, flags: &str) -> Value {
    let outputs = "-o out --code rows.py --tuner-json rows --json";
    let command = format!("predict --tables tables --vendor ARM --name New --families xgemv {outputs} {flags}");
    row_of(&scratch.run(&command).succeeds().json(), "xgemv")
}

fn is_written(scratch: &Scratch) -> bool {
    let in_code = scratch.read("rows.py").contains("\"Xgemv\"");
    assert_eq!(in_code, scratch.read("out/xgemv/xgemv_32.hpp").contains("New"));
    assert_eq!(in_code, scratch.run("clblast code rows -o again.py").code == Some(0));
    in_code
}

#[test]
fn a_row_is_written_with_its_gain_where_relatives_that_were_left_out_have_gained() {
    let scratch = with_relatives(3.0);
    let row = predict(&scratch, "--known timed --max-work-group 256");
    assert_eq!(values(&row["parameters"]), [256, 4]);
    assert!(is_written(&scratch) && row["kept"] == false);
    // The geometric mean of 3 and 3.12.
    assert!((row["gain"]["expected"].as_f64().unwrap() - 3.059).abs() < 1e-3, "{row:#}");
    assert!(row["gain"]["chance"].as_f64().unwrap() > 0.99 && row["gain"]["cases"] == 10);
}

#[test]
fn without_such_timings_the_librarys_row_stays_unless_the_first_choice_is_asked_for() {
    let scratch = with_relatives(3.0);
    scratch.run("clblast merge timed --into tables -o tables").succeeds();
    let row = predict(&scratch, "--max-work-group 256");
    assert_eq!([&row["kept"], &row["gain"]], [&json!(true), &Value::Null]);
    assert_eq!([values(&row["parameters"]), values(&row["first_choice"])], [[32, 1], [256, 4]]);
    assert!(!is_written(&scratch));

    assert_eq!(values(&predict(&scratch, "--max-work-group 256 --first-choice")["parameters"]), [256, 4]);
    assert!(is_written(&scratch));
}

#[test]
fn a_relative_is_no_evidence_for_a_row_that_only_its_own_timings_point_to() {
    let scratch = with_relatives(3.0);
    scratch.shell("rm timed/Myrtle*").succeeds();
    let row = predict(&scratch, "--known timed --max-work-group 256");
    assert_eq!(values(&row["first_choice"]), [256, 4]);
    assert!(!is_written(&scratch) && row["gain"].is_null());
}

#[test]
fn another_vendors_timings_are_no_evidence() {
    let scratch = with_relatives(3.0);
    scratch.shell("sed -i s/ARM/Apple/ timed/*").succeeds();
    assert_eq!(predict(&scratch, "--known timed --max-work-group 256")["kept"], true);
}

#[test]
fn a_default_that_the_device_cannot_launch_is_replaced_without_evidence() {
    let scratch = Scratch::new();
    let predict = |flags: &str| {
        let command =
            format!("predict --tables {TABLES} --vendor NVIDIA --architecture SM8.0 --name New --json {flags}");
        row_of(&scratch.run(&command).succeeds().json(), "copy")["kept"].clone()
    };
    // It has a work-group of 16 x 32.
    assert_eq!([predict("--max-work-group 512"), predict("--max-work-group 256")], [true, false]);
}
