//! The README, the tutorial and the guides. That for Python is among the package's tests.

use kernelseer_dbcsr::validate::Validation;

use super::page::{StandIn, blocks_of, take};
use super::*;
use crate::patch::with_tree;

#[test]
fn the_readme_shows_what_was_printed_on_the_gpu() {
    let steps = steps_of("README.md").into_iter().filter(|step| step.shown.is_some());
    let recorded = Validation::parse(&unpacked("examples/dbcsr/tutorial_validation.json.gz")).unwrap();
    let scratch = with_links(Scratch::new(), &["training_data"]);
    take(steps, &scratch, |_| StandIn::Recorded(recorded.lines().join("\n")));
}

#[test]
fn the_tutorial_can_be_followed() {
    follow("docs/tutorial.md", &with_links(Scratch::new(), &["training_data", "examples", "tests"]));
}

#[test]
#[ignore = "needs NVRTC, and patch"]
fn the_guide_for_cp2k_can_be_followed() {
    let scratch = with_tree(crate::run::caller(), table(&[entry(4, TUNED)]));
    let path = format!("{}:{}", scratch.path("").display(), std::env::var("PATH").unwrap());
    let scratch = scratch.with("PATH", path);
    for (log, name) in [("mixed", "cp2k.out"), ("unmixed", "new.out")] {
        scratch.write(name, unpacked(&format!("tests/fixtures/cp2k/{log}.out.gz")));
    }
    scratch.shell("ln -s caller cp2k.psmp").succeeds();
    let on_the_mock =
        |_: &str| StandIn::Alike(scratch.run("run -- cp2k.psmp until-specialised 13 5,13").succeeds().stderr);
    take(steps_of("docs/guides/cp2k.md"), &scratch, on_the_mock);
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn the_guide_for_clblast_can_be_followed() {
    const PAGE: &str = "docs/guides/clblast.md";
    let scratch = Scratch::with_opencl();
    scratch.write("validation.json", text_of("tests/fixtures/clblast/validation_v1.json"));
    let at_a_small_size = |command: &str| {
        let command = command.replace("4096x64x4096", "96x40x200");
        StandIn::Alike(scratch.shell(&format!("{command} --budget 2 2>&1")).succeeds().stdout)
    };
    take(steps_of(PAGE), &scratch, at_a_small_size);
    let (_, source) = blocks_of(PAGE).into_iter().find(|(language, _)| language == "c").unwrap();
    scratch.write("program.c", source).shell("cc -Werror -c program.c").succeeds();
}

#[test]
fn the_guide_for_a_cluster_can_be_followed() {
    let scratch = with_links(crate::slurm::with_clients().with("QUEUED", "1"), &["training_data"]);
    std::fs::create_dir_all(scratch.path("dbcsr/src/acc/libsmm_acc")).unwrap();
    std::os::unix::fs::symlink(repository("crates/dbcsr/kernels"), scratch.path("dbcsr/src/acc/libsmm_acc/kernels"))
        .unwrap();
    follow("docs/guides/cluster.md", &scratch);
    scratch.run("check replayed.json").succeeds().prints("11 entries");
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs published files, and patch"]
    fn the_guide_for_dbcsr_can_be_followed() {
        let tuned = std::fs::read(published("dbcsr/tables").join("parameters_H100.json")).unwrap();
        let scratch = with_tree(Scratch::new(), tuned);
        scratch.write("validation.json", unpacked("examples/dbcsr/completed_validation.json.gz"));
        follow("docs/guides/dbcsr.md", &scratch);
    }
}
