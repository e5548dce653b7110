//! Which device a command is about, and for which release.

use super::*;

/// `predict` for `xaxpy` in precision 32, from the table of a case.
fn predict(scratch: &Scratch, case: &str, flags: &str, name: &str) -> Done {
    let command = format!("predict --merge {CASES}/{case} --families xaxpy --precisions 32 --json {flags}");
    with_name(scratch, &command, name).succeeds()
}

/// What the library's lookup gives a GPU in the header that was written.
fn looked_up(scratch: &Scratch, vendor: &str, architecture: &str, name: &str) -> Vec<u32> {
    let table = Table::parse(&scratch.read("out/xaxpy_32.hpp")).unwrap();
    table.lookup(&Device::new(vendor, DeviceType::Gpu, architecture, name)).unwrap().row.clone()
}

#[test]
fn a_renamed_card_gets_the_rows_of_its_old_name_under_its_new_one() {
    let scratch = Scratch::new();
    let name = "NVIDIA GeForce GTX 1234";
    for flags in ["--vendor NVIDIA --architecture SM6.1 -o out", "--vendor NVIDIA -o out"] {
        let summary = predict(&scratch, "renamed-card", flags, name).notes("is taken to be the same hardware").json();
        let row = row_of(&summary, "xaxpy");
        assert_eq!(summary["near_match"]["name"], "GeForce GTX 1234");
        assert_eq!([&row["origin"], &row["today"]["from"]], ["predicted", "architecture"]);
        assert_eq!(looked_up(&scratch, "NVIDIA", "SM6.1", name), [4, 256, 2]);
    }
    let variant =
        predict(&scratch, "renamed-card", "--vendor NVIDIA --architecture SM6.1", "GeForce GTX 1234 Ti").json();
    assert_eq!(variant["near_match"], Value::Null);
    assert_eq!(values(&row_of(&variant, "xaxpy")["parameters"]), [1, 64, 1]);
}

#[test]
fn a_missing_architecture_is_taken_from_the_tables_or_asked_for() {
    let scratch = Scratch::new();
    predict(&scratch, "no-architecture", "--vendor NVIDIA -o out", "NVIDIA Card B").notes("give --architecture");
    let known = predict(&scratch, "no-architecture", "--vendor NVIDIA", "NVIDIA Card A").json();
    assert_eq!([&known["device"]["architecture"], &known["known_rows"]], [&json!("SM8.9"), &json!(1)]);
}

#[test]
fn an_architecture_that_the_lookup_never_gives_is_left_out() {
    let scratch = Scratch::new();
    let done = predict(&scratch, "no-architecture", "--vendor Intel --architecture Xe2 --first-choice -o out", "New");
    done.notes("Xe2 is left out");
    assert!(!scratch.read("out/xaxpy_32.hpp").contains("Xe2"));
}

#[test]
fn a_vendor_in_another_drivers_spelling_gets_a_block_of_its_own() {
    let scratch = Scratch::new();
    let summary = predict(&scratch, "vendor-respelt", "--vendor Qualcomm --first-choice -o out", "FD999")
        .notes("QUALCOMM")
        .json();
    let row = row_of(&summary, "xaxpy");
    assert_eq!(values(&row["today"]["parameters"]), [1, 64, 4]);
    assert_eq!(looked_up(&scratch, "Qualcomm", "", "FD999"), [2, 64, 1]);
    assert_eq!(looked_up(&scratch, "QUALCOMM", "", "FD999"), [2, 128, 1]);
}

#[test]
fn devices_that_differ_in_their_compute_units_are_not_pooled() {
    let scratch = Scratch::new();
    let with_units =
        |units: u32, file: String| file.replacen('{', &format!("{{\"device_compute_units\": \"{units}\","), 1);
    scratch.write("a.json", with_units(4, gemv_file("Maple", |size, work| f64::from(size * work))));
    scratch.write("b.json", with_units(6, tuner_file("xgemv", "Maple", [(json!({"WGS1": 256, "WPT1": 4}), 9.0)])));
    for files in ["a.json b.json", "b.json a.json"] {
        let done = scratch.run(&format!("predict --tables {TABLES} --device-from {files} --json")).succeeds();
        let summary = done.notes("with 4 compute units from \"Maple\" with 6 compute units").json();
        assert_eq!(values(&row_of(&summary, "xgemv")["parameters"]), [32, 1]);
    }
}

const OBLONG: &str = "Params{ 1, 4, 1, 1, 8, 8, 64, 8, 8, 32,";

#[test]
fn every_output_is_for_the_release_of_the_tables() {
    let scratch = Scratch::new();
    scratch.run(&format!("train {CASES}/old-release-code -o m")).succeeds();
    let predict = |flags: &str| {
        let device = "--vendor NVIDIA --architecture SM7.5 --name Two --first-choice --families xgemm --precisions 64";
        scratch.run(&format!("predict --model m {device} {flags}")).succeeds()
    };
    for flags in ["", "--code fix.cpp", "--tuner-json rows", "-o out"] {
        predict(flags).prints("for CLBlast 1.6.2").prints("predicted  1,4,1,1,8,8,32,8,8,32,");
    }
    assert!(scratch.read("fix.cpp").contains("{\"MWG\", 32}"));
    predict("--clblast-version 1.6.3").prints("predicted  1,4,1,1,8,8,64,8,8,32,");

    scratch.run(&format!("check {CASES}/old-release-code")).exits(1).prints("unless MWG equals NWG");
    scratch.run(&format!("check {CASES}/old-release-code --clblast-version 1.6.3")).succeeds();
}

#[test]
fn merge_takes_the_fastest_row_that_the_release_of_the_headers_gets_right() {
    let scratch = Scratch::new();
    let row = |tile: u32| {
        json!({
            "GEMMK": 1, "KREG": 4, "KWG": 1, "KWI": 1, "MDIMA": 8, "MDIMC": 8, "MWG": tile, "NDIMB": 8, "NDIMC": 8,
            "NWG": 32, "SA": 0, "SB": 0, "STRM": 0, "STRN": 0, "VWM": 2, "VWN": 2,
        })
    };
    let file = tuner_file("xgemm", "Maple", [(row(64), 1.0), (row(32), 2.0)]);
    scratch.write("a.json", file.replace("\"precision\": \"32\"", "\"precision\": \"64\""));
    let merge = format!("clblast merge a.json --into {CASES}/old-release-code -o out");
    let row_of_maple =
        || scratch.read("out/xgemm_64.hpp").lines().find(|line| line.contains("Maple")).unwrap().to_owned();
    scratch.run(&merge).succeeds().notes("passed over its fastest row");
    assert!(row_of_maple().contains("Params{ 1, 4, 1, 1, 8, 8, 32, 8, 8, 32,"));
    scratch.run(&format!("{merge} --clblast-version 1.6.3")).succeeds();
    assert!(row_of_maple().contains(OBLONG));
}
