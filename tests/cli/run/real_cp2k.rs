//! conda-forge's CP2K, which has no GPU support.

use super::*;

/// The line of the total energy.
fn energy(done: &Done) -> &str {
    done.stdout.lines().find(|line| line.contains("ENERGY| Total")).unwrap_or_else(|| panic!("{}", done.stdout))
}

#[test]
#[ignore = "needs CP2K"]
fn a_cpu_build_gives_the_same_energy_and_is_told_that_it_gains_nothing() {
    let installation = repository(".venv/cp2k");
    assert!(installation.is_dir(), "this test needs CP2K in .venv/cp2k, which .ci/setup/cp2k installs");
    let scratch = with_cache(Scratch::new())
        .with("OMP_NUM_THREADS", "1")
        .with("CP2K_DATA_DIR", installation.join("share/cp2k/data"));
    std::fs::copy(repository("tests/fixtures/cp2k/water.inp"), scratch.path("water.inp")).unwrap();
    let cp2k = installation.join("bin/cp2k.ssmp");
    let cp2k = cp2k.display();

    let alone = scratch.shell(&format!("'{cp2k}' -i water.inp")).succeeds();
    let under_run = scratch.shell(&format!("kernelseer run -- '{cp2k}' -i water.inp")).succeeds();
    assert_eq!(energy(&under_run), energy(&alone));
    under_run.notes(NEVER_CALLED).notes("built without CUDA");
    scratch.shell(&format!("kernelseer doctor '{cp2k}'")).exits(1).prints("built without CUDA");
}
