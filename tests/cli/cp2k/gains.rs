//! One case has the same gains in every command.

use super::*;

#[test]
fn coverage_predict_and_diff_agree() {
    let scratch = Scratch::new();
    // The entries that the log shows.
    scratch.write("old.json", table(&[entry_for([5, 13, 5], TUNED), entry_for([13, 13, 13], TUNED)]));
    let report = |arguments: String| scratch.run(&format!("{arguments} --json")).succeeds().json();
    let predict = |flags| report(format!("predict --shapes-from {RUN} --merge old.json -o new.json {flags}"));
    let diff = || report(format!("diff old.json new.json --shapes-from {RUN}"));
    let estimate = &report(format!("coverage {RUN} --table old.json"))["estimate"];

    for (flags, key, seconds) in
        [("", "by_flops", "kernel_seconds_filled"), ("--replace-tuned", "by_flops_replaced", "kernel_seconds_replaced")]
    {
        let gain = &estimate[key];
        assert_eq!([&predict(flags)["by_flops"], &diff()["by_flops"]], [gain, gain]);
        let ratio = estimate["kernel_seconds"].as_f64().unwrap() / estimate[seconds].as_f64().unwrap();
        assert!(ratio > 1.0 && (ratio - gain["kernel_time_ratio"].as_f64().unwrap()).abs() < 1e-9);
    }

    // Without the table, only the gain over the generic kernel is known.
    let alone = &report(format!("coverage {RUN}"))["estimate"]["by_flops"];
    assert_eq!(alone["over_generic"], estimate["by_flops"]["over_generic"]);
    assert_eq!(alone["kernel_time_ratio"], alone["over_generic"]["kernel_time_ratio"]);

    // Shapes that --cover leaves out still count, with their old kernels.
    assert_eq!(predict("--cover 90%")["by_flops"], diff()["by_flops"]);
}

#[test]
fn a_baseline_that_is_not_the_runs_is_pointed_out() {
    let done = Scratch::new().run(&format!("predict --shapes-from {RUN} -o new.json")).succeeds();
    done.prints("all over the generic kernel").notes("The run had entries for 2 shapes that have none here");
}
