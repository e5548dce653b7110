//! The worked example, and the manual's commands.

use super::*;

fn with_examples() -> Scratch {
    let folder = std::path::Path::new(BINARY).parent().unwrap().display().to_string();
    let scratch = Scratch::new().with("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    std::os::unix::fs::symlink(repository("examples"), scratch.path("examples")).unwrap();
    scratch
}

fn shell(scratch: &Scratch, line: &str) -> Done {
    Done::from(scratch.program("sh").args(["-c", line]).output().unwrap()).succeeds()
}

#[test]
fn the_manuals_commands_run() {
    crate::manual::follow("docs/reference/kernel-tuner/commands.md", &with_examples()).prints("best-elsewhere");
}

#[test]
fn the_prediction_is_near_the_recorded_optimum_at_each_size_left_out() {
    let scratch = with_examples();
    shell(&scratch, "kernelseer train examples/interpolation/measurements/* -o m");
    let command = "kernelseer kernel-tuner evaluate examples/interpolation/left_out/* --model m --methods model --budgets 1 --seeds 1 --json";
    let summary = shell(&scratch, command).json();
    let cases = summary["cases"].as_array().unwrap();
    let merits: Vec<f64> = cases.iter().map(|case| case["merits"][0].as_f64().unwrap()).collect();
    assert!(merits.len() == 5 && merits.iter().all(|merit| *merit >= 0.97), "{merits:?}");
}

#[test]
fn a_cache_of_version_1_still_opens() {
    let command = "check @tests/fixtures/tuner/cache_v1.json --problem @tests/fixtures/tuner/misdeeds.json";
    Scratch::new().run(command).succeeds().prints("6 entries for 1 pairs of GPU and size, 5 failed");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_live_run_goes_on_with_a_cache_of_version_1() {
    // Only its GPU and its source, which the header names, keep a live run from going on with it.
    let scratch = Scratch::with_mock_gpu();
    let cache = std::fs::read_to_string(repository("tests/fixtures/tuner/cache_v1.json")).unwrap();
    scratch.write("a.json", cache.replace("NVIDIA H100 80GB HBM3", "Mock H100"));
    scratch
        .run("tune --problem @tests/fixtures/tuner/misdeeds.json --budget all -o a.json")
        .succeeds()
        .prints("Measured 0");
}
