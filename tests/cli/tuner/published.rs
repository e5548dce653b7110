//! Other projects' files, which are not part of this repository.

use super::*;

#[test]
#[ignore = "needs published files"]
fn every_sample_is_read() {
    let scratch = Scratch::with_published("kernel_tuner");
    for (name, runs, entries, failures, unfinished) in [
        ("convolution/A100.json.gz", 1, 4362, 161, false),
        ("t4/convolution_A100_T4.json.gz", 1, 4362, 161, false),
        ("samples/crashed_run_v1.5.0.json", 1, 4, 1, true),
        ("samples/open_cache_with_comma.json", 1, 2, 0, true),
        ("samples/open_cache_no_comma.json", 1, 2, 0, true),
        ("samples/open_cache_looks_like_closed.json", 1, 2, 0, true),
        ("samples/energy_cache_A4000.json", 1, 10, 0, false),
        ("samples/store_results_matmul.json", 1, 1, 0, false),
        ("samples/example_kernel.wisdom", 4, 5, 0, false),
    ] {
        let found = scratch.run(&format!("check data/{name} --json")).succeeds().json();
        let counts = ["runs", "entries", "failures", "unfinished"].map(|key| found[key].clone());
        assert_eq!(counts, [json!(runs), json!(entries), json!(failures), json!(unfinished)], "{name}");
    }
    scratch.run("train data/samples/diff_les__diff_c_float.wisdom -o m").succeeds();
    scratch.run("predict --model m --device H100 --size 200x200x200 -o new.wisdom").succeeds();
}

#[test]
#[ignore = "needs published files"]
fn the_t1_files_allow_just_what_was_measured() {
    let scratch = Scratch::with_published("kernel_tuner");
    for (kernel, count) in [("convolution", 4362), ("dedispersion", 11_130)] {
        let problem = format!("data/t1/{kernel}_milo.json");
        assert_eq!(scratch.run(&format!("check {problem} --json")).succeeds().json()["configurations"], count);
        scratch
            .run(&format!("check data/{kernel}/MI250X.json.gz --problem {problem}"))
            .succeeds()
            .prints(&format!("{count} entries"));
    }
}
