//! `coverage`: what ran each shape, and what entries would save.

use super::*;

#[test]
fn shapes_are_listed_by_flops_as_the_log_says_they_ran() {
    let scratch = Scratch::new();
    let report = scratch.run(&format!("coverage {RUN} --json")).succeeds().json();
    assert_eq!([&report["shapes"], &report["flops"], &report["mixed_flops"]], [7, RUN_FLOPS, 5000]);
    assert_eq!(each(&report["rows"], "shape"), ["13x13x13", "13x13x5", "5x13x5", "96x8x8", "55x5x5", "5x1x5", "1x1x1"]);
    assert_eq!(
        each(&report["rows"], "status"),
        ["tuned", "generic", "tuned", "too_large", "cpu", "generic", "generic"]
    );
    assert_eq!(report["by_status"]["generic"]["flops"], 101_400_000 + 100_000 + 80);
    let estimate = &report["estimate"];
    assert!(estimate["kernel_seconds_filled"].as_f64() < estimate["kernel_seconds"].as_f64());
    assert!(estimate["kernel_seconds_replaced"].is_null() && estimate["moved_from_cpu"] == 1);
    scratch.run(&format!("coverage {RUN}")).succeeds().prints("not the run's wall time").prints("too large");
}

#[test]
fn a_table_tells_tuned_from_predicted_and_the_saving_follows_from_the_gains() {
    let scratch = Scratch::new();
    scratch.write("t.json", table(&[entry_for([13, 13, 13], TUNED), entry_for([55, 5, 5], PREDICTED)]));
    let report = scratch.run(&format!("coverage {RUN} --table t.json --json")).succeeds().json();
    assert_eq!(each(&report["rows"], "status")[..5], ["tuned", "generic", "generic", "too_large", "predicted"]);

    scratch.write("one.out", "flops 13 x 13 x 13 4394000000 0.0% 0.0% 100.0%\naverage stack size 0.0 0.0 5000.0\n");
    let report = scratch.run("coverage one.out --table t.json --workload long --json").succeeds().json();
    let scored = rows(&scratch.run("score t.json --workload long").succeeds().stdout);
    let seconds = |key: &str| report["estimate"][key].as_f64().unwrap();
    let now = seconds("kernel_seconds");
    let gain = report["rows"][0]["estimated_gain"].as_f64().unwrap();
    assert!((now * scored[0]["predicted_gflops"].parse::<f64>().unwrap() / 4.394 - 1.0).abs() < 1e-3);
    assert!(seconds("kernel_seconds_filled") == now && (now / seconds("kernel_seconds_replaced") - gain).abs() < 1e-9);
}

#[test]
fn runs_and_files_add_up_exactly_past_64_bits() {
    let scratch = Scratch::new();
    scratch.write("twice.out", run_text().repeat(2));
    let report = scratch.run("coverage twice.out @tests/fixtures/cp2k/products.out --json").succeeds().json();
    assert_eq!([&report["shapes"], &report["blocks"], &report["flops"]], [8, 3, 2 * RUN_FLOPS + 531_755_920]);
    // 125 + 125 stacks of 2,493.1, and 120,000 products in 3.
    assert_eq!(report["gpu_stack_size"].as_f64().unwrap().round(), 2938.0);

    scratch.write("huge.out", "flops 5 x 5 x 5 9000000000000000001 100.0% 0.0% 0.0%\nflops total 9E+18\n".repeat(3));
    scratch
        .run("coverage huge.out --json")
        .succeeds()
        .prints("\"flops\": 27000000000000000003,")
        .prints("\"blocks\": 3");
}

#[test]
fn a_pasted_or_tagged_copy_reads_the_same() {
    let scratch = Scratch::new();
    let text = run_text();
    let rows: Vec<_> = text.lines().skip(7).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let tagged: String = text.lines().map(|line| format!("[1,0]<stdout>:{line}\n")).collect();
    let clean = scratch.write("copy", &text).run("coverage copy --json").succeeds().stdout;
    for copy in [format!("\u{feff}{}", rows.join("\r\n")), tagged] {
        let done = scratch.write("copy", copy).run("coverage copy --json").succeeds();
        assert!(done.stdout == clean && !done.stderr.contains("warning"), "{done:?}");
        scratch.run("predict --shapes-from copy --cover 1%").succeeds().notes("using 2493");
    }
}

#[test]
fn what_is_wrong_with_a_log_is_said() {
    let scratch = Scratch::new();
    let text = run_text();
    scratch.write("killed.out", &text[..text.find("-----").unwrap()]);
    scratch.run(&format!("coverage {RUN} killed.out")).refuses("killed.out: there is no DBCSR STATISTICS block");
    scratch.run("predict --shapes-from killed.out").refuses("a run that was killed");
    scratch.write("empty.out", "").run("coverage empty.out").refuses("empty.out: the file is empty");

    scratch.write("thin.out", text.replace("2493.1", "1.8")).run("coverage thin.out").prints("held only 1.8 products");

    scratch.write("wide.out", text.replace("   96 x", "***** x"));
    let done = scratch
        .run("coverage wide.out --json")
        .succeeds()
        .notes("line 11: skipped a shape's row, as a number has overflowed");
    assert_eq!([&done.json()["shapes"], &done.json()["flops"]], [6, RUN_FLOPS - 1_228_800]);

    scratch.write("cut.out", &text[..text.find("878800000").unwrap() + 3]);
    let done =
        scratch.run("coverage cut.out --json").succeeds().notes("cut short or damaged").notes("before its totals");
    assert_eq!(done.json()["flops"], RUN_FLOPS - 878_800_000);
}
