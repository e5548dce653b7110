//! One rule picks the GPU, whichever command asks.

use crate::support::*;
use crate::winners::planted;

const MINE: &str = r#"{"name": "Mine", "like": "A100", "multiprocessors": 56}"#;

/// The commands that estimate with a model, each on this table.
fn estimating(table: &str) -> Vec<String> {
    vec![
        format!("predict --shapes 4x4x4 --merge {table}"),
        format!("score {table}"),
        format!("coverage run.out --table {table}"),
        format!("diff {table} {table}"),
        format!("report {table}"),
    ]
}

/// Those, and the ones that take no model.
fn all_on(table: &str) -> Vec<String> {
    let mut commands = estimating(table);
    commands.push(format!("check {table}"));
    commands
}

/// Runs each command with these flags, beside a table of this name.
fn run_each(commands: fn(&str) -> Vec<String>, table_name: &str, flags: &str) -> Vec<Done> {
    let scratch = Scratch::new();
    scratch.write(table_name, table(&[entry(4, TUNED)]));
    scratch.write("run.out", "flops 4 x 4 x 4 128 0.0% 0.0% 100.0%\nflops total 128\n");
    scratch.write("mine.json", MINE);
    commands(table_name).iter().map(|command| scratch.run(&format!("{command} {flags}")).succeeds()).collect()
}

/// The notes on the GPU, and the warnings.
fn remarks(done: &Done) -> Vec<&str> {
    done.stderr.lines().filter(|line| line.starts_with("GPU: ") || line.starts_with("warning: ")).collect()
}

#[test]
fn a_tables_name_comes_before_the_default() {
    for done in run_each(all_on, "t.json", "") {
        assert_eq!(remarks(&done), ["GPU: H100, by default; --device names another."]);
    }
    for done in run_each(all_on, "parameters_V100.json", "") {
        assert_eq!(remarks(&done), ["GPU: V100, from the name of parameters_V100.json."]);
    }
}

#[test]
fn the_flag_takes_a_file_and_overrules_a_name_with_a_warning() {
    for done in run_each(all_on, "parameters_A100.json", "--device mine.json") {
        assert_eq!(remarks(&done), ["GPU: Mine, from --device."]);
    }
    for done in run_each(all_on, "V100.json", "--device mine.json") {
        let warning = "warning: V100.json: its name says V100, but the GPU is the Mine.";
        assert_eq!(remarks(&done), ["GPU: Mine, from --device.", warning]);
    }
}

#[test]
fn a_model_says_the_gpu_unless_the_table_is_of_another_kind() {
    for done in run_each(estimating, "parameters_H100.json", "--model @models/h200.model") {
        assert_eq!(remarks(&done), ["GPU: H200, from --model."]);
    }
    for done in run_each(estimating, "parameters_Mi250.json", "--model @models/h200.model") {
        assert_eq!(remarks(&done)[0], "GPU: Mi250, from the name of parameters_Mi250.json.");
        done.notes("transfer, not measurement").notes("warning: The model knows only NVIDIA's GPUs");
    }
}

#[test]
fn what_is_predicted_for_a_tables_name_passes_its_check() {
    let scratch = Scratch::new();
    scratch.run("predict --model @models/h100.model --shapes 3,5 -o parameters_Mi250.json").succeeds();
    scratch.run("check parameters_Mi250.json").succeeds().prints("can launch on the Mi250");
}

#[test]
fn what_a_file_states_comes_before_its_name_and_a_model() {
    let scratch = Scratch::new();
    scratch
        .write("P100.csv", "device,m,n,k,algorithm,threads,grouping,minblocks,us_tuning\nV100,4,4,4,tiny,32,16,1,9\n");
    let expected = [
        "GPU: V100, from the contents of P100.csv.",
        "warning: P100.csv: its name says P100, but the GPU is the V100.",
    ];
    for command in ["score P100.csv --model @models/h100.model", "import P100.csv -o out.csv"] {
        assert_eq!(remarks(&scratch.run(command).succeeds()), expected);
    }
    // Estimates may be for any GPU, but a measurement stays what it is.
    scratch.run("score P100.csv --device A100").succeeds().notes("GPU: A100, from --device.");
    assert_eq!(remarks(&scratch.run("import P100.csv --device A100 -o out.csv").succeeds()), expected);
}

#[test]
fn a_validation_says_the_gpu_of_a_report() {
    let scratch = Scratch::new();
    scratch.write("parameters_A100.json", table(&[entry(4, TUNED)]));
    let done = scratch.run("report parameters_A100.json @tests/fixtures/validation_v1.json").succeeds();
    done.notes("GPU: H100, from the contents of ").notes("its name says A100, but the GPU is the H100.");
}

#[test]
#[ignore = "needs NVRTC"]
fn entries_are_compiled_for_the_gpu_of_the_same_rule() {
    let scratch = Scratch::with_nvrtc();
    scratch.write("parameters_H100.json", table(&[entry(4, TUNED)]));
    let done = scratch.run("validate parameters_H100.json --compile-only --model @models/h200.model").succeeds();
    assert_eq!(remarks(&done), ["GPU: H200, from --model."]);
    done.prints("compile for the H200");
}

#[test]
fn the_commands_that_learn_explain_each_gpu_once() {
    let scratch = Scratch::new();
    scratch.write("V100_a.json", planted()).write("V100_b.json", planted()).write("t.json", planted());
    scratch.write("mine.json", MINE);
    let by_name = scratch.run("train V100_a.json V100_b.json --model @models/h100.model -o m.model").succeeds();
    assert_eq!(remarks(&by_name), ["GPU: V100, from the name of V100_a.json."]);
    let by_flag = scratch.run("evaluate t.json --device mine.json --from-nothing --by region").succeeds();
    assert_eq!(remarks(&by_flag), ["GPU: Mine, from --device."]);
}

#[test]
fn a_name_that_seems_to_say_a_gpu_never_silently_means_the_default() {
    let scratch = Scratch::new();
    scratch.write("run.out", "flops 4 x 4 x 4 128 0.0% 0.0% 100.0%\nflops total 128\n");
    for name in ["parameters_Mi400.json", "parameters_R100.json"] {
        scratch.write(name, table(&[entry(4, TUNED)]));
        let mut commands = all_on(name);
        commands.extend([format!("validate {name} --compile-only"), format!("predict --shapes 4 -o {name}")]);
        for command in commands {
            scratch.run(&command).refuses("which is no known GPU. Say which it is with --device");
        }
    }
    scratch.run("predict --model @models/h100.model --shapes 4 -o gfx1100.json").refuses("its name says gfx1100");
    scratch.run("check parameters_Mi400.json --device gfx950").succeeds().prints("can launch on the Mi350");
    for done in run_each(all_on, "parameters_Frontier.json", "") {
        done.notes("warning: parameters_Frontier.json: if frontier is your GPU, say so with --device");
    }
    scratch.shell("cp run.out mi250x.out").succeeds();
    for command in ["coverage mi250x.out", "predict --shapes-from mi250x.out"] {
        scratch.run(command).succeeds().notes("warning: mi250x.out: if Mi250X is your GPU");
    }
}

#[test]
fn an_amd_table_gets_only_entries_that_launch_there() {
    let scratch = Scratch::new();
    let tuned = table(&[entry(4, TUNED)]);
    scratch.write("parameters_Mi350.json", &tuned).write("parameters_H100.json", &tuned);
    let predict = "predict --shapes 5x5x5,13x5x5 -o parameters_Mi350.json";
    for flags in ["--device H100", "--merge parameters_H100.json"] {
        scratch.run(&format!("{predict} {flags}")).refuses("entries for the H100 cannot launch there");
    }
    assert_eq!(scratch.read("parameters_Mi350.json"), tuned);
    scratch.run(&format!("{predict} --merge parameters_Mi350.json --model @models/h100.model")).succeeds();
    scratch.run("check parameters_Mi350.json --device Mi300").succeeds().prints("3 entries (1 autotuned");
}

#[test]
fn a_model_of_an_amd_table_serves_another_amd_card_without_a_warning() {
    let scratch = Scratch::new();
    let entries: Vec<String> = (4..16).map(|k| entry(k, TUNED)).collect();
    scratch.write("parameters_Mi250.json", table(&entries)).run("train parameters_Mi250.json -o amd.model").succeeds();
    let done = scratch.run("predict --model amd.model --shapes 4 -o parameters_Mi300.json").succeeds();
    assert_eq!(remarks(&done), ["GPU: Mi300, from the name of parameters_Mi300.json."]);
    scratch.run("predict --model amd.model --shapes 4 --device A40").succeeds().notes("knows only AMD's GPUs");
}

#[test]
fn an_entry_whose_minblocks_is_ignored_is_kept_by_every_command() {
    let scratch = Scratch::new();
    let bound = entry(4, TUNED).replace("512", "32").replace(r#""minblocks": 1"#, r#""minblocks": 22"#);
    scratch.write("parameters_A100.json", table(std::slice::from_ref(&bound)));
    scratch.write("run.out", "flops 4 x 4 x 4 128 0.0% 0.0% 100.0%\nflops total 128\n");
    for command in all_on("parameters_A100.json") {
        let done = scratch.run(&format!("{command} --device A40")).succeeds();
        assert!(!done.stdout.contains("cannot launch") && !done.stderr.contains("cannot launch"), "{done:?}");
    }
    let merge = "predict --device sm_86 --merge parameters_A100.json --shapes 3,7 --estimates e.csv -o new.json";
    scratch.run(merge).succeeds().notes("line 2: 4x4x4: minblocks (22) is more than a multiprocessor of the A40 holds");
    assert!(scratch.read("new.json").contains(&bound));
    assert!(rows(&scratch.read("e.csv")).iter().all(|row| row["minblocks"].parse::<u32>().unwrap() <= 16));
}

#[test]
fn variants_that_files_name_as_their_drivers_do_are_not_pooled() {
    let scratch = Scratch::new();
    let header = "device,m,n,k,algorithm,threads,grouping,minblocks,us_tuning";
    for (file, device) in [("a", "NVIDIA A100-SXM4-40GB"), ("b", "A100"), ("c", "NVIDIA A100-SXM4-80GB")] {
        scratch.write(file, format!("{header}\n{device},4,4,4,tiny,32,16,1,9\n"));
    }
    scratch.run("import a b -o o.csv").succeeds().prints("device A100,");
    scratch.run("import a c -o o.csv").refuses("c: it has device A100-80GB");
}
