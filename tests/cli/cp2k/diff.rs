//! `diff`: the changes of a table, and their estimated effect.

use super::*;

#[test]
fn each_kind_of_change_is_counted_and_its_estimate_is_that_of_score() {
    let scratch = Scratch::new();
    let narrow = entry(5, PREDICTED).replace("512", "32");
    scratch.write("old.json", table(&[entry(4, TUNED), entry(5, TUNED), entry(6, TUNED), entry(7, PREDICTED)]));
    scratch.write("new.json", table(&[entry(4, TUNED), narrow, entry(7, TUNED), entry(8, TUNED), entry(60, TUNED)]));
    let report = scratch.run("diff old.json new.json --workload tuning --json").succeeds().json();
    let counts = ["added", "changed", "lost", "relabelled", "unchanged", "autotuned_dropped"].map(|key| &report[key]);
    assert_eq!(counts, [2, 1, 1, 1, 1, 2]);
    assert_eq!(each(&report["changes"], "change"), ["changed", "lost", "relabelled", "added", "added"]);
    assert!(report["changes"][4]["estimated_gain"].is_null(), "4x4x60 ran on the CPU");

    let speed =
        |name| rows(&scratch.run(&format!("score {name}")).stdout)[1]["predicted_gflops"].parse::<f64>().unwrap();
    let gain = report["estimated_gain"]["changed"].as_f64().unwrap();
    assert!((gain / (speed("new.json") / speed("old.json")) - 1.0).abs() < 5e-3);
    scratch
        .run("diff old.json new.json")
        .succeeds()
        .prints("2 added, 1 changed, 1 lost, 1 unchanged.")
        .prints("Lost:\n  4x4x6");
    scratch.run("diff old.json old.json").succeeds().prints("0 added, 0 changed, 0 lost, 4 unchanged.");
}

#[test]
fn with_a_log_the_effect_is_weighted_and_the_way_back_is_its_inverse() {
    let scratch = Scratch::new();
    scratch.write("old.json", table(&[entry_for([13, 13, 13], TUNED)]));
    let predicted =
        scratch.run(&format!("predict --shapes-from {RUN} --merge old.json --replace-tuned -o new.json --json"));
    let gain = |summary: Value| summary["by_flops"]["kernel_time_ratio"].as_f64().unwrap();
    let diff = |tables| gain(scratch.run(&format!("diff {tables} --shapes-from {RUN} --json")).succeeds().json());
    let forth = diff("old.json new.json");
    let back = diff("new.json old.json");
    assert!(forth > 1.2 && forth == gain(predicted.succeeds().json()) && (forth * back - 1.0).abs() < 1e-9);
    scratch.run("diff new.json old.json").succeeds().prints("Estimated to be slower:\n  13x13x13");
}

#[test]
fn an_illegal_entry_is_pointed_out_by_its_true_line() {
    let scratch = Scratch::new();
    let text = table(&[entry(4, TUNED), entry(5, TUNED).replace("512", "48")]);
    for line_end in ["\n", "\r\n", "\r"] {
        scratch.write("old.json", "{ }").write("new.json", text.replace('\n', line_end));
        scratch.run("diff old.json new.json").succeeds().notes("new.json, line 3: 4x4x5").prints("has illegal entries");
    }
}
