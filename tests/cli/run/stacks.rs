//! Where each kind of stack goes, and what is said of it.

use serde_json::json;

use super::*;

#[test]
#[ignore = "needs NVRTC"]
fn uniform_and_mixed_stacks_are_taken_and_the_others_passed_on() {
    let done = caller().run("run --json -- ./caller 23 56 5,0,80,23 3,81 81 7f").succeeds();
    let summary = summary(&done);
    done.prints("sent 24, own 12,").prints(SORT_OFF);
    // Four threads send each job. A side of the mixed matrices is 4 * 108 long, and one of the others has 16 blocks.
    let flops = |side: u64| 4 * 2 * side.pow(3);
    assert_eq!(summary["mixed"], json!({"stacks": 4, "flops": flops(4 * 108)}));
    assert_eq!(summary["taken"], json!({"stacks": 12, "flops": flops(16 * 23) + flops(16 * 56) + flops(4 * 108)}));
    assert_eq!(summary["grouped_stacks"], 12);
    let passed_on = |place: usize| ["reason", "stacks", "flops"].map(|key| summary["passed_on"][place][key].clone());
    assert_eq!(passed_on(0), [json!("other_type"), json!(4), json!(flops(16 * 7))]);
    assert_eq!(passed_on(1), [json!("large_blocks"), json!(8), json!(flops(8 * 84) + flops(16 * 81))]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_shape_starts_on_the_general_kernel_and_moves_to_its_own_on_each_gpu() {
    let done = caller().with("MOCK_GPUS", "2").run("run -- ./caller until-specialised 13").succeeds();
    let done = done.prints("own 0,").prints(SORT_OFF).notes("kernelseer, rank 0: took ");
    assert!(!done.stderr.contains("warning"), "{}", done.stderr);
    done.notes("on kernels that were predicted for their shapes")
        .notes("on the general kernel, until those were ready");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_stack_beyond_the_usual_size_gets_more_room() {
    // 33 blocks a side make 35,937 entries, and 45 make 91,125.
    for blocks in ["33", "45"] {
        let done = caller().with("CALLER_BLOCKS", blocks).run("run --json -- ./caller 8 7,9").succeeds();
        assert_eq!(summary(&done)["grouped_stacks"], 8);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_users_own_setting_of_the_sort_stays_and_a_stack_is_grouped_only_where_that_pays() {
    for (setting, job, grouped) in [("1", "23", 0), ("0", "23", 4), ("0", "2", 0)] {
        let done = caller().with("DBCSR_ACCDRV_STACK_SORT", setting).run(&format!("run --json ./caller {job}"));
        assert_eq!(summary(&done)["grouped_stacks"], grouped);
        done.succeeds().prints(&format!("sort {setting}"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_card_without_fast_tensor_cores_only_groups() {
    let scratch = caller().with("MOCK_CONSUMER_CARD", "1");
    let done = all_passed_on(&scratch, "./caller 23", "no_gain").prints("own 4, of those grouped 4");
    assert_eq!(done.stderr.matches("stacks are left to DBCSR, since no gain is expected").count(), 1);
    all_passed_on(&scratch, "./caller 5,13", "no_gain");
    scratch.run("doctor ./caller").exits(1).prints("are slow");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wrong_kernel_gets_no_stack() {
    for (kernel, name) in [("multiply_any", "the general kernel: 1 of"), ("group_by_c", "the grouping kernel: entries")]
    {
        all_passed_on(&caller().with("MOCK_WRONG", kernel), "./caller 23 5,13", "failed_check").notes(name);
    }
    let done = caller().with("MOCK_WRONG", "smm_").run("run --json ./caller until-specialised 23").succeeds();
    let summary = summary(&done);
    assert_eq!(summary["specialised"]["stacks"], 0);
    let passed_on = &summary["passed_on"][0]["stacks"];
    done.notes("failed its check (the kernel of 23x23x23: 1 of")
        .prints(&format!("own {passed_on}, of those grouped {passed_on}"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launch_that_the_driver_refuses_loses_no_product() {
    let scratch = caller().with("MOCK_REFUSED", "multiply_any");
    all_passed_on(&scratch, "./caller 23,40", "driver_error").notes("cuLaunchKernel gave the error 701");
    let done = caller().with("MOCK_REFUSED", "group_by_c").run("run --json ./caller 23 23,40").succeeds();
    assert_eq!(summary(&done)["taken"]["stacks"], 8);
}

#[test]
#[ignore = "needs NVRTC"]
fn without_nvrtc_the_host_goes_on_sorting() {
    let scratch = caller();
    std::fs::create_dir(scratch.path("empty")).unwrap();
    all_passed_on(&scratch, "--nvrtc empty ./caller 23", "no_compiler").prints(SORT_ON).notes("was not found");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compiler_that_fails_costs_one_line() {
    // Without the library beside it that has its headers, NVRTC loads and compiles nothing.
    let scratch = caller();
    std::fs::copy(cuda_12().join("lib/libnvrtc.so.12"), scratch.path("libnvrtc.so.12")).unwrap();
    let done = all_passed_on(&scratch, "--nvrtc libnvrtc.so.12 ./caller 23", "failed_compile");
    assert_eq!(done.notes("since a kernel did not compile (the common kernels: ").stderr.lines().count(), 2);
}

#[test]
#[ignore = "needs NVRTC"]
fn each_rank_writes_its_summary_and_only_the_first_prints_and_records() {
    let scratch = caller().with("SLURM_PROCID", "0");
    let line = "kernelseer run --summary out --record out -- ./caller 23 5,13";
    let other = scratch.shell(&format!("PMI_RANK=3 {line}")).succeeds();
    assert_eq!(other.stderr, "");
    assert!(!scratch.path("out/stacks.csv.gz").exists());
    scratch.shell(line).succeeds().notes("stacks.csv.gz has 2 of the stacks");

    let mut written: Value = serde_json::from_str(&scratch.read("out/rank-3.json")).unwrap();
    let mut stored: Value =
        serde_json::from_slice(&std::fs::read(repository("tests/fixtures/run_v1.json")).unwrap()).unwrap();
    for varying in ["host_seconds", "compiled_kernels", "specialised", "general"] {
        assert!(!written[varying].take().is_null() && !stored[varying].take().is_null());
    }
    assert_eq!(written, stored);

    // The workload has the size and the runs of the recorded stacks.
    let tune = "tune --stacks out/stacks.csv.gz --shapes 23x23x23 --budget 4 -o rows.csv";
    scratch.run(tune).succeeds();
    assert!(scratch.read("rows.csv").contains(",4096,16,16,"), "{}", scratch.read("rows.csv"));
    scratch.shell(line).succeeds().notes("rank-0.json.~1~");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_users_model_chooses_the_kernels() {
    // This model knows no tensor-core kernel, and those are made wrong.
    let scratch = caller().with("MOCK_WRONG", "smm_mma");
    let done = scratch.run("run --json --model @models/h200.model ./caller until-specialised 23").succeeds();
    assert_eq!(summary(&done)["passed_on"], json!([]));
    assert_eq!(summary(&done)["transfer_from"], "H200");
    let done = scratch.run("run --json ./caller until-specialised 23").succeeds();
    assert_eq!(summary(&done)["passed_on"][0]["reason"], "failed_check");
}

mod real_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU with fast FP64 tensor cores"]
    fn every_element_is_right() {
        let scratch = with_caller(Scratch::with_nvrtc(), "");
        let done = scratch.run("run --json ./caller until-specialised 1 23 80 5,0,80,13,33").succeeds();
        let summary = summary(&done);
        assert_eq!(summary["taken"], summary["offered"]);
        assert!(summary["specialised"]["stacks"].as_u64() > Some(0));
    }
}
