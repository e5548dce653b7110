//! `validate` and the override code, through the installed CLBlast on the first OpenCL device.

use kernelseer_clblast::space::Version;

use super::*;

/// A legal row that releases before 1.6.3 get wrong.
fn oblong_gemm_file() -> String {
    let parameters = json!({
        "GEMMK": 1, "KREG": 4, "KWG": 1, "KWI": 1, "MDIMA": 8, "MDIMC": 8, "MWG": 64, "NDIMB": 8, "NDIMC": 8, "NWG": 32,
        "SA": 0, "SB": 0, "STRM": 0, "STRN": 0, "VWM": 2, "VWN": 2,
    });
    tuner_file("xgemm_1", "Maple", [(parameters, 1.0)])
}

#[test]
fn a_missing_driver_is_named_with_what_to_install() {
    let scratch = Scratch::new();
    let no_driver = Scratch::new().with("OCL_ICD_VENDORS", scratch.path(""));
    for command in ["validate", "tune -o out --tables", "predict --local --tables"] {
        no_driver.run(&format!("{command} {TABLES}")).refuses("apt install pocl-opencl-icd");
    }
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_missing_routine_device_or_library_is_named() {
    let scratch = Scratch::with_opencl();
    scratch.run(&format!("validate {TABLES} --families invert")).refuses("invert can be predicted but not measured");
    scratch.run(&format!("validate {TABLES} --device 99")).refuses("there are: --platform 0 --device 0");
    scratch.run(&format!("validate {TABLES} --size 900000x900000x8")).refuses("is beyond the memory of");
    let scratch = scratch.with("KERNELSEER_CLBLAST", "absent.so");
    scratch.run(&format!("validate {TABLES}")).refuses("apt install libclblast-dev");
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn predicted_rows_are_correct_in_every_family_that_can_be_run() {
    let scratch = Scratch::with_opencl();
    scratch.run(&format!("predict --tables {TABLES} --local --first-choice --tuner-json rows")).succeeds();
    let summary = scratch.run("validate rows --precisions 32 --json").succeeds().json();
    let rows = summary["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 13);
    assert!(rows.iter().all(|row| row["correct"] == true && row["comparison"]["speedup"].as_f64().unwrap() > 0.0));
    let others = scratch.run("validate rows --families xgemv --precisions 64,3232,6464 --against rows");
    others.succeeds().prints("3 of 3 rows are correct");
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn a_wrong_product_an_illegal_row_and_a_hang_each_fail_validation() {
    let scratch = Scratch::with_opencl();
    // In every row, since the one that is looked up depends on this machine's vendor.
    let broken =
        fixture("xgemm").replace("8, 8, 16, 8, 8", "8, 8, 20, 8, 8").replace("8, 8, 64, 8, 8", "8, 8, 20, 8, 8");
    scratch.write("xgemm_32.hpp", broken);
    scratch.run("validate xgemm_32.hpp").exits(1).prints("ILLEGAL: MDIMC*VWM must divide MWG");
    scratch
        .run(&format!("validate {TABLES} --families copy --timeout 1ms"))
        .exits(1)
        .prints("FAILED: no answer in 1ms");

    let done = scratch.write("oblong.json", oblong_gemm_file()).run("validate oblong.json --json");
    let summary = done.json();
    let release: Version = summary["clblast_version"].as_str().unwrap().parse().unwrap();
    let is_faulty = release <= Version::LAST_FAULTY;
    done.exits(is_faulty.into());
    assert_eq!(summary["rows"][0]["fault"]["kind"] == "wrong", is_faulty, "{summary:#}");
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn the_manuals_live_commands_work() {
    let scratch = Scratch::with_opencl();
    for (fixture, name) in [("clinfo_pocl.txt", "phone.txt"), ("times.txt", "times.txt")] {
        scratch.write(name, std::fs::read(repository("tests/fixtures/clblast/elsewhere").join(fixture)).unwrap());
    }
    crate::manual::follow("docs/reference/clblast/tune.md", &scratch).prints("rows are correct");
    assert!(scratch.read("phone.h").contains("\"Xgemm\""));
}
