//! Outputs that cannot be written, or must not be.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::*;

/// Each writes `out` at its end.
fn writers() -> [String; 4] {
    [TRAIN.into(), PREDICT.into(), format!("{TUNE} --table out"), format!("{TUNE} --save-model out")]
}

/// All files, hidden ones too.
fn contents(scratch: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// The binary as the last arguments of another program.
fn under(scratch: &Scratch, wrapper: &[&str], arguments: &str) -> Command {
    let mut command = scratch.program(wrapper[0]);
    command.args(&wrapper[1..]).arg(BINARY).args(arguments.split(' '));
    command
}

#[test]
fn a_full_disk_or_a_size_limit_leaves_the_old_output_and_nothing_else() {
    let scratch = with_data();
    scratch.run(TUNE).succeeds();
    for arguments in writers() {
        scratch.run(&arguments).succeeds();
        let size = scratch.bytes("out").len();
        let before = contents(scratch.write("out", "old"));
        // A network's file system may say so only when the file is synced.
        for at in [size / 2, size] {
            finish(with_fault(scratch.command(&arguments), "full", "/.kernelseer", at))
                .refuses("out: cannot write it: No space left on device");
        }
        finish(under(&scratch, &["bash", "-c", "ulimit -f 1; exec \"$@\"", "-"], &arguments))
            .refuses("out: cannot write it: File too large");
        assert!(contents(&scratch) == before, "{arguments}");
    }
}

#[test]
fn measuring_and_gathering_go_on_once_the_disk_has_room() {
    let scratch = with_data();
    for (arguments, file) in [(TUNE, "o.csv"), ("tune --gather o.csv -o all.csv", "all.csv")] {
        for at in [0, 100, 5000] {
            finish(with_fault(scratch.command(arguments), "full", file, at)).refuses("No space left on device");
            assert!(scratch.bytes(file).last().is_none_or(|last| *last == b'\n'));
        }
        let kept = scratch.read(file);
        scratch.run(arguments).succeeds();
        assert!(scratch.read(file).starts_with(&kept) && kernels(&scratch.read(file)).len() == 120);
    }
}

#[test]
fn a_full_disk_behind_standard_output_is_trouble() {
    let scratch = with_data();
    for arguments in [TUNE, TRAIN, "predict --shapes 4..5"] {
        let mut command = scratch.command(arguments);
        command.stdout(File::options().write(true).open("/dev/full").unwrap());
        finish(command).refuses("No space left on device");
    }
}

#[test]
fn a_read_only_folder_is_refused_before_any_work() {
    let scratch = with_data();
    fs::create_dir(scratch.path("locked")).unwrap();
    scratch.write("locked/out", "old");
    fs::set_permissions(scratch.path("locked"), Permissions::from_mode(0o555)).unwrap();
    // Root obeys permissions only without this capability.
    let is_root = scratch.path("in.csv").metadata().unwrap().uid() == 0;
    let wrapper =
        if is_root { &["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"][..] } else { &["env"] };
    let journals = ["", " --shard 1/2", " --slurm 2"].map(|rest| TUNE.replace("o.csv", "out") + rest);
    for arguments in writers().iter().chain(&journals) {
        let done = finish(under(&scratch, wrapper, &arguments.replace(" out", " locked/out"))).exits(2);
        assert!(done.stderr.starts_with("error: locked/out: cannot write it: Permission denied"), "{done:?}");
    }
    assert!(scratch.read("locked/out") == "old" && !scratch.path("o.csv").exists());
    fs::set_permissions(scratch.path("locked"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_closed_pipe_costs_no_output_and_no_message() {
    let scratch = with_data();
    let closed = || std::io::pipe().unwrap().1;
    for arguments in writers() {
        scratch.run(&arguments).succeeds();
        let before = contents(&scratch);
        fs::remove_file(scratch.path("out")).unwrap();
        assert!(scratch.command(&arguments).stdout(closed()).stderr(closed()).status().unwrap().success());
        assert!(contents(&scratch) == before, "{arguments}");
    }
    for arguments in ["predict --shapes 4..7", &format!("{TUNE} --slurm 2 --print-script")] {
        let done = Done::from(scratch.command(arguments).stdout(closed()).output().unwrap()).succeeds();
        assert!(!done.stderr.contains("error") && !done.stderr.contains("pipe"), "{done:?}");
    }
}

#[test]
fn an_output_that_is_an_input_is_refused_however_it_is_spelt() {
    let scratch = with_data();
    scratch.run(TUNE).succeeds();
    scratch.write("m.model", fs::read(repository("models/h100.model")).unwrap());
    scratch.write("t.json", table(&[entry(4, TUNED)])).write("shapes.txt", "4x4x4\n").write("k.cu", "");
    fs::create_dir(scratch.path("sub")).unwrap();
    let before = contents(&scratch);
    for (arguments, input) in [
        ("train in.csv -o", "in.csv"),
        ("train in.csv t.json --device H100 -o", "t.json"),
        ("predict --model m.model -o", "m.model"),
        ("predict --shapes-from shapes.txt -o", "shapes.txt"),
        ("predict --merge t.json --estimates", "t.json"),
        ("tune --replay o.csv --budget 9 -o", "o.csv"),
        ("tune --replay in.csv --budget 9 -o o.csv --table", "in.csv"),
        ("tune --replay in.csv --budget 9 -o o.csv --save-model", "o.csv"),
        ("tune --replay in.csv --budget 9 -o o.csv --model m.model --save-model", "m.model"),
        ("tune --replay in.csv --budget 9 --merge t.json -o", "t.json"),
        ("tune --source k.cu --budget 9 -o", "k.cu"),
        ("tune --replay in.csv --budget 9 --shard 1/2 --after o.csv -o", "o.csv"),
        ("tune --gather o.csv -o", "o.csv"),
        ("tune --gather . -o all.csv --table", "o.csv"),
        ("tune --replay in.csv --budget 9 --slurm 2 --print-script -o", "in.csv"),
    ] {
        symlink(scratch.path(input), scratch.path("sub/link")).unwrap();
        for output in [input, &format!("sub/../{input}"), scratch.path(input).to_str().unwrap(), "sub/link"] {
            scratch.run(&format!("{arguments} {output}")).refuses("name another output");
        }
        fs::remove_file(scratch.path("sub/link")).unwrap();
    }
    assert!(contents(&scratch) == before);
}
