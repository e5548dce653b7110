use crate::support::*;

#[test]
#[ignore = "needs NVRTC"]
fn a_node_with_every_part_is_ready() {
    let scratch = Scratch::with_mock_gpu();
    let scratch = scratch.with("MOCK_GPUS", "2");
    let cuda = &scratch.run("doctor --require cuda --json").succeeds().json()["cuda"];
    assert_eq!(cuda["ready"], true);
    for (part, detail) in [("driver", "0.mock"), ("gpu", "2 x H100"), ("nvrtc", "nvrtc 1"), ("trial", "right result")] {
        assert!(cuda[part]["detail"].as_str().unwrap().contains(detail), "{cuda}");
    }
    scratch.with("MOCK_BUSY", "1").run("doctor").succeeds().notes("GPU 0 is busy");
}

#[test]
fn each_missing_part_comes_with_advice_and_fails_only_where_it_is_required() {
    let scratch = Scratch::new().with("KERNELSEER_CLBLAST", "./absent.so").with("OCL_ICD_VENDORS", "./");
    let report = scratch.run("doctor --nvrtc .").succeeds().prints("pip install nvidia-cuda-nvrtc");
    report.prints("pocl-opencl-icd").prints("apt install libclblast-dev").prints("need none of these");
    for platform in ["cuda", "OpenCL"] {
        let report = scratch.run(&format!("doctor --nvrtc . --require {platform} --json")).exits(1).json();
        assert_eq!(report[platform.to_lowercase()]["ready"], false);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_hidden_gpu_is_named_as_such() {
    let scratch = Scratch::with_mock_gpu();
    scratch.with("MOCK_GPUS", "0").run("doctor --require cuda").exits(1).prints("CUDA_VISIBLE_DEVICES");
}
