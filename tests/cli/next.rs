//! A command ends with the next step, which runs as it is printed.

use crate::support::*;

/// The command of the step with which this one has ended.
#[track_caller]
fn next_of(done: &Done) -> String {
    let (_, step) = done.stderr.rsplit_once("Next, ").unwrap_or_else(|| panic!("{done:?}"));
    assert!(!done.stdout.contains("Next, "));
    step.split_once(":\n  ").unwrap_or_else(|| panic!("it is no command: {step}")).1.trim_end().into()
}

#[test]
fn from_a_table_the_steps_lead_to_its_validation_and_spare_the_users_files() {
    let scratch = Scratch::new();
    let tuned = crate::winners::planted();
    scratch.write("parameters_A100.json", &tuned);
    let predict = next_of(&scratch.shell("kernelseer train parameters_A100.json --output='-my $(model)'").succeeds());
    assert_eq!(
        predict,
        "kernelseer predict --model='-my $(model)' --merge parameters_A100.json --output new_parameters_A100.json"
    );
    let validate = next_of(&scratch.shell(&format!("{predict} --shapes 5 --workload small")).succeeds());
    assert_eq!(
        validate,
        "kernelseer validate new_parameters_A100.json --workload small --shapes 5 --model='-my $(model)'"
    );
    assert_eq!(scratch.read("parameters_A100.json"), tuned);

    let report = next_of(&scratch.run("diff parameters_A100.json new_parameters_A100.json").succeeds());
    scratch.shell(&report).succeeds().notes("Next, run `kernelseer validate --json");
}

#[test]
fn the_steps_of_all_libraries_run_or_parse() {
    let scratch = Scratch::new();
    scratch.write("rows.csv", first_rows(200));
    let tuner = "@tests/fixtures/tuner";
    let clblast = "@tests/fixtures/clblast";
    let round = format!("--clinfo {clblast}/elsewhere/clinfo_pocl.txt --size 256x128x192 --layout row --transpose TN");
    std::fs::copy(repository("tests/fixtures/clblast/elsewhere/times.txt"), scratch.path("times.txt")).unwrap();
    // Each command, and whether its step runs here. The others need a device, or take long.
    let commands = [
        ("devices V100".into(), false),
        ("predict --shapes 5,13 --suggest 2".into(), false),
        ("predict --tensor-cores --shapes-from @tests/fixtures/cp2k/run.out --cover 50% -o list.json".into(), false),
        ("check list.json".into(), false),
        ("tune --replay rows.csv --budget 9 -o polish.csv --table polished.json".into(), false),
        ("import @tests/fixtures/autotuner.log --device P100 -o imported.csv".into(), false),
        ("diff @tests/fixtures/cp2k/mixed.out.gz @tests/fixtures/cp2k/unmixed.out.gz".into(), true),
        ("predict --merge @tests/fixtures/opencl/tune_multiply_mixed.csv --shapes 5 -o filled.csv".into(), true),
        (format!("train {tuner}/cache_v1.json -o tuner.model"), true),
        (format!("check {tuner}/scale.json"), false),
        (format!("predict --model tuner.model --problem {tuner}/misdeeds.json"), false),
        (format!("train {clblast}/tables -o clblast.model"), false),
        (format!("clblast merge {clblast}/tuner -o merged"), true),
        (format!("clblast propose {round} -o round"), true),
        (format!("clblast import times.txt {round} -o phone"), true),
    ];
    for (command, runs_here) in commands {
        let step = next_of(&scratch.run(&command).succeeds());
        scratch.shell(&if runs_here { step } else { format!("{step} --help") }).succeeds();
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_table_in_dbcsrs_source_leads_to_its_kernels_and_back() {
    const LIBRARY: &str = "dbcsr/src/acc/libsmm_acc";
    let scratch = crate::patch::with_tree(Scratch::with_mock_gpu(), table(&[entry(4, TUNED)]));
    std::os::unix::fs::symlink(repository("crates/dbcsr/kernels"), scratch.path(LIBRARY).join("kernels")).unwrap();
    let old = format!("{LIBRARY}/parameters/parameters_H100.json");
    let validate =
        next_of(&scratch.run(&format!("predict --shapes 5 --stack-size 100 --merge {old} -o new.json")).succeeds());
    assert!(validate.contains(&format!("--source {LIBRARY}/kernels -D __CUDA=1")), "{validate}");
    let report = next_of(&scratch.shell(&format!("{validate} --json > validation.json")).succeeds());
    assert!(report.contains(&format!("--against {old}")), "{report}");
    scratch.shell(&report).succeeds().prints("it ran on other kernels than DBCSR's");
}

#[test]
fn no_step_measures_an_amd_card_or_gives_up_dbcsrs_entries() {
    let scratch = Scratch::new();
    for command in ["predict --shapes 5 -o parameters_Mi250.json", "check parameters_Mi250.json"] {
        scratch.run(command).succeeds().notes("Next, build DBCSR with it and run DBCSR's own tests");
    }
    scratch.write("new.json", scratch.read("parameters_Mi250.json"));
    scratch.run("report new.json --against parameters_Mi250.json").succeeds().prints("## new.json on the Mi250");

    let tune = "tune --replay rows.csv --budget 9 -o polish.csv --table t.json";
    scratch.write("rows.csv", first_rows(20)).run(tune).succeeds().prints("has none of DBCSR's own entries");
    assert!(!scratch.run(&format!("{tune} --merge t.json")).succeeds().stdout.contains("has none"));
}

#[test]
fn json_and_a_result_on_standard_output_have_no_step() {
    let scratch = Scratch::new();
    for command in ["predict --shapes 5 -o t.json --json", "predict --shapes 5", "score t.json"] {
        assert!(!scratch.run(command).succeeds().stderr.contains("Next"), "{command}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_json_of_a_validation_leads_to_its_report() {
    let scratch = Scratch::with_mock_gpu();
    scratch.run("predict --shapes 4 -o t.json").succeeds();
    for (flags, said) in
        [("--compile-only", "Compiled only, and not run: 1 of 1"), ("--stack-size 100", "1 of 1 sampled entries ran")]
    {
        let done = scratch.run(&format!("validate t.json {flags} --json")).succeeds();
        scratch.write("validation.json", &done.stdout).shell(&format!("{} --markdown r.md", next_of(&done))).succeeds();
        assert!(scratch.read("r.md").contains(said), "{flags}");
    }
    scratch.run("validate t.json --stack-size 100").succeeds().notes("Next, check it on DBCSR's own kernels");
}
