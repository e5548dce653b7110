//! Commands, their arguments, and environment variables.

use super::*;

/// The usage line of the command that these arguments reach, or why they are refused.
///
/// With `--help` last, the arguments before it are parsed and nothing is run.
fn usage(scratch: &Scratch, arguments: &str) -> Result<String, String> {
    let done = scratch.run(&format!("{arguments} --help"));
    let usage = done.stdout.lines().find(|line| line.starts_with("Usage:"));
    let refusal = done.stderr.lines().next().unwrap_or("no usage is printed");
    usage.map(String::from).ok_or(refusal.into())
}

#[test]
fn every_command_still_takes_its_arguments() {
    let scratch = Scratch::new();
    let mut lost = Vec::new();
    for Section { command, items } in sections("arguments.txt") {
        let words = command.strip_prefix("kernelseer").unwrap();
        let own_usage = match usage(&scratch, words) {
            Ok(usage) => usage,
            Err(refusal) => {
                lost.push(format!("{command}: {refusal}"));
                continue;
            }
        };
        for argument in items {
            match usage(&scratch, &format!("{words} {argument}")) {
                Ok(usage) if usage == own_usage => {}
                // A flag that DBCSR's command lacks is offered to the other libraries.
                Ok(usage) => lost.push(format!("{command} {argument}: it leads to another command ({usage})")),
                Err(refusal) => lost.push(format!("{command} {argument}: {refusal}")),
            }
        }
    }
    assert_nothing_is_lost(&lost);
}

#[test]
fn help_and_the_version_are_still_printed_in_each_spelling() {
    let scratch = Scratch::new();
    for arguments in ["help predict", "opencl help predict", "kernel-tuner help predict", "clblast help predict"] {
        scratch.run(arguments).succeeds().prints("--model");
    }
    for flag in ["-V", "--version"] {
        scratch.run(flag).succeeds().prints(env!("CARGO_PKG_VERSION"));
    }
}

/// Points each variable at a file that does not exist, which the command then has to name.
fn assert_variables_are_read(fixture: &str, scratch: Scratch) {
    const ABSENT: &str = "./named-by-the-variable";
    let scratch = furnished(scratch);
    let mut lost = Vec::new();
    for Section { command, items } in sections(fixture) {
        for variable in items {
            let done = scratch.shell(&format!("{variable}={ABSENT} {command} 2>&1"));
            if !done.stdout.contains(ABSENT) {
                lost.push(format!("{variable} for {command}"));
            }
        }
    }
    assert_nothing_is_lost(&lost);
}

#[test]
fn every_command_still_reads_its_environment_variables() {
    assert_variables_are_read("environment.txt", Scratch::new());
}

#[test]
#[ignore = "needs OpenCL and CLBlast"]
fn clblasts_live_commands_still_read_their_environment_variables() {
    assert_variables_are_read("environment_opencl.txt", Scratch::with_opencl());
}

#[test]
#[ignore = "needs CUDA 12's NVRTC"]
fn nvrtc_is_still_found_through_the_variables_of_toolkits_and_python() {
    let scratch = Scratch::new();
    for variable in ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"] {
        let mut doctor = scratch.command("doctor --json");
        doctor.env_clear().env(variable, cuda_12());
        let report = Done::from(doctor.output().unwrap()).succeeds().json();
        assert_eq!(report["cuda"]["nvrtc"]["ok"], true, "{variable}");
    }
}
