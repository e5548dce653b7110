//! The reference on DBCSR's CUDA tables, and the benchmarks.

use super::*;
use crate::patch::with_tree;
use crate::winners::planted;

/// A folder with the repository's files, and with those that the pages take as the user's.
fn furnished(scratch: Scratch) -> Scratch {
    let scratch = with_links(with_tree(scratch, planted()), &["training_data", "models", "scripts", "crates"]);
    for device in ["K20X", "K40", "K80", "P100", "V100", "A100", "H100"] {
        scratch.write(&format!("parameters_{device}.json"), planted());
    }
    std::fs::create_dir(scratch.path("tuning_runs")).unwrap();
    let copies = [
        ("tests/fixtures/cp2k/run.out", "cp2k.out"),
        ("tests/fixtures/stacks.csv", "stacks.csv"),
        ("tests/fixtures/autotuner.log", "tuning_runs/exe0.log"),
        ("tests/fixtures/validation_v1.json", "validation.json"),
    ];
    for (from, to) in copies {
        std::fs::copy(repository(from), scratch.path(to)).unwrap();
    }
    scratch.write("autotuned.json", planted()).write("mygpu.csv", first_rows(200));
    scratch
}

#[test]
fn the_pages_on_tables_and_their_evidence_can_be_followed() {
    let scratch = furnished(Scratch::new());
    for page in ["tables", "evidence", "gpus", "logs"] {
        follow(&format!("docs/reference/dbcsr/{page}.md"), &scratch);
    }
    scratch.run("check parameters_B200.json").succeeds().prints("27 entries");
    assert!(scratch.read("evaluation.json").contains("random forest"));
}

#[test]
#[ignore = "needs NVRTC"]
fn the_pages_on_measuring_and_kernels_can_be_followed() {
    let scratch = furnished(Scratch::with_nvrtc());
    follow("docs/reference/dbcsr/measuring.md", &scratch).prints("10 of 10 entries compile");
    follow("docs/reference/dbcsr/kernels.md", &scratch).prints("a kernel list");
}

#[test]
#[ignore = "needs Python with pandas"]
fn the_benchmarks_can_be_prepared() {
    let scratch = furnished(Scratch::new());
    let import = scratch.program("python").args(["-c", "import pandas"]).output();
    let has_pandas = import.is_ok_and(|done| done.status.success());
    assert!(
        has_pandas,
        "this test needs a `python` with pandas on the PATH, such as the one that .ci/run puts in .venv"
    );
    follow("docs/benchmarks.md", &scratch);
    scratch.run("check alone.json").succeeds().prints("19 entries");
}
