//! Every flag that names an output, of every command, goes through the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::*;

/// What the values of flags are called that name no file. A GPU's may, and is always an input.
const NO_PATHS: &str = "ARCHITECTURE BYTES FACTOR FORMAT GPU I/N K LIMIT LIST METHOD,.. N N,.. NAME NAME=VALUE \
    NAME[=VALUE] NUMBER N|A..B OPTION PERCENT SHAPE SIZE SIZES SPEC TEMPLATE TEXT TIME TIME|COUNT TIME|N TYPE VENDOR VERSION \
    WHAT [TYPE:]N";
/// The flags that name a file which is only read, unless it is an output as well.
const INPUTS: &str = "--after --against --clblast --clinfo --cover --device-from --gather --include --into --known --leave-out --merge \
    --model --nvrtc --patch-base --problem --replay --shapes-from --source --stacks";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// One file, which is written whole.
    File,
    /// A folder, in which this file is written whole.
    Folder(&'static str),
    /// Measurements are appended to this file. A foreign one is refused.
    Journal(&'static str),
}

struct Output {
    /// The command with its inputs, which ends in the output's flag.
    line: &'static str,
    kind: Kind,
}

const fn file(line: &'static str) -> Output {
    Output { line, kind: Kind::File }
}

const HEADER: Kind = Kind::Folder("out.json/xaxpy_32.hpp");
const TIMINGS: &str = "out.json/clblast_xaxpy_32.json";

/// Inputs are in `in/`. The word `in/own` is another output of the command.
const OUTPUTS: [Output; 35] = [
    file("dbcsr predict --shapes-from in/shapes --model in/model --device in/card --output"),
    file("dbcsr predict --shapes-from in/shapes --merge in/table --device in/card -o in/own --estimates"),
    file("dbcsr predict --shapes-from in/shapes --merge in/table --device in/card -o in/own --patch"),
    Output {
        line: "dbcsr tune --replay in/rows --budget 9 --merge in/table --output",
        kind: Kind::Journal("out.json"),
    },
    file("dbcsr tune --replay in/rows --budget 9 --model in/model -o in/own --table"),
    file("dbcsr tune --replay in/rows --budget 9 --patch-base in/table -o in/own --patch"),
    file("dbcsr tune --replay in/rows --budget 120 --from-nothing -o in/own --save-model"),
    Output { line: "dbcsr measure in/table --output", kind: Kind::Journal("out.json") },
    file("dbcsr train in/rows --from-nothing --device in/card --transfer-to in/other-card --output"),
    file("dbcsr import in/rows --device in/card --output"),
    file("dbcsr report in/table --model in/model --device in/card --markdown in/own --output"),
    file("dbcsr report in/table --markdown"),
    file("opencl train in/opencl --output"),
    file("opencl predict --model in/opencl-model --shapes-from in/shapes --output"),
    file("kernel-tuner train in/cache --output"),
    file("kernel-tuner predict --model in/tuner-model --output"),
    file("kernel-tuner convert in/cache --format t4 --output"),
    Output { line: "kernel-tuner tune --replay in/cache --budget 3 --output", kind: Kind::Journal("out.json") },
    file("kernel-tuner tune --replay in/cache --model in/tuner-model --budget 3 -o in/own --table"),
    file("clblast train in/xaxpy_32.hpp in/timings.json --output"),
    Output {
        line: "clblast predict --model in/clblast-model --vendor ARM --name G --output",
        kind: Kind::Folder("out.json/xaxpy/xaxpy_32.hpp"),
    },
    Output {
        line: "clblast predict --model in/clblast-model --known in/timings.json --vendor ARM --name G --tuner-json",
        kind: Kind::Folder(TIMINGS),
    },
    file("clblast predict --model in/clblast-model --known in/timings.json --vendor ARM --name G --code"),
    Output { line: "clblast merge in/timings.json --into tables --output", kind: HEADER },
    Output {
        line: "clblast tune --merge tables --replay in/timings.json --budget 4 --output",
        kind: Kind::Journal(TIMINGS),
    },
    Output { line: "clblast tune --merge tables --replay in/timings.json --budget 4 -o own --table", kind: HEADER },
    file("clblast tune --merge tables --replay in/timings.json --budget 4 -o own --code"),
    file("clblast code in/timings.json --output"),
    Output {
        line: "clblast propose --clinfo in/clinfo --families xaxpy --output",
        kind: Kind::Folder("out.json/xaxpy_32_1.json"),
    },
    Output { line: "clblast import in/times --clinfo in/clinfo --output", kind: Kind::Journal(TIMINGS) },
    file("clblast report in/validation --markdown in/own --output"),
    file("clblast report in/validation --markdown"),
    file("kernel-tuner report in/tuner-validation --markdown in/own --output"),
    file("kernel-tuner report in/tuner-validation --markdown"),
    Output { line: "man --output", kind: Kind::Folder("out.json/kernelseer-predict.1") },
];

fn axpy_timings() -> String {
    let result = |size: u32| json!({"time": 1e3 / f64::from(size), "parameters": {"VW": 1, "WGS": size, "WPT": 1}});
    let results = [64, 128, 256].map(result);
    let file = json!({
        "kernel_family": "xaxpy", "precision": "32", "clblast_device_type": "GPU", "clblast_device_vendor": "ARM",
        "clblast_device_architecture": "", "clblast_device_name": "Maple", "results": results,
    });
    file.to_string()
}

impl Output {
    /// The flag's value. Its ending tells some commands the format.
    fn value(&self) -> &'static str {
        if self.line.ends_with("--code") || self.line.starts_with("clblast code") { "out.py" } else { "out.json" }
    }

    fn arguments(&self) -> String {
        format!("{} {}", self.line, self.value())
    }

    fn target(&self) -> &'static str {
        match self.kind {
            Kind::File => self.value(),
            Kind::Folder(target) | Kind::Journal(target) => target,
        }
    }

    /// Such a command refuses its output before it looks for a GPU, and can do nothing else here.
    fn needs_gpu(&self) -> bool {
        self.line.contains(" measure ")
    }

    /// The command and the flag, such as `dbcsr predict --output`.
    fn flag(&self) -> String {
        let words: Vec<&str> = self.line.split(' ').collect();
        let command = words.iter().take(2).take_while(|word| !word.starts_with('-'));
        command.chain(words.last()).copied().collect::<Vec<_>>().join(" ")
    }

    /// With all inputs, and the folder of the target.
    fn scratch(&self) -> Scratch {
        let scratch = Scratch::new();
        fs::create_dir(scratch.path("in")).unwrap();
        fs::create_dir_all(scratch.path(self.target()).parent().unwrap()).unwrap();
        symlink(repository("tests/fixtures/clblast/tables"), scratch.path("tables")).unwrap();
        for (name, fixture) in [
            ("model", "v1.model"),
            ("opencl", "opencl/tune_multiply_mixed.csv"),
            ("opencl-model", "opencl/v1.model"),
            ("cache", "tuner/cache_v1.json"),
            ("tuner-model", "tuner/v1.model"),
            ("clblast-model", "clblast/v1.model"),
            ("clinfo", "clblast/elsewhere/clinfo_pocl.txt"),
            ("times", "clblast/elsewhere/times.txt"),
            ("validation", "clblast/validation_v1.json"),
            ("tuner-validation", "tuner/validation_v1.json"),
            ("xaxpy_32.hpp", "clblast/tables/xaxpy_32.hpp"),
        ] {
            scratch.write(&format!("in/{name}"), fs::read(repository("tests/fixtures").join(fixture)).unwrap());
        }
        scratch.write("in/rows", first_rows(144)).write("in/table", table(&[entry(4, TUNED)]));
        scratch.write("in/shapes", "4x4x5\n").write("in/timings.json", axpy_timings());
        for card in ["in/card", "in/other-card"] {
            scratch.write(card, r#"{"name": "Mine", "like": "H100"}"#);
        }
        scratch
    }
}

/// All files at and below a folder, without following links to folders.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            all.extend(contents(&entry.path()));
        } else if let Ok(bytes) = fs::read(entry.path()) {
            all.insert(entry.path(), bytes);
        }
    }
    all
}

#[track_caller]
fn assert_refused_before_any_work(scratch: &Scratch, arguments: &str, cause: &str) {
    let before = contents(&scratch.path(""));
    let done = scratch.run(arguments);
    assert!(done.code == Some(2) && done.stderr.contains(cause), "{arguments}: {done:?}");
    assert!(contents(&scratch.path("")) == before, "{arguments} changed a file");
}

/// The flags that take a path, of this command and of those below it.
fn path_flags(scratch: &Scratch, command: &str) -> Vec<String> {
    let help = scratch.run(&format!("{command} --help")).succeeds().stdout;
    let mut flags = Vec::new();
    for line in help.lines().map(str::trim_start).filter(|line| line.starts_with('-')) {
        let mut words = line.split(' ').skip_while(|word| !word.starts_with("--"));
        let (Some(flag), Some(value)) = (words.next(), words.next()) else { continue };
        let Some((value, _)) = value.strip_prefix('<').and_then(|value| value.split_once('>')) else { continue };
        if !NO_PATHS.split(' ').any(|name| name == value) {
            flags.push(format!("{command} {flag}").trim().into());
        }
    }
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for below in listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        if !["", "help"].contains(&below) {
            flags.extend(path_flags(scratch, &format!("{command} {below}")));
        }
    }
    flags
}

#[test]
fn every_flag_that_takes_a_path_is_a_known_input_or_is_tried_here() {
    let mut outputs = BTreeSet::new();
    for flag in path_flags(&Scratch::new(), "") {
        // DBCSR's commands are there with and without its name.
        let is_dbcsrs =
            flag.split(' ').count() == 2 && !["man", "doctor", "run"].iter().any(|own| flag.starts_with(own));
        let flag = if is_dbcsrs { format!("dbcsr {flag}") } else { flag };
        let is_input = INPUTS.split(' ').any(|input| flag.ends_with(input)) || flag == "dbcsr coverage --table";
        if !is_input {
            outputs.insert(flag);
        }
    }
    // These take a program to fill them, so the tests of `run` try them.
    assert!(["run --cache", "run --record", "run --summary"].iter().all(|flag| outputs.remove(*flag)));
    assert_eq!(outputs, OUTPUTS.iter().map(Output::flag).collect());
}

#[test]
fn measurements_in_the_way_are_kept_as_a_backup_and_a_repeated_command_makes_no_other() {
    for output in OUTPUTS.iter().filter(|output| !output.needs_gpu()) {
        let (scratch, arguments) = (output.scratch(), output.arguments());
        let measurements = "m,n,k,algorithm,threads,grouping,minblocks,us_tuning\n4,4,4,tiny,32,16,1,9.5\n";
        scratch.write(output.target(), measurements);
        if let Kind::Journal(target) = output.kind {
            assert_refused_before_any_work(&scratch, &arguments, target);
            continue;
        }
        let backup = format!("{}.~1~", output.target());
        scratch.run(&arguments).succeeds().notes(&backup);
        assert_eq!(scratch.read(&backup), measurements);
        let done = scratch.run(&arguments).succeeds();
        assert!(!done.stderr.contains("backup"), "{arguments}: {}", done.stderr);
    }
}

#[test]
fn a_target_that_is_read_only_or_locked_is_refused() {
    for output in &OUTPUTS {
        let scratch = output.scratch();
        let running = File::create(scratch.path(output.target())).unwrap();
        running.lock().unwrap();
        assert_refused_before_any_work(&scratch, &output.arguments(), "another run is writing this file");
        running.unlock().unwrap();
        running.set_permissions(Permissions::from_mode(0o444)).unwrap();
        assert_refused_before_any_work(&scratch, &output.arguments(), "read-only");
    }
}

#[test]
fn a_target_that_is_an_input_or_another_output_is_refused_through_any_link() {
    for output in &OUTPUTS {
        let scratch = output.scratch();
        let target = scratch.path(output.target());
        // A file that is continued may be refused for what it holds.
        let cause = if let Kind::Journal(target) = output.kind { target } else { "name another output" };
        for used in output.line.split(' ').filter(|word| word.starts_with("in/")).map(|word| scratch.path(word)) {
            symlink(&used, &target).unwrap();
            assert_refused_before_any_work(&scratch, &output.arguments(), cause);
            fs::remove_file(&target).unwrap();
            if used.exists() {
                fs::hard_link(&used, &target).unwrap();
                assert_refused_before_any_work(&scratch, &output.arguments(), cause);
                fs::remove_file(&target).unwrap();
            }
        }
    }
}

#[test]
fn a_stream_is_written_to_and_a_name_with_gz_is_gzipped() {
    for output in OUTPUTS.iter().filter(|output| output.kind == Kind::File) {
        let (scratch, arguments) = (output.scratch(), output.arguments());
        scratch.run(&format!("{arguments}.gz")).succeeds();
        let first_line = scratch.shell(&format!("gzip -dc {}.gz | head -n 1", output.value())).succeeds().stdout;
        assert!(first_line.len() > 1, "{arguments}");

        symlink("/dev/stdout", scratch.path(output.value())).unwrap();
        scratch.shell(&format!("echo before > job.log; kernelseer {arguments} >> job.log")).succeeds();
        assert!(scratch.bytes("job.log").starts_with(format!("before\n{first_line}").as_bytes()), "{arguments}");
    }
}

#[test]
fn a_table_is_kept_only_if_it_loses_an_autotuned_entry() {
    let scratch = Scratch::new();
    let tuned = table(&[entry(4, TUNED), entry(5, PREDICTED)]);
    scratch.write("t.json", &tuned);
    scratch.run("predict --shapes 5 --merge t.json -o t.json").succeeds();
    let merged = scratch.read("t.json");
    assert!(!scratch.path("t.json.~1~").exists());

    scratch.run("predict --shapes 6 -o t.json").succeeds().notes("the backup t.json.~1~, since the new one lacks 1");
    assert_eq!(scratch.read("t.json.~1~"), merged);
    scratch.run("predict --shapes 7 -o t.json").succeeds();
    assert!(!scratch.path("t.json.~2~").exists());
}

#[test]
fn a_model_is_kept_only_if_the_new_one_was_trained_from_it() {
    let scratch = with_data();
    scratch.run("train in.csv --from-nothing -o m.gz").succeeds();
    scratch.run("train in.csv --from-nothing -o m.gz --seed 1").succeeds();
    let prior = scratch.bytes("m.gz");
    scratch.run("train in.csv --model m.gz -o ./m.gz").succeeds().notes("m.gz.~1~");
    assert!(scratch.bytes("m.gz.~1~") == prior && scratch.bytes("m.gz") != prior);
    scratch.run("describe m.gz.~1~").succeeds();
}
