//! What `coverage` opens with. The whole logs are of CPU runs, so those of GPU runs are made from them.

use super::*;

const SORTING: &str = " DBCSR| ACC: Min. flop for sorting   4000 (U)\n";
const ON_CPU: &str = "0.0%    100.0%      0.0%     ";

/// The run of eight waters with a GPU, on which its shapes ran as these columns say.
fn on_gpu(columns: &str) -> String {
    let settings = " DBCSR| ACC: Number of devices/node   2\n DBCSR| ACC: Min. flop for processing   0 (U)\n";
    whole("water").replace(" DBCSR| Split", &format!("{settings}{SORTING} DBCSR| Split")).replace(ON_CPU, columns)
}

fn verdict(text: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("run.out", text).write("t.json", table(&[entry_for([13, 32, 13], TUNED)]));
    scratch.run(&format!("coverage run.out --json {flags}")).succeeds().json()["verdict"].take()
}

fn actions(verdict: &Value) -> Vec<&str> {
    each(&verdict["next"], "action")
}

#[test]
fn a_cpu_run_with_mixed_stacks_is_told_the_setting_and_its_bounds() {
    let done = Scratch::new().run("coverage @tests/fixtures/cp2k/mixed.out.gz").succeeds();
    assert!(done.stdout.starts_with("Verdict: This is a CPU run"), "{done:?}");
    // 17.210 and 15.004 of 22.094 s; 24,788,922 of 35,174,127 products.
    done.prints("took 17.2 s of the run's 22.1 s (77.9%)")
        .prints("70.5% in mixed stacks, with at most 97.2% of the flops")
        .prints("Doing without mixed stacks saves at most 67.9% of the wall time")
        .prints("N_SIZE_MNK_STACKS 5\n")
        .prints("126 stacks instead of 28");
    assert_eq!(actions(&verdict(&whole("unmixed"), "")), ["predict_table"]);

    let setting = "size stacks                                             ";
    let at_limit = whole("mixed").replace(&format!("{setting}3"), &format!("{setting}5"));
    assert_eq!(actions(&verdict(&at_limit, "")), ["run", "fewer_block_sizes", "predict_table"]);
    let densified = whole("water").replace("F (E)", "T (D)");
    assert_eq!(actions(&verdict(&densified, "")), ["no_densification", "predict_table"]);
}

#[test]
fn shapes_that_fell_to_the_cpu_lead_to_a_command_that_gives_them_entries() {
    let scratch = Scratch::new();
    scratch.write("run.out", on_gpu(ON_CPU)).write("t.json", table(&[entry(4, TUNED)]));
    let report = scratch.run("coverage run.out --table t.json --json").succeeds().json();
    let found = &report["verdict"];
    assert!(found["worth_a_rebuild"] == "yes" && found["streams"] == 2 && found["cpu_shapes"]["shapes"] == 13);
    // The slower rank's own time in multiply_cannon_multrec.
    assert_eq!(found["saving_at_most"]["cpu_products"], 1.825 / 13.316);

    assert_eq!(actions(found), ["run", "predict_table"]);
    assert!(found["headline"].as_str().unwrap().ends_with("Try `kernelseer run`, which needs no rebuild."));
    scratch.shell(found["next"][1]["command"].as_str().unwrap()).succeeds();
    let report = scratch.run("coverage run.out --table new_parameters_H100.json --json").succeeds().json();
    assert_eq!(report["by_status"]["predicted"]["shapes"], 13);
    assert_eq!(actions(&report["verdict"]), ["run", "install_table"]);
}

#[test]
fn faster_kernels_are_worth_a_rebuild_only_if_they_could_show_in_the_wall_time() {
    let generic = on_gpu("0.0% 0.0% 100.0% (*)");
    // 0.4 GFLOP take a GPU no time beside 13 s.
    let light = verdict(&generic, "");
    assert!(light["worth_a_rebuild"] == "no" && actions(&light).is_empty(), "{light}");
    let heavy = verdict(&generic.replace(" 8051200 ", " 805120000000000 "), "");
    assert_eq!(heavy["worth_a_rebuild"], "if_gpu_bound");
    let bound = |key: &str| heavy["saving_at_most"][key].as_f64().unwrap();
    assert!(bound("kernels") < bound("multiplication") && bound("multiplication") == 5.375 / 13.316);

    let with_entries = on_gpu("0.0% 0.0% 100.0%");
    assert_eq!(actions(&verdict(&with_entries, "")), ["name_table"]);
    assert!(actions(&verdict(&with_entries, "--table t.json")).is_empty());
}

#[test]
fn a_multiplication_that_the_report_leaves_out_is_bounded_and_not_worth_anything() {
    let is_kept = |line: &&str| !line.contains("multiply_");
    let text: Vec<String> = on_gpu(ON_CPU).lines().filter(is_kept).map(String::from).collect();
    let done = Scratch::new().write("run.out", text.join("\n")).run("coverage run.out").succeeds();
    assert!(!done.stdout.contains("Next"), "{done:?}");
    done.prints("not worth a rebuild: DBCSR's multiplication is at most 2.").prints("That is a bound");
}

#[test]
fn a_long_sort_is_worth_a_try_without_unless_it_is_off() {
    let text = on_gpu("0.0% 0.0% 100.0%").replace("multiply_cannon_loop        ", "dbcsr_mm_accdrv_process_sort");
    let found = verdict(&text, "--table t.json");
    assert_eq!(found["next"][0]["command"], "kernelseer run -- cp2k.psmp -i INPUT");
    assert_eq!(found["next"][1]["command"], "export DBCSR_ACCDRV_STACK_SORT=0");
    assert_eq!(found["saving_at_most"]["sorting"], 2.819 / 13.316);
    assert!(actions(&verdict(&text.replace(SORTING, ""), "--table t.json")).is_empty());
}

#[test]
fn without_a_timing_report_run_comes_before_a_rebuild_and_says_what_it_leaves() {
    let generic = "flops 30 x 30 x 18 32400000000 0.0% 0.0% 100.0% (*)\n";
    let found = verdict(generic, "");
    assert_eq!(actions(&found), ["whole_log", "run", "predict_table"]);
    assert!(!found["next"][1]["text"].as_str().unwrap().contains("above 80"), "{found}");

    let found = verdict(&format!("{generic}flops 30 x 30 x 81 145800 0.0% 0.0% 100.0%\n"), "");
    assert!(found["next"][1]["text"].as_str().unwrap().contains("blocks above 80"), "{found}");
}

#[test]
fn what_a_log_lacks_is_said_and_no_wall_time_is_made_up() {
    let scratch = Scratch::new();
    let done = scratch.run(&format!("coverage {RUN}")).succeeds().prints("The log has no timing report");
    assert!(!done.stdout.contains("of the wall time"), "{done:?}");
    let excerpt = verdict("flops 5 x 5 x 5 250 0.0% 100.0% 0.0%\nflops total 250\n", "");
    assert!(excerpt["backend"] == "unknown" && excerpt["worth_a_rebuild"] == "unknown");
    assert!(excerpt["timing"].is_null() && excerpt["saving_at_most"].is_null());

    scratch.write("gpu.out", on_gpu(ON_CPU)).write("cpu.out", whole("water"));
    scratch.run(&format!("coverage gpu.out {RUN}")).succeeds().prints("Only 1 of the 2 runs have a timing report");
    scratch.run("coverage gpu.out cpu.out").succeeds().prints("GPU runs and CPU runs together");
}

#[test]
fn an_input_is_answered_with_how_to_get_a_log_in_one_step() {
    let scratch = Scratch::new();
    let input = std::fs::read_to_string(repository("tests/fixtures/cp2k/water.inp")).unwrap();
    scratch.write("a.inp", &input).write("b", input.to_lowercase().replace('\n', "\r\n")).write("t.json", "[]");
    for name in ["a.inp", "b"] {
        for command in ["coverage", "predict --shapes-from", "diff t.json", &format!("diff {RUN}")] {
            let done = scratch.run(&format!("{command} {name}")).notes("MAX_SCF 1").notes("IGNORE_CONVERGENCE_FAILURE");
            done.refuses(&format!("{name}: this is a CP2K input"));
        }
    }
    // A run that followed the advice.
    let shapes = |name| {
        let report = scratch.write("run.out", whole(name)).run("coverage run.out --json").succeeds().json();
        each(&report["rows"], "shape").into_iter().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(shapes("one_step"), shapes("water"));
}
