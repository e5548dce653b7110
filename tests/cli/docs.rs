//! The pages on DBCSR's CUDA tables. Each other page is followed by its own library's tests.

use crate::support::*;
use crate::winners::planted;

/// A folder with the repository's files, and with those that the pages take as the user's.
fn furnished(scratch: Scratch) -> Scratch {
    for folder in ["training_data", "models", "scripts"] {
        std::os::unix::fs::symlink(repository(folder), scratch.path(folder)).unwrap();
    }
    for device in ["K20X", "K40", "K80", "P100", "V100", "A100", "H100"] {
        scratch.write(&format!("parameters_{device}.json"), planted());
    }
    std::fs::create_dir(scratch.path("tuning_runs")).unwrap();
    let copies = [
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
    for page in ["tables", "evidence", "without-a-gpu", "tensor-cores"] {
        follow(&format!("docs/{page}.md"), &scratch);
    }
    scratch.run("check full.json --device A100").succeeds().prints("74088 entries (96 autotuned");
    assert!(scratch.read("report.html").contains("random forest"));
}

#[test]
#[ignore = "needs NVRTC"]
fn the_page_on_measuring_can_be_followed() {
    let scratch = furnished(Scratch::with_nvrtc());
    follow("docs/measuring.md", &scratch);
    assert_eq!(rows(&scratch.read("replayed.csv")).len(), 330);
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

#[test]
fn every_command_that_needs_a_gpu_is_at_least_well_formed() {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let text: String =
        pages.chain([repository("README.md")]).flat_map(|page| blocks_of(page.to_str().unwrap())).collect();
    let marked = text.lines().filter_map(|line| line.strip_prefix("kernelseer ")?.strip_suffix("# needs a GPU"));
    let commands: Vec<_> = marked.collect();
    assert!(commands.len() > 10);
    for command in commands {
        // With --help last, the flags before it are parsed and nothing is run.
        let script = format!("'{BINARY}' {} --help", command.split(" > ").next().unwrap());
        Done::from(Scratch::new().program("bash").args(["-c", &script]).output().unwrap()).succeeds();
    }
}
