//! The folder with the library and the kernels.

use super::*;

#[test]
#[ignore = "needs NVRTC"]
fn ranks_fill_one_cache_at_once_and_a_damaged_file_is_replaced() {
    let scratch = caller();
    let line = "kernelseer run --json ./caller until-specialised 13";
    let ranks = scratch.shell(&format!("for rank in 1 2 3; do PMI_RANK=$rank {line} & done; wait")).succeeds();
    assert_eq!((ranks.stdout.matches(SORT_OFF).count(), ranks.stderr.as_str()), (3, ""));
    // The library, the common kernels, and that of the shape.
    assert_eq!(std::fs::read_dir(scratch.path("cache")).unwrap().count(), 3);

    let compiled_and_cached = |before: &str| {
        let summary = summary(&scratch.shell(&format!("{before}\n{line}")).succeeds());
        ["compiled_kernels", "cached_kernels"].map(|key| summary[key].as_u64().unwrap())
    };
    assert_eq!(compiled_and_cached(""), [0, 2]);
    let damage = "for file in cache/*; do printf damaged | dd of=$file bs=1 seek=999 conv=notrunc status=none; done";
    assert_eq!(compiled_and_cached(damage), [2, 0]);
    assert_eq!(compiled_and_cached(""), [0, 2]);
}

#[test]
fn a_cache_that_cannot_be_trusted_or_named_is_not_used() {
    let scratch = Scratch::new();
    scratch.shell("mkdir -m 777 open; touch file").succeeds();
    for (cache, cause) in
        [("open", "other users can write to it"), ("'a b'", "a blank or a colon"), ("file/below", "file/below")]
    {
        let script = "test -s $LD_PRELOAD && echo $LD_PRELOAD";
        let done =
            scratch.shell(&format!("kernelseer run --cache {cache} -- sh -c '{script}'")).succeeds().notes(cause);
        let library = std::path::Path::new(done.stdout.trim());
        assert!(!library.starts_with(scratch.path("")) && !library.exists(), "{}", library.display());
    }
    assert_eq!(std::fs::read_dir(scratch.path("open")).unwrap().count(), 0);
}

#[test]
fn with_no_place_for_the_library_the_program_still_runs() {
    let scratch = with_cache(Scratch::new()).with("TMPDIR", "/no/such/folder");
    let done = scratch.shell("kernelseer run -- sh -c 'echo ${LD_PRELOAD-unset}; exit 3'");
    done.exits(3).prints("unset").notes("WITHOUT KERNELSEER: cannot make a temporary folder");
}

#[test]
fn the_library_exports_its_two_symbols_and_needs_no_cuda() {
    let scratch = Scratch::new();
    let list =
        "unset KERNELSEER_CACHE; XDG_CACHE_HOME=$PWD kernelseer run true; nm -D --defined-only -j kernelseer/*.so";
    assert_eq!(scratch.shell(list).succeeds().stdout, "kernelseer_wrap\nlibsmm_acc_process\n");
    assert!(!scratch.shell("ldd kernelseer/*.so").succeeds().stdout.contains("cuda"));
}
