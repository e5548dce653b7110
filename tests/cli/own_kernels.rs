//! `--source`: finding the kernels in it, and pooling what was measured on them.

use crate::support::*;
use crate::tune_live::STAND_IN;

const FOLDER: &str = "--source @crates/dbcsr/kernels";
/// A kernel that compiles only with one of two macros.
const NEEDS_A_MACRO: &str = "#if defined(WITH_CUDA)\r\n#define WAIT __syncthreads\r\n#elif WITH_HIP\r\n#endif\r\n\
    template <int m, int n, int k>\r\n\
    __global__ void my_medium(const int* stack, int size, const double* a, const double* b, double* c) { WAIT(); }";

/// The rows of the fixture, with this hash.
fn rows_with(hash: &str) -> String {
    std::fs::read_to_string(repository("tests/fixtures/observations_v1.csv")).unwrap().replace("h0123456789a", hash)
}

#[test]
#[ignore = "needs NVRTC"]
fn a_folder_needs_no_entry_and_has_the_hash_of_its_kernel_files() {
    let scratch = Scratch::with_nvrtc();
    scratch.run("predict --shapes 2x2x2,23x23x23,60x60x60 -o t.json").succeeds();
    let compile = |source: &str| scratch.run(&format!("validate t.json --compile-only --json {source}")).succeeds();
    let of_folder = compile(FOLDER).notes("for tiny, small, medium, largeDB1, largeDB2.").json();
    assert_eq!(of_folder["compiled"], 3);
    assert_eq!(of_folder["kernel_set"], compile("--source @crates/dbcsr/kernels/smm.cu").json()["kernel_set"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_failure_to_compile_names_the_macros_and_a_missing_algorithm_is_named() {
    let scratch = Scratch::with_nvrtc();
    let tiny = r#"{"m": 2, "n": 2, "k": 2, "threads": 32, "grouping": 8, "minblocks": 1, "algorithm": "tiny", "source": "predicted"}"#;
    let with_helper = format!("{NEEDS_A_MACRO}\n__device__ void helper() {{ WAIT(); }}");
    scratch.write("k.cuh", with_helper).write("t.json", table(&[tiny.into(), entry(4, TUNED)]));
    let validate = "validate t.json --compile-only --source .";
    scratch.run(validate).refuses("test these macros, which --define can set: WITH_CUDA, WITH_HIP.");
    let done = scratch.run(&format!("{validate} --define WITH_CUDA")).exits(1);
    done.prints("2x2x2: --source has no kernel named after tiny").prints("1 of 2 entries compile");

    // A template alone fails only once it is instantiated.
    scratch.write("k.cuh", NEEDS_A_MACRO);
    scratch.run(validate).exits(1).notes("--define can set: WITH_CUDA, WITH_HIP.");
}

#[test]
fn a_folder_without_kernels_is_refused() {
    let scratch = Scratch::new();
    scratch.write("transpose.h", "__global__ void transpose(int* stack, double* a) {}");
    scratch.run("tune --budget 1 -o o.csv --source .").refuses(".: no file in this folder defines a __global__");
}

#[test]
fn an_old_hash_pools_with_a_new_one_but_two_new_ones_do_not() {
    let scratch = Scratch::new();
    for (file, hash) in [("old.csv", "h0123456789a"), ("new.csv", "s0123456789a"), ("other.csv", "sfffffffffff")] {
        scratch.write(file, rows_with(hash));
    }
    for (command, output) in [("import", "-o imported.csv"), ("tune --gather", "-o gathered.csv")] {
        scratch.run(&format!("{command} old.csv new.csv other.csv {output}")).refuses("sfffffffffff");
        scratch.run(&format!("{command} old.csv new.csv {output}")).succeeds().notes("hash of the old kind");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_file_with_an_old_hash_is_resumed() {
    let scratch = Scratch::with_mock_gpu();
    let tune = |flags: &str| scratch.run(&format!("tune --shapes 2x2x2 -o o.csv {FOLDER} {flags}"));
    tune("--budget 3").succeeds();
    let begun = scratch.read("o.csv");
    scratch.write("o.csv", begun.replace(&rows(&begun)[0]["source_hash"], "h0123456789a"));
    tune("--budget 6 --kernel-set mine").refuses("name another output");
    tune("--budget 6").succeeds().notes("custom (h0123456789a) has a hash of the old kind").prints("holds 6 rows");
    tune("--budget 9 --define OTHER").refuses("name another output");
}

#[test]
#[ignore = "needs NVRTC"]
fn gathered_rows_are_autotuned_if_their_hash_pools_with_that_of_dbcsrs_kernels() {
    let scratch = Scratch::with_mock_gpu();
    scratch.run(&format!("tune --shapes 2x2x2 --budget 6 -o o.csv {STAND_IN}")).succeeds();
    let measured = scratch.read("o.csv");
    for (hash, autotuned) in [("h0123456789a", 1), ("s0123456789a", 0), ("", 0)] {
        scratch.write("share.csv", measured.replace(&rows(&measured)[0]["source_hash"], hash));
        let gather = format!("tune --shapes 2x2x2 --gather share.csv -o all{hash}.csv --table t.json {STAND_IN}");
        scratch.run(&gather).succeeds();
        assert_eq!(scratch.read("t.json").matches("autotuned").count(), autotuned, "{hash}");
    }
}

#[test]
fn a_table_from_the_built_in_kernels_is_warned_of_before_anything_starts() {
    let scratch = Scratch::new().with("CUDA_VISIBLE_DEVICES", "");
    let warns = |flags: &str| {
        let done = scratch.run(&format!("tune --shapes 2x2x2 --budget 1 -o o.csv {flags}")).exits(2);
        done.stderr.contains("Without --source")
    };
    assert!(warns("--table t.json"));
    assert!(!warns("") && !warns(&format!("--table t.json {FOLDER}")));
}
