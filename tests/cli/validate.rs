use crate::support::*;

fn misbehaving_kernels_are_each_caught(scratch: &Scratch) {
    let report =
        scratch.run(&format!("validate @tests/fixtures/faulty.json --timeout 3s --json {FAULTY}")).exits(1).json();
    let shapes = report["shapes"].as_array().unwrap();
    let statuses: Vec<_> = shapes.iter().map(|shape| shape["entry"]["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["ok", "wrong_result", "wrong_result", "fault", "hang", "compile_error", "ok"]);
    assert!(shapes.iter().all(|shape| shape["rivals"][0]["status"] == "ok"), "a failure cost more than its entry");
    assert!(
        shapes[1]["entry"]["detail"].as_str().unwrap().contains("elements wrong, the first at (1, 1) of C block 0")
    );
    assert_eq!(shapes[2]["entry"]["detail"], "1 wrong, the first in the guard zone before C");
    assert_eq!(report["kernel_set"]["name"], "custom");
}

#[test]
#[ignore = "needs NVRTC"]
fn misbehaving_kernels_are_each_caught_on_the_mock() {
    misbehaving_kernels_are_each_caught(&Scratch::with_mock_gpu());
}

#[test]
#[ignore = "needs NVRTC"]
fn entries_are_compared_with_the_fallback_and_with_the_shapes_of_another_table() {
    let scratch = Scratch::with_mock_gpu();
    let line = |k, threads| entry(k, PREDICTED).replace("512", threads);
    scratch.write("new.json", table(&[line(2, "64"), line(3, "64"), line(50, "64")]));
    scratch.write("old.json", table(&[line(3, "384"), line(4, "384"), line(50, "384")]));
    let arguments = "validate new.json --against old.json --model @models/h100.model --stack-size 300 --ptx";
    let report = scratch.run(&format!("{arguments} --json")).succeeds().json();
    assert_eq!([&report["sampled"], &report["correct"], &report["cpu_fallback"]], [2, 2, 1]);
    // The mock's time is proportional to 1 + threads / 256: 1.25 here, 2 for the fallback, 2.5 for the other table.
    for (speedup, (shapes, expected)) in report["speedups"].as_array().unwrap().iter().zip([(1, 1.6), (2, 2.0)]) {
        assert!(speedup["shapes"] == shapes && (speedup["geometric_mean"].as_f64().unwrap() - expected).abs() < 1e-3);
    }
    let done = scratch.run(arguments).succeeds().prints("kernel set builtin").prints(" ptx");
    done.prints("estimated").prints("DBCSR would run 1 of these shapes on the CPU");
}

#[test]
#[ignore = "needs NVRTC"]
fn unseen_leaves_out_the_models_shapes_and_the_seed_fixes_the_sample() {
    let scratch = Scratch::with_mock_gpu();
    scratch.run("predict --shapes 11x30x10,2x2x2 -o t.json").succeeds();
    let sampled = |flags: &str| {
        let report = scratch.run(&format!("validate t.json --stack-size 50 --json {flags}")).succeeds().json();
        report["shapes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|shape| shape["shape"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(sampled("--model @tests/fixtures/v1.model --unseen"), ["2x2x2"]);
    scratch.run("predict --shapes 1..4 -o t.json").succeeds();
    let first = sampled("--sample 2");
    assert!(first == sampled("--sample 2") && first != sampled("--sample 2 --seed 1"));
}

#[test]
#[ignore = "needs NVRTC"]
fn predicted_entries_of_all_sizes_compile() {
    let scratch = Scratch::with_nvrtc();
    scratch.run("predict --shapes 1,6,23,80 -o t.json").succeeds();
    scratch.run("validate t.json --compile-only --sample 24").succeeds().prints("24 of 24 entries compile");
    let done = scratch.run(&format!("validate @tests/fixtures/faulty.json --compile-only {FAULTY}")).exits(1);
    done.prints("4x5x6: ").prints("refused on purpose").prints("6 of 7");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_plain_kernel_takes_its_parameters_from_macros_and_a_header() {
    let scratch = Scratch::with_nvrtc();
    std::fs::create_dir(scratch.path("my headers")).unwrap();
    scratch.write("my headers/limit.h", "#define LIMIT 5").write("t.json", table(&[entry(4, TUNED), entry(5, TUNED)]));
    scratch.write(
        "k.cu",
        "#include <limit.h>\nextern \"C\" __global__ void run_medium() { static_assert(K < LIMIT, \"\"); }",
    );
    let mut command =
        scratch.command("validate t.json --compile-only --source k.cu --entry run_{algorithm} --define K={k}");
    Done::from(command.args(["--include", "my headers"]).output().unwrap())
        .exits(1)
        .prints("4x4x5: k.cu(2)")
        .prints("1 of 2");
    scratch.run("validate t.json --compile-only --source k.cu").refuses("the kernels do not compile");
    scratch.run("validate t.json --compile-only --source k.cu --entry f<{size}>").refuses("unknown placeholder {size}");
}

#[test]
fn what_is_missing_is_named() {
    let scratch = Scratch::new().with("CUDA_VISIBLE_DEVICES", "");
    scratch.run("validate @tests/fixtures/faulty.json").refuses("no NVIDIA GPU can be used");
    scratch.run("tune --budget 1m -o o.csv").refuses("no NVIDIA GPU can be used");
    assert!(!scratch.path("o.csv").exists());
    scratch
        .run("validate @tests/fixtures/faulty.json --compile-only --nvrtc .")
        .refuses("pip install nvidia-cuda-nvrtc");
}

mod real_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn misbehaving_kernels_are_caught_and_the_built_in_ones_are_right() {
        let scratch = Scratch::new();
        misbehaving_kernels_are_each_caught(&scratch);
        scratch.run("predict --shapes 1,5,23,80 -o t.json").succeeds();
        scratch.run("validate t.json").succeeds().prints("64 of 64 entries ran and are right");
    }
}
