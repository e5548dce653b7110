//! `run` as a step between a launcher and its program.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use super::*;

fn scratch() -> Scratch {
    with_cache(Scratch::new())
}

/// Returns once the script, which `run` has started, prints a line.
fn started(scratch: &Scratch, script: &str) -> Child {
    let mut run =
        scratch.command("run -- sh -c").arg(script).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    run
}

#[test]
fn the_program_gets_its_arguments_and_input_and_gives_its_exit_code() {
    let script = r#"echo typed | kernelseer run sh -c 'cat; echo "$@" ${DBCSR_ACCDRV_STACK_SORT-unset}; exit 7' - --json '' predict"#;
    let done = scratch().shell(script).exits(7).notes(NEVER_CALLED);
    assert_eq!(done.stdout, "typed\n--json  predict unset\n");
    assert_eq!(done.stderr.lines().count(), 1);
    scratch().run("run no-such-program").exits(127).notes("cannot run no-such-program");
    scratch().run("run /dev/null").exits(126);
    assert_eq!(scratch().with("SLURM_PROCID", "1").run("run true").succeeds().stderr, "");
}

#[test]
fn signals_reach_the_program_and_its_death_by_one_shows() {
    let scratch = scratch();
    for name in ["TERM", "USR1", "ALRM"] {
        let mut run = started(&scratch, &format!("trap 'exit 9' {name}; echo; while :; do sleep 0.05; done"));
        scratch.shell(&format!("kill -{name} {}", run.id())).succeeds();
        assert_eq!(run.wait().unwrap().code(), Some(9));
    }
    let killed = scratch.command("run -- sh -c").arg("kill -SEGV $$").status().unwrap();
    assert_eq!(killed.signal(), Some(11));
    let ignoring = "trap '' HUP; kernelseer run -- sh -c 'kill -HUP $$; echo alive'";
    scratch.shell(ignoring).succeeds().prints("alive");
}

#[test]
fn the_program_does_not_outlive_run() {
    let scratch = scratch();
    let mut run = started(&scratch, "echo; sleep 3 >&-; echo outlived");
    run.kill().unwrap();
    let mut rest = String::new();
    run.stdout.take().unwrap().read_to_string(&mut rest).unwrap();
    assert_eq!((rest.as_str(), run.wait().unwrap().signal()), ("", Some(9)));
}

#[test]
fn a_bad_model_or_output_is_refused_before_the_program_starts() {
    let scratch = scratch();
    scratch.write("file", "text");
    scratch.run("run --model file touch started").refuses("file");
    scratch.run("run --summary file touch started").refuses("cannot make the folder");
    scratch.run("run --record file touch started").refuses("cannot make the folder");
    assert!(!scratch.path("started").exists());
}

#[test]
#[ignore = "needs NVRTC"]
fn it_passes_through_a_script_beside_the_users_own_preload_and_a_fork_reports_nothing() {
    let scratch = caller().with("LD_PRELOAD", "libm.so.6");
    let script =
        "mkdir elsewhere; cd elsewhere; ../caller fork 23 fork; echo $LD_PRELOAD ${DBCSR_ACCDRV_STACK_SORT-unset}";
    let done = scratch.shell(&format!("kernelseer run --summary out -- bash -c '{script}'")).succeeds();
    assert_eq!(done.stderr.matches("kernelseer, rank").count(), 1, "{}", done.stderr);
    done.prints(SORT_OFF).prints("\nlibm.so.6:/").prints(".so unset\n");
    assert!(scratch.path("out/rank-0.json").exists());
}

#[test]
#[ignore = "needs NVRTC"]
fn a_dbcsr_that_sends_no_stack_is_told_loudly() {
    let done = caller().run("run ./caller").succeeds().notes("rank 0's DBCSR sent no stack");
    assert_eq!(done.stderr.matches(NEVER_CALLED).count(), 1);
}

#[test]
#[ignore = "needs NVRTC"]
fn the_run_outlives_its_helper() {
    let scratch = caller();
    // The helper is the caller's only child, and the caller sleeps before it begins.
    let pause = "#include <unistd.h>\nint cuInit() { write(1, \"\\n\", 1); return sleep(2); }";
    build(scratch.write("pause.c", pause), "cc -w -shared -fPIC pause.c -o pause.so");
    let script = r#"LD_PRELOAD=$PWD/pause.so kernelseer run -- sh -c 'echo $$; exec ./caller 23' |
        { read caller; read; kill -KILL $(cat /proc/$caller/task/$caller/children); cat; }"#;
    scratch.shell(script).succeeds().prints("own 4,").prints("wrong elements 0").notes("has no helper process");

    let by_hand = scratch.shell("LD_PRELOAD=$(echo $PWD/cache/*.so) ./caller 23").succeeds();
    by_hand.prints(SORT_ON).notes("KERNELSEER_RUN is not as `kernelseer run` sets it");
}
