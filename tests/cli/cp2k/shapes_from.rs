//! `--shapes-from` and `--cover`: a log's shapes, flops and stack size in each command.

use super::*;

fn shapes_of(table: &str) -> Vec<String> {
    let entries: Vec<Value> = serde_json::from_str(table).unwrap();
    entries.iter().map(|entry| format!("{}x{}x{}", entry["m"], entry["n"], entry["k"])).collect()
}

#[test]
fn cover_takes_the_fewest_shapes_and_large_ones_are_only_reported() {
    let scratch = Scratch::new();
    let covering = |cover: &str| {
        let done = scratch.run(&format!("predict --shapes-from {RUN} {cover}")).succeeds();
        shapes_of(&done.notes("Left out 1 shapes above 80, such as 96x8x8").stdout)
    };
    assert_eq!(covering(""), ["1x1x1", "5x1x5", "5x13x5", "13x13x5", "13x13x13", "55x5x5"]);
    // The heaviest hold 86.7%, 96.8% and 99.96% of the flops that these kernels serve.
    assert_eq!(covering("--cover 99%"), ["5x13x5", "13x13x5", "13x13x13"]);
    assert_eq!(covering("--cover 0.86"), ["13x13x13"]);
    scratch.run(&format!("predict --shapes-from {RUN} --cover 101%")).refuses("up to 100%");
    scratch.run("predict --shapes 5 --cover 99%").exits(2);

    let done = scratch.write("list", "5x5x5\n81 5 5\n").run("predict --shapes-from list --cover 50%").succeeds();
    assert_eq!(shapes_of(&done.notes("such as 81x5x5").notes("has no flops").stdout), ["5x5x5"]);
    scratch.write("list", "81x5x5").run("predict --shapes-from list").refuses("no shape that these kernels serve");
}

#[test]
fn the_stack_size_is_the_logs_within_the_known_range() {
    let scratch = Scratch::new();
    let predict = |average: &str, flags: &str| {
        scratch.write("run.out", run_text().replace("2493.1", average));
        scratch.run(&format!("predict --shapes-from run.out --cover 1% --top 3 {flags}")).succeeds()
    };
    let of_log = predict("2493.1", "").notes("is 2493.1; using 2493").stdout;
    assert_eq!(of_log, predict("9000.0", "--stack-size 2493").stdout);
    assert_ne!(of_log, predict("9000.0", "").stdout);
    assert_eq!(predict("45000.0", "").notes("clamped").stdout, predict("30000.0", "").stdout);
    predict("1.8", "").notes("clamped to the range");
    predict("0.0", "").notes("no GPU stack size");
    let typed = scratch.run("predict --shapes 13 --top 3 --workload long").succeeds();
    predict("1.8", "--workload long").prints(&typed.stdout);
}

#[test]
fn a_log_is_never_written_over_but_a_merged_table_may_be() {
    let scratch = Scratch::new();
    scratch
        .write("run.out", run_text())
        .run("predict --shapes-from run.out -o ./run.out")
        .refuses("name another output");
    assert_eq!(scratch.read("run.out"), run_text());
    scratch.write("t.json", table(&[entry(4, TUNED)]));
    scratch.run("predict --shapes-from t.json --merge t.json -o t.json").succeeds();
}

#[test]
#[ignore = "needs NVRTC"]
fn a_polish_spends_most_on_the_heaviest_shape_and_the_generic_kernel_is_in_each_final() {
    let scratch = Scratch::with_mock_gpu();
    let rows_of_log = "flops 2 x 2 x 2 16 0.0% 0.0% 100.0%\nflops 3 x 3 x 3 54000000 0.0% 0.0% 100.0%\n";
    scratch.write("run.out", format!("{rows_of_log}flops total 54E+06\naverage stack size 0.0 0.0 1200.0\n"));
    let summary =
        scratch.run("tune --shapes-from run.out --budget 32 -o o.csv --table t.json --json").succeeds().json();
    let measured = rows(&scratch.read("o.csv"));
    assert!(measured.iter().all(|row| row["stack_size"] == "1200"));
    let count = |shape, is_final| {
        measured.iter().filter(|row| shape_of(row) == shape && (row["origin"] == "final") == is_final).count()
    };
    // Of 24, a third is divided evenly.
    assert!(count("3x3x3", false) >= 19 && count("2x2x2", false) >= 4);
    let generic_finals =
        measured.iter().filter(|row| row["origin"] == "final" && kernel_of(row).ends_with("2,2,,,256,30,1"));
    assert_eq!(generic_finals.count(), 2);
    let heavy = summary["polish"]["shapes"][1]["gain"].as_f64().unwrap();
    assert!((summary["polish"]["gain_by_flops"].as_f64().unwrap() - heavy).abs() < 1e-4);
}

#[test]
fn a_generic_kernel_that_nothing_beats_becomes_the_entry() {
    let scratch = Scratch::new();
    let header = "m,n,k,algorithm,tile_m,tile_n,threads,grouping,minblocks,status,us_tuning,us_long,us_short\n";
    let row = |(threads, us)| format!("1,40,1,medium,2,2,{threads},30,1,ok,{us},{us},{us}\n");
    scratch.write("r.csv", header.to_owned() + &[(32, 11.0), (64, 9.9), (256, 10.0)].map(row).concat());
    scratch.write("run.out", "flops 1 x 40 x 1 80 100.0% 0.0% 0.0%\nflops total 80\n");
    scratch.run("tune --replay r.csv --shapes-from run.out --budget 3 -o o.csv --table t.json").succeeds();
    assert!(scratch.read("t.json").contains(r#""threads": 256"#), "a gain of 1% is within the noise");
}

#[test]
#[ignore = "needs NVRTC"]
fn validation_weighs_by_flops_against_the_entry_or_else_the_generic_kernel() {
    let scratch = Scratch::with_mock_gpu();
    let rows_of_log = [(2, 300), (3, 100), (4, 1)].map(|(k, flops)| format!("flops 4 x 4 x {k} {flops} 0 0.0\n"));
    let line = |k, threads| entry(k, PREDICTED).replace("512", threads);
    scratch.write("run.out", rows_of_log.concat()).write("old.json", table(&[line(3, "384")]));
    scratch.write("new.json", table(&[line(2, "64"), line(3, "64"), line(4, "64")]));
    let arguments =
        "validate new.json --shapes-from run.out --against old.json --sample 2 --workload tuning --stack-size 100";
    let report = scratch.run(&format!("{arguments} --json")).succeeds().json();
    assert_eq!(each(&report["shapes"], "shape"), ["4x4x2", "4x4x3"]);
    // The mock's time is proportional to 1 + threads / 256: 1.25 here, 2 for the generic kernel, 2.5 for the entry.
    let mean = report["speedups"][1]["by_flops"]["geometric_mean"].as_f64().unwrap();
    assert!((mean - 1.6f64.powf(0.75) * 2f64.powf(0.25)).abs() < 1e-3, "{mean}");
    scratch.run(arguments).succeeds().prints("1.692x weighted by flops");
}

#[test]
fn several_logs_add_up_and_several_lists_are_united() {
    let scratch = Scratch::new();
    let log = |light: u32| format!("flops 4 x 4 x {light} 60 0 0.0\nflops 4 x 4 x 9 40 0 0.0\nflops total 100\n");
    scratch.write("a.out", log(4)).write("b.out", log(5)).write("list", "4x4x6\n").write("more", "4x4x7\n4x4x6\n");
    let shapes = |flags: &str| shapes_of(&scratch.run(&format!("predict {flags}")).succeeds().stdout);
    // Only in the sum is 4x4x9 the heaviest.
    assert_eq!(shapes("--shapes-from a.out b.out --cover 1%"), ["4x4x9"]);
    assert_eq!(shapes("--shapes-from a.out --shapes-from b.out"), ["4x4x4", "4x4x5", "4x4x9"]);
    assert_eq!(shapes("--shapes-from list more"), ["4x4x6", "4x4x7"]);
    scratch.run("predict --shapes-from a.out list").refuses("a.out is a CP2K log, but list is none");
    scratch.run("predict --shapes-from a.out b.out -o b.out").refuses("name another output");
}

#[test]
fn a_commands_own_files_may_follow_those_of_the_shapes() {
    let scratch = Scratch::new();
    scratch.write("a", "4x4x4\n").write("b", "4x4x5\n").write("old.json", table(&[entry(6, TUNED)]));
    scratch.write("new.json", table(&[entry(4, TUNED), entry(5, TUNED)]));
    scratch.run("diff --shapes-from a old.json new.json").succeeds().prints("1 added, 0 changed, 0 lost");
    scratch.run("dbcsr diff old.json --shapes-from a b new.json").succeeds().prints("2 added, 0 changed, 0 lost");
    scratch.run("validate --shapes-from a missing.json").refuses("missing.json");
}
