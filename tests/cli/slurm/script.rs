//! The script, with stand-ins for Slurm's clients that log their arguments and run a job at once.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::*;

const SBATCH: &str = r#"job=$(cat) bin=${0%/*} tasks=1
[[ $1 != --version ]] || exit
echo "$*" >>"$bin/sbatch.log"
[[ $* != *--refused* ]] || { echo "sbatch: unrecognized option" >&2; exit 1; }
[[ $* =~ --array=1-([0-9]+) ]] && tasks=${BASH_REMATCH[1]}
for task in $(seq "$tasks"); do
    [[ $QUEUED ]] || SLURM_ARRAY_TASK_ID=$task bash -c "$job" >&2
done
echo "$(grep -c ^--parsable "$bin/sbatch.log");cluster""#;

/// With the stand-ins on the PATH. If `QUEUED` is set, jobs are accepted and never run.
pub fn with_clients() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("bin")).unwrap();
    for (name, text) in [("sbatch", SBATCH), ("squeue", ""), ("scancel", "echo \"$*\" >\"$0.log\"")] {
        // A file that this process has written may still be open in another test's child, and could not be run.
        let mut writer = scratch.program("bash");
        writer.args(["-c", "printf '#!/bin/bash\\n%s\\n' \"$1\" >bin/$0", name, text]);
        finish(writer).succeeds();
        fs::set_permissions(scratch.path("bin").join(name), Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    scratch.with("PATH", path)
}

#[test]
fn the_printed_script_keeps_odd_paths_as_text_and_ends_in_a_table() {
    let scratch = with_clients();
    let name = format!("-{ODD}\\");
    fs::create_dir(scratch.path(&name)).unwrap();
    let mut print = scratch.command(&format!("{DEEP} --budget 90 --slurm 3 --print-script"));
    print.current_dir(scratch.path(&name)).args([format!("--output={name}.csv"), format!("--table={name}.json")]);
    scratch.write("run.sh", finish(print).succeeds().stdout);
    assert!(fs::read_dir(scratch.path(&name)).unwrap().next().is_none() && !scratch.path("bin/sbatch.log").exists());

    let mut bash = scratch.program("bash");
    bash.arg("run.sh");
    finish(bash).succeeds().prints("1 tasks 1-3\n2 merge");
    assert_gathered(&scratch, &format!("{name}/{name}.csv"), 3, 90);
    assert_eq!(scratch.read(&format!("{name}/{name}.json")).matches("predicted").count(), 11);
    assert_eq!(fs::read_dir(scratch.path(&name)).unwrap().count(), 3);
}

#[test]
fn a_run_goes_on_with_other_tasks_from_what_was_never_gathered() {
    let scratch = with_clients();
    scratch.run(&format!("{DEEP} --budget 30 -o o.csv")).succeeds();
    let alone = scratch.read("o.csv");
    scratch.run(&format!("{DEEP} --budget 70 -o o.csv --slurm 2")).succeeds();
    let first = scratch.read("o.csv");
    assert!(first.starts_with(&alone) && kernels(&first).len() == 70);

    scratch.write("o.csv", alone);
    scratch.run(&format!("{DEEP} --budget 150 -o o.csv --slurm 40")).succeeds().notes("only 11 of the 40");
    assert!(scratch.read("o.csv").starts_with(&first) && kernels(&scratch.read("o.csv")).len() == 150);
}

#[test]
fn the_manuals_commands_reach_sbatch_with_their_options() {
    let scratch = with_clients().with("QUEUED", "1");
    let steps = crate::manual::steps_of("docs/reference/shards.md");
    let mut commands = steps.iter().filter_map(|step| step.command.strip_prefix("kernelseer "));
    let summary = scratch.run(&format!("{} --json", commands.next().unwrap())).succeeds().json();
    assert!(summary["tasks"] == 8 && summary["jobs"][5]["id"] == 6);
    for (index, call) in scratch.read("bin/sbatch.log").lines().enumerate() {
        let has = |option: &str| call.split(' ').any(|word| word == option);
        assert!(["--account=chem", "--partition=gpu", "--time=30", "--cpus-per-task=8"].into_iter().all(has), "{call}");
        let is_array = index % 2 == 0;
        let kind = ["afterok", "afterany"][index % 2];
        assert_eq!([has("--array=1-8"), has("--gpus=h100:1")], [is_array; 2], "{call}");
        assert_eq!(has(&format!("--dependency={kind}:{index}")), index > 0, "{call}");
    }
    let script = scratch.run(commands.next().unwrap().split('>').next().unwrap()).succeeds().stdout;
    assert!(script.contains("--gpus=1") && script.contains("--budget=10m") && commands.next().is_none());
}

#[test]
fn half_a_chain_is_cancelled() {
    let scratch = with_clients().with("QUEUED", "1");
    let done = scratch.run(&format!("{DEEP} --budget 30 -o o.csv --slurm 2 --sbatch-merge=--refused"));
    done.notes("sbatch: unrecognized option").refuses("no job was submitted");
    assert_eq!(scratch.read("bin/scancel.log"), "1\n");
}

#[test]
fn what_would_fail_in_the_queue_is_refused_at_once() {
    let scratch = Scratch::new().with("PATH", "");
    for (arguments, message) in [
        ("--slurm 2", "cannot run sbatch; --print-script needs no Slurm"),
        ("--slurm 0", "0 is not in 1.."),
        ("--slurm 2 --time 10m", "write it as sbatch does"),
        ("--slurm 2 --sbatch low", "give one option with its value"),
        ("--account chem", "--slurm"),
        ("--slurm 2 --rounds 3", "3 rounds need a --budget of 600"),
        ("--slurm 2 --rounds 2 --strategy polish", "only it has --rounds"),
        ("--slurm 2 --rounds 2 --shapes 4x4x4", "--rounds needs 5 shapes"),
        ("--slurm 2 --model none.model", "none.model"),
        ("--slurm 2 --merge none.json", "none.json"),
        ("--slurm 2 --source none.cu", "none.cu"),
        ("--slurm 2 --table none/t.json", "does not exist"),
    ] {
        scratch.run(&format!("tune --budget 500 -o o.csv {arguments}")).refuses(message);
    }
}

#[test]
fn with_json_the_printed_script_is_a_key() {
    let scratch = Scratch::new();
    let summary = scratch.run(&format!("{DEEP} --budget 90 --slurm 3 -o o.csv --print-script --json")).json();
    let script = summary["script"].as_str().unwrap();
    assert!(script.starts_with("#!/bin/bash\n") && script.contains("--array=1-3"), "{script}");
}
