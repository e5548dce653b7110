//! The keys that `--json` prints, as paths in the notation of jq: `.rows[].shape`.
//!
//! A fixture's commands run in order in one folder. Those without `--json` only prepare files for the others.

use std::collections::BTreeSet;

use serde_json::Value;

use super::*;

/// The path of every key at or below a value. A key of a list's objects counts if any of them has it.
fn key_paths(value: &Value, path: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    match value {
        Value::Object(object) => {
            for (key, value) in object {
                let path = format!("{path}.{key}");
                paths.extend(key_paths(value, &path));
                paths.insert(path);
            }
        }
        Value::Array(items) => {
            for item in items {
                paths.extend(key_paths(item, &format!("{path}[]")));
            }
        }
        _ => {}
    }
    paths
}

fn assert_keys_are_printed(fixture: &str, scratch: Scratch) {
    let scratch = furnished(scratch);
    let mut lost = Vec::new();
    for Section { command, items: released } in sections(&format!("json/{fixture}")) {
        let done = scratch.shell(&command);
        // Some keys appear only where a check says no, which is exit code 1.
        assert!(matches!(done.code, Some(0 | 1)), "{command}\n{}", done.stderr);
        let only_prepares = released.is_empty() && !command.contains("--json");
        if only_prepares {
            done.succeeds();
            continue;
        }
        let printed = key_paths(&done.json(), "");
        assert!(
            !released.is_empty(),
            "list the keys of `{command}`:\n{}",
            printed.into_iter().collect::<Vec<_>>().join("\n")
        );
        let missing = released.iter().filter(|path| !printed.contains(*path));
        lost.extend(missing.map(|path| format!("{path} of {command}")));
    }
    assert_nothing_is_lost(&lost);
}

#[test]
fn dbcsrs_commands_still_print_their_keys() {
    assert_keys_are_printed("dbcsr.txt", Scratch::new());
}

#[test]
fn the_commands_for_opencl_tables_still_print_their_keys() {
    assert_keys_are_printed("opencl.txt", Scratch::new());
}

#[test]
fn kernel_tuners_commands_still_print_their_keys() {
    assert_keys_are_printed("kernel_tuner.txt", Scratch::new());
}

#[test]
fn clblasts_commands_still_print_their_keys() {
    assert_keys_are_printed("clblast.txt", Scratch::new());
}

#[test]
fn doctor_and_man_still_print_their_keys() {
    assert_keys_are_printed("installation.txt", Scratch::new());
}

#[test]
fn a_submission_to_slurm_still_prints_its_keys() {
    assert_keys_are_printed("slurm.txt", crate::slurm::with_clients().with("QUEUED", "1"));
}

#[test]
#[ignore = "needs NVRTC"]
fn the_commands_that_measure_cuda_kernels_still_print_their_keys() {
    assert_keys_are_printed("cuda_live.txt", Scratch::with_mock_gpu());
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn the_commands_that_measure_clblast_still_print_their_keys() {
    assert_keys_are_printed("clblast_live.txt", Scratch::with_opencl());
}

mod published {
    use super::*;

    #[test]
    #[ignore = "needs published files"]
    fn the_findings_in_clblasts_own_tables_still_have_their_keys() {
        assert_keys_are_printed("clblast_published.txt", Scratch::with_published("clblast"));
    }
}
