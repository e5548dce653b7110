//! A device that cannot run kernelseer: `clinfo`'s output, `propose` and `import`.

use super::*;

/// What `clinfo` printed, and what the clients of CLBlast 1.7.0 printed on PoCL for the script of `SIZE`.
const FILES: &str = "tests/fixtures/clblast/elsewhere";
const SIZE: &str = "--size 256x128x192 --layout row --transpose TN";

fn with_files() -> Scratch {
    let scratch = Scratch::new().with("OCL_ICD_VENDORS", "./").with("KERNELSEER_CLBLAST", "absent.so");
    for name in ["clinfo_pocl.txt", "clinfo_h200.txt", "clinfo_h200_raw.txt", "times.txt"] {
        scratch.write(name, std::fs::read(repository(FILES).join(name)).unwrap());
    }
    scratch
}

fn predict(scratch: &Scratch, flags: &str) -> Done {
    scratch.run(&format!("predict --tables {TABLES} --families copy --json --clinfo {flags}"))
}

#[test]
fn clinfo_gives_the_keys_and_the_limits_however_it_was_run_or_saved() {
    let scratch = with_files();
    let summary = predict(&scratch, "clinfo_h200.txt").succeeds().json();
    assert_eq!(
        summary["device"],
        json!({"vendor": "NVIDIA", "type": "GPU", "architecture": "SM9.0", "name": "NVIDIA H200"})
    );
    assert_eq!(summary["limits"], json!({"work_group": 1024, "work_items": [1024, 1024], "local_bytes": 49152}));
    assert_eq!(summary["limits_assumed"], false);

    let pasted = format!("$ adb shell clinfo\n\n{}", scratch.read("clinfo_h200.txt").replace("    ", "\t"));
    scratch.write("pasted.txt", pasted.replace('\n', "\r\n")).write("returns.txt", pasted.replace('\n', "\r"));
    for file in ["clinfo_h200_raw.txt", "pasted.txt", "returns.txt"] {
        assert_eq!(predict(&scratch, file).succeeds().json(), summary);
    }
}

#[test]
fn clinfo_with_several_devices_or_none_says_what_to_do() {
    let scratch = with_files();
    let pocl = scratch.read("clinfo_pocl.txt");
    let (first, _) = pocl.split_once("NULL platform behavior").unwrap();
    scratch.write("two.txt", format!("{first}{}", scratch.read("clinfo_h200.txt")));
    predict(&scratch, "two.txt")
        .notes("two.txt: it describes 2 devices")
        .refuses("--platform 1 --device 0 (NVIDIA H200)");
    assert_eq!(predict(&scratch, "two.txt --platform 1").succeeds().json()["device"]["name"], "NVIDIA H200");

    scratch.write("none.txt", "Number of platforms                               0\n");
    predict(&scratch, "none.txt").refuses("none.txt: it describes no OpenCL device");
}

#[test]
fn a_size_of_zero_or_beyond_the_devices_memory_is_refused() {
    let scratch = with_files();
    let propose = |size: &str| scratch.run(&format!("clblast propose --clinfo clinfo_h200.txt --size {size} -o round"));
    propose("64x0x64").refuses("a size cannot be 0");
    propose("200000x200000x64").refuses("200000x200000x64 is beyond the memory of NVIDIA H200");
    propose("50000x50000x1").refuses("cannot index a matrix");
    assert!(!scratch.path("round").exists());
}

#[test]
fn the_script_hands_each_candidate_to_its_client_twice_beside_the_librarys_row() {
    let scratch = with_files();
    let command =
        format!("clblast propose --clinfo clinfo_h200.txt --families xgemm_direct,xdot {SIZE} --top 3 -o round");
    scratch.run(&command).succeeds().prints("xgemm_direct_32_3.json");
    scratch.run("check round --max-work-group 1024 --local-memory 49152").succeeds().prints("7 tuner files");
    scratch.run("clblast code round -o rows.h").refuses("no row that beats the library's own");

    scratch.shell("sh round/run.sh . 2>&1").exits(1).prints("clblast_client_xdot is missing");
    let client = "#!/bin/sh\nfor word; do last=$word; done\ncase $last in *.json) cat $(echo $last | tr , ' ') >/dev/null;; esac && echo $0 $@";
    scratch.write("clblast_client_xdot", client).write("clblast_client_xgemm", client);
    let calls = scratch.shell("chmod +x clblast_client_*; sh round/run.sh .").succeeds().stdout;
    let count = |text: &str| calls.lines().filter(|line| line.ends_with(text)).count();
    assert_eq!(calls.lines().count(), 2 * 2 * (1 + 3));
    let gemm = "-m 256 -n 128 -k 192 -layout 101 -transA 112 -transB 111 -lda 256 -ldb 128 -ldc 128";
    assert_eq!(count(&format!("{gemm} -tuner_files gemm_routine_32_xgemm_direct.json")), 2);
    assert_eq!(count("gemm_routine_32_xgemm_direct.json,xgemm_direct_32_2.json"), 2);
}

#[test]
fn the_clients_output_becomes_timings_that_the_next_round_and_the_code_go_on_from() {
    let scratch = with_files();
    let import = format!("clblast import times.txt --clinfo clinfo_pocl.txt {SIZE} -o timings --json");
    let summary = scratch.run(&import).succeeds().json();
    let [gemm, axpy] = ["xgemm", "xaxpy"].map(|family| row_of(&summary, family));
    assert_eq!([&gemm["milliseconds"], &gemm["default_milliseconds"]], [0.226, 0.438]);
    assert_eq!([&gemm["default_kept"], &axpy["default_kept"]], [false, true]);
    scratch.write("times.txt", scratch.read("times.txt").replace('\n', "\r"));
    assert_eq!(scratch.run(&import).succeeds().json(), summary);

    let propose =
        format!("clblast propose --clinfo clinfo_pocl.txt --families xgemm {SIZE} --known timings -o round --json");
    let candidates = scratch.run(&propose).succeeds().json()["candidates"].as_array().unwrap().clone();
    let timed = timed_rows(&scratch, "timings/clblast_xgemm_1_32.json");
    assert_eq!(candidates[0]["parameters"], gemm["parameters"]);
    assert!(candidates.len() == 9 && candidates[1..].iter().all(|new| !timed.contains(&values(&new["parameters"]))));

    scratch.run("clblast code timings -o rows.h").succeeds();
    assert!(scratch.read("rows.h").contains("\"Xgemm\"") && !scratch.read("rows.h").contains("Xaxpy"));
}

#[test]
fn times_of_another_size_or_of_no_client_are_not_taken() {
    let scratch = with_files();
    let import = |files: &str| scratch.run(&format!("clblast import {files} --clinfo clinfo_pocl.txt -o timings"));
    import("times.txt").succeeds().notes("skipped 6 times").notes("give the --size that propose was given");
    assert!(!scratch.path("timings/clblast_xgemm_1_32.json").exists());
    import("clinfo_h200.txt").refuses("clinfo_h200.txt: it has no table of times");
}
