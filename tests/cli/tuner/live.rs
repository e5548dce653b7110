//! Tuning and validating on the mock driver.

use super::*;

const SCALE: &str = "@tests/fixtures/tuner/scale.json";

/// With the fixture's kernel, and as `t1.json` its problem after `change`.
pub fn with_problem(change: impl FnOnce(&mut Value)) -> Scratch {
    let scratch = Scratch::with_mock_gpu();
    let fixture = |name: &str| std::fs::read(repository(&format!("tests/fixtures/tuner/{name}"))).unwrap();
    let mut problem = serde_json::from_slice(&fixture("misdeeds.json")).unwrap();
    change(&mut problem);
    scratch.write("scale.cu", fixture("scale.cu")).write("t1.json", problem.to_string());
    scratch
}

pub fn misdeeds(problem: &mut Value, values: &str, default: u32) {
    problem["ConfigurationSpace"]["TuningParameters"][3] =
        json!({"Name": "misdeed", "Values": values, "Default": default});
}

#[test]
#[ignore = "needs NVRTC"]
fn a_run_measures_the_default_resumes_and_teaches_another_size() {
    let scratch = Scratch::with_mock_gpu();
    let first = scratch.run(&format!("tune --problem {SCALE} --budget 1 -o a.json --json")).succeeds().json();
    assert_eq!((&first["best_configuration"], &first["replay"]), (&first["default_configuration"], &json!(false)));
    let all = scratch
        .run(&format!("tune --problem {SCALE} --budget all -o a.json --table a.h --json"))
        .succeeds()
        .notes("resuming after 1")
        .json();
    // Six block sizes are within the thread limit, each with four tiles and one that is unrolled.
    assert_eq!(all["measurements"], 30);
    assert_eq!(all["failures"], json!({}));
    assert_eq!(all["best_time"], 0.01);
    assert!(scratch.read("a.h").contains("#ifdef TARGET_Mock_H100\n#define block_size_x 128\n#define tile 4\n"));

    scratch.run("train a.json -o m").succeeds();
    let taught = scratch
        .run(&format!("tune --problem {SCALE} --size 500 --model m --budget 2 -o b.json --json"))
        .succeeds()
        .json();
    assert_eq!((&taught["best_time"], &taught["default_time"]), (&json!(0.0005), &json!(0.001)));
    scratch.run(&format!("tune --problem {SCALE} --budget 3 -o b.json")).refuses("the problem size 500, not 10000");
    scratch
        .run(&format!("tune --problem {SCALE} --budget 1ms -o c.json"))
        .succeeds()
        .prints("Default: time 0.02000 ms");
}

#[test]
#[ignore = "needs NVRTC"]
fn each_misdeed_is_recorded_and_costs_only_itself() {
    let scratch = with_problem(|problem| misdeeds(problem, "range(7)", 0));
    scratch.run("tune --problem t1.json --budget all --timeout 3s -o a.json").succeeds().prints("7 in all");
    let cache = parsed(&scratch, "a.json");
    let causes = [
        ("compile", "does not compile"),
        ("correctness", "out[7]"),
        ("correctness", "wrote behind out"),
        ("runtime", "illegal"),
        ("timeout", "--timeout"),
        ("runtime", "RESOURCES"),
    ];
    for (misdeed, (kind, detail)) in (1..).zip(causes) {
        let entry = &cache["cache"][format!("32,1,0,{misdeed}")];
        assert!(entry["invalidity"] == kind && entry["detail"].as_str().unwrap().contains(detail), "{entry}");
    }
    assert_eq!(cache["cache"]["32,1,0,0"]["times"].as_array().unwrap().len(), 7);
    scratch.run("tune --problem t1.json --budget 1 -o a.json --table scale.cu").refuses("name another output");
    scratch.write("scale.cu", scratch.read("scale.cu") + "// changed");
    scratch.run("tune --problem t1.json --budget all -o a.json").refuses("source or options have changed");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_reference_outranks_the_default_and_has_its_own_tolerance() {
    for (method, threshold, failures) in
        [("SideBySideComparison", 1e-3, 1), ("SideBySideComparison", 0.02, 0), ("AbsoluteDifference", 1e-3, 1)]
    {
        let scratch = with_problem(|problem| {
            misdeeds(problem, "[0, 2]", 2);
            let kernel = &mut problem["KernelSpecification"];
            kernel["Arguments"][1]["FillType"] = json!("Constant");
            kernel["Arguments"][1]["FillValue"] = json!(3);
            kernel["ReferenceArguments"] = json!([{"TargetName": "out", "FillType": "BinaryRaw", "DataSource": "out.bin",
                "ValidationMethod": method, "ValidationThreshold": threshold}]);
        });
        scratch
            .write("out.bin", [0; 4])
            .run("tune --problem t1.json --budget 2 -o a.json")
            .refuses("out.bin: it has 4 bytes");
        scratch.write("out.bin", 6.5f32.to_le_bytes().repeat(10_000));
        let summary = scratch.run("tune --problem t1.json --budget 2 -o a.json --json").succeeds().json();
        assert_eq!(summary["failures"]["correctness"].as_u64().unwrap_or(0), failures);
        assert_eq!(summary["default_time"].is_null(), failures == 1);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_default_that_cannot_give_the_expected_output_ends_the_run() {
    for (default, cause) in
        [(1, "the default configuration does not compile"), (4, "the default configuration, which gives")]
    {
        let scratch = with_problem(|problem| misdeeds(problem, "range(5)", default));
        scratch.run("tune --problem t1.json --budget 3 -o a.json").refuses(cause);
    }
    let scratch = with_problem(|problem| problem["KernelSpecification"]["Arguments"][3]["Type"] = json!("double"));
    scratch.run("tune --problem t1.json --budget 3 -o a.json").refuses("takes parameters of [8, 8, 4, 4] bytes");
}

#[test]
#[ignore = "needs NVRTC"]
fn validate_times_an_entry_beside_the_default_and_says_no_to_a_wrong_one() {
    let scratch = with_problem(|_| {});
    let wisdom = |config: &str| {
        let names = r#"["block_size_x", "tile", "loop_unroll_factor_tile", "misdeed"]"#;
        format!(
            "{{\"version\": \"1.0\", \"objective\": \"time\", \"tunable_parameters\": {names}, \"key\": \"scale\"}}\n\
            {{\"config\": [{config}], \"problem_size\": [10000], \"time\": 1, \"environment\": {{\"device_name\": \"Mock H100\"}}}}"
        )
    };
    scratch
        .write("good.wisdom", wisdom("128, 4, 0, 0"))
        .write("fair.wisdom", wisdom("64, 4, 0, 0"))
        .write("bad.wisdom", wisdom("32, 1, 0, 2"));
    let summary =
        scratch.run(&format!("validate good.wisdom --problem {SCALE} --against fair.wisdom --json")).succeeds().json();
    let gains = [1, 2].map(|index| summary["sizes"][0]["configurations"][index]["entry_gain"].as_f64().unwrap());
    assert!((gains[0] - 2.0).abs() < 1e-3 && (gains[1] - 1.25).abs() < 1e-3, "{summary}");
    scratch
        .run("validate bad.wisdom --problem t1.json --size 99")
        .exits(1)
        .notes("stands in")
        .prints("the first at out[7]");
    scratch.run("validate good.wisdom --problem t1.json").exits(1).prints("128 is not a value of block_size_x");
}

mod real_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn each_misdeed_is_caught() {
        let done = Scratch::new()
            .run("tune --problem @tests/fixtures/tuner/misdeeds.json --budget all --timeout 3s -o a.json --json");
        assert_eq!(
            done.succeeds().json()["failures"],
            json!({"compile": 1, "runtime": 1, "correctness": 2, "timeout": 1})
        );
    }
}
