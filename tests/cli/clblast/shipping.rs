//! Override code for several devices, which leaves any other device and release alone.

use kernelseer_clblast::space::Version;

use super::*;

const ODD_NAME: &str = "*/ \"odd\" ??/ Größe\\";

fn gemm_row(kernel: u32, tile: u32) -> Value {
    json!({
        "GEMMK": kernel, "KREG": 1, "KWG": if kernel == 0 { 8 } else { 1 }, "KWI": 1, "MDIMA": 8, "MDIMC": 8, "MWG": tile,
        "NDIMB": 8, "NDIMC": 8, "NWG": 24, "SA": 0, "SB": 0, "STRM": 0, "STRN": 0, "VWM": 1, "VWN": 1,
    })
}

/// A tuner file with one row of `xgemm`, for a device with these keys.
fn file_for(device: &Value, row: Value) -> String {
    let mut file: Value = serde_json::from_str(&tuner_file("xgemm", "", [(row, 1.0)])).unwrap();
    for (key, value) in device.as_object().unwrap() {
        file[format!("clblast_device_{key}")] = value.clone();
    }
    file.to_string()
}

#[test]
fn the_python_code_gives_each_device_its_own_rows() {
    let scratch = Scratch::new();
    let adreno = |model| json!({"vendor": "QUALCOMM", "architecture": format!("Adreno {model}"), "name": ODD_NAME});
    let radeon = json!({"vendor": "AMD", "architecture": "Vega", "name": "Alder"});
    let nutmeg = json!({"vendor": "NVIDIA", "architecture": "SM7.0", "name": "Nutmeg"});
    for (index, (device, tile)) in [(adreno(1), 8), (adreno(2), 24), (radeon, 48), (nutmeg, 96)].iter().enumerate() {
        scratch.write(&format!("{index}.json"), file_for(device, gemm_row(0, *tile)));
    }
    scratch.write("oblong.json", file_for(&json!({"name": "Maple"}), gemm_row(1, 8)));
    let summary = scratch.run("clblast code . -o rows.py --json").succeeds().json();
    assert_eq!(summary["devices"][4]["first_release"], "1.6.3");

    scratch.write("pyclblast.py", "def override_parameters(device, kernel, precision, row): print(row['MWG'], end='')");
    let program = r#"
import sys, types, rows
def apply(**keys):
    rows.kernelseer_override(types.SimpleNamespace(**{"extensions": "", "opencl_c_version": "", **keys}))
    print(end=",")
for model in 1, 2, 3: apply(vendor="QUALCOMM", name=sys.argv[1], opencl_c_version=f"Adreno {model}")
apply(vendor="Advanced Micro Devices, Inc.", name="gfx900", board_name_amd="Alder", extensions="cl_amd_device_attribute_query")
for major in 7, 8:
    apply(vendor="NVIDIA Corporation", name="Nutmeg ", extensions="cl_nv_device_attribute_query",
          compute_capability_major_nv=major, compute_capability_minor_nv=0)
for release in 10602, 10603, 10800:
    rows._release = lambda: release
    apply(vendor="ARM", name="Maple")
"#;
    assert_eq!(run_program(&scratch, "python3", &["-c", program, ODD_NAME]).stdout, "8,24,,48,96,,,8,,");
}

/// The row for SGEMM that the installed library holds after the code in `header` was called.
fn row_after(scratch: &Scratch, header: &str) -> Vec<u64> {
    let source = repository("tests/fixtures/clblast/override.cpp");
    let flags = ["-Wall", "-Wextra", "-Werror", "-DCL_TARGET_OPENCL_VERSION=120"];
    if header.ends_with(".h") {
        run_program(scratch, "cc", &[&flags[..], &["-std=c99", "-pedantic", "-fsyntax-only", "-xc", header]].concat());
    }
    let inputs = ["-include", header, source.to_str().unwrap(), "-lclblast", "-lOpenCL", "-oprogram"];
    run_program(scratch, "c++", &[&flags[..], &inputs].concat());
    let done = run_program(scratch, scratch.path("program").to_str().unwrap(), &[]);
    done.stdout.lines().map(|value| value.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn the_c_and_cpp_code_changes_only_its_own_devices_and_releases() {
    let scratch = Scratch::with_opencl();
    // Without a model, the one candidate is the row that the library says it has.
    let summary = scratch.run("clblast tune --families xgemm --size 8x8x8 --budget 1 -o own --json").succeeds().json();
    let own = row_of(&summary, "xgemm");
    assert_eq!(own["default_kept"], true);
    let own = values(&own["parameters"]);
    let local = &summary["device"];
    let mut namesake = local.clone();
    namesake["vendor"] = "Another".into();
    let mut sibling = local.clone();
    sibling["name"] = ODD_NAME.into();
    scratch.write("namesake.json", file_for(&namesake, gemm_row(0, 8)));
    scratch.write("sibling.json", file_for(&sibling, gemm_row(0, 24)));
    scratch.write("local.json", file_for(local, gemm_row(0, 48))).write("oblong.json", file_for(local, gemm_row(1, 8)));

    let release: Version = summary["clblast_version"].as_str().unwrap().parse().unwrap();
    let oblong = if release <= Version::LAST_FAULTY { own.clone() } else { values(&gemm_row(1, 8)) };
    for (file, header, expected) in [
        ("local.json", "rows.h", values(&gemm_row(0, 48))),
        ("local.json", "rows.hpp", values(&gemm_row(0, 48))),
        ("", "others.h", own),
        ("oblong.json", "oblong.h", oblong),
    ] {
        scratch.run(format!("clblast code -o {header} namesake.json sibling.json {file}").trim()).succeeds();
        assert_eq!(row_after(&scratch, header), expected, "{header}");
    }
}
