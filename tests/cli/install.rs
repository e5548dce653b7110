//! Completions, the man pages, CUDA 12, and the library beside the command.

use kernelseer::Model;

use crate::support::*;

#[test]
fn the_manual_installs_completions_and_man_pages() {
    let scratch = Scratch::new();
    let home = scratch.path("");
    let scratch = scratch.with("HOME", home);
    crate::manual::follow("docs/reference/install.md", &scratch);
    assert!(scratch.read(".local/share/bash-completion/completions/kernelseer").contains("--shapes-from"));
    assert!(scratch.read(".local/share/man/man1/kernelseer-predict.1").contains(r"\-\-shapes\-from"));
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.run("completions bash").succeeds().stdout);
    for (line, completed) in
        [("pred", "predict"), ("predict --mer", "--merge"), ("kernel-tuner tune --probl", "--problem")]
    {
        let script = format!(
            r#"source ./script; COMP_WORDS=(kernelseer {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _kernelseer kernelseer "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let done = Done::from(scratch.program("bash").args(["-c", &script]).output().unwrap());
        assert_eq!(done.succeeds().stdout.trim(), completed);
    }
}

#[test]
fn other_shells_get_a_script_and_an_unknown_one_a_list() {
    let scratch = Scratch::new();
    scratch.run("completions ZSH").succeeds().prints("#compdef kernelseer").prints("--replace-tuned");
    scratch.run("completions fish").succeeds().prints("complete -c kernelseer").prints("-l replace-tuned");
    scratch.run("completions csh").refuses("bash, elvish, fish");
}

#[test]
fn every_page_that_a_man_page_names_is_written() {
    let scratch = Scratch::new();
    let main = scratch.run("man").succeeds().prints(".TH kernelseer 1").prints("Exit codes").stdout;
    let written = scratch.run("man -o pages/man1 --json").succeeds().json();
    assert_eq!(scratch.read("pages/man1/kernelseer.1").trim_end(), main.trim_end());
    let pages: Vec<_> = written["wrote"].as_array().unwrap().iter().map(|path| path.as_str().unwrap()).collect();
    let text = pages.iter().map(|path| scratch.read(path)).collect::<String>().replace(r"\-", "-");
    let named = text.lines().filter_map(|line| line.strip_suffix("(1)"));
    let mut named: Vec<_> = named.chain(["kernelseer"]).map(|name| format!("pages/man1/{name}.1")).collect();
    named.sort_by_key(|name| pages.iter().position(|page| page == name));
    assert_eq!(named, pages);
    assert!(pages.contains(&"pages/man1/kernelseer-kernel-tuner-tune.1"));
    scratch.run("man -o pages/man1/kernelseer.1").refuses("cannot make this folder");
}

#[test]
#[ignore = "needs NVRTC, and CUDA 12's beside it"]
fn cuda_12_compiles_every_algorithm_and_measures() {
    let scratch = Scratch::with_mock_gpu().with("KERNELSEER_NVRTC", cuda_12());
    let kernels = "m,n,k,algorithm,tile_m,tile_n,w,v,threads,grouping,minblocks\n5,5,5,tiny,,,,,64,16,1\n\
        5,5,5,small,1,1,,,64,16,1\n5,5,5,medium,1,1,,,64,16,1\n5,5,5,largeDB1,1,1,2,2,64,16,1\n5,5,5,largeDB2,1,1,2,2,64,16,1\n";
    scratch.write("kernels.csv", kernels).run("measure kernels.csv -o measured.csv").succeeds();
    let measured = rows(&scratch.read("measured.csv"));
    let seen: Vec<_> = measured.iter().map(|row| (row["compiler"].as_str(), row["status"].as_str())).collect();
    assert_eq!(seen, [("nvrtc 12.9 cubin", "ok"); 5]);

    scratch.run("predict --shapes 5,23 -o t.json").succeeds();
    for target in ["", "--ptx"] {
        scratch.run(&format!("validate t.json --compile-only {target}")).succeeds().prints("nvrtc 12.9");
    }
}

#[test]
fn the_librarys_entries_pass_check_on_every_gpu() {
    let scratch = Scratch::new();
    for device in scratch.run("devices --json").succeeds().json().as_array().unwrap() {
        let model = Model::builtin(device["name"].as_str().unwrap()).unwrap();
        let shapes = [[1, 1, 1], [1, 80, 1], [5, 13, 5], [23, 23, 23], [80, 1, 80], [80, 80, 80]];
        scratch.write("t.json", table(&shapes.map(|[m, n, k]| model.predict(m, n, k).unwrap().to_string())));
        scratch.run(&format!("check t.json --device {}", model.device())).succeeds().prints("6 entries");
    }
}

#[test]
fn the_library_estimates_what_the_command_does() {
    let kernel = Model::open(repository("tests/fixtures/v1.model")).unwrap().predict(13, 32, 7).unwrap();
    let scratch = Scratch::new();
    scratch.write("t.json", table(&[kernel.to_string()]));
    let row = rows(&scratch.run("score t.json --model @tests/fixtures/v1.model").succeeds().stdout).remove(0);
    assert_eq!(row["algorithm"], kernel.algorithm());
    for name in ["tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"] {
        assert_eq!(row[name].parse().ok(), kernel.parameter(name));
    }
    assert!((row["predicted_gflops"].parse::<f64>().unwrap() / kernel.gflops() - 1.0).abs() < 1e-3);
}

#[test]
fn the_librarys_errors_name_file_and_cause_and_its_types_cross_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let error = shared(Model::open(repository("tests/fixtures/opencl/v1.model"))).unwrap_err().to_string();
    assert!(error.contains("v1.model: line 1: this is a model for opencl"), "{error}");
    assert!(shared(Model::builtin("H100").unwrap().predict(4, 0, 4)).unwrap_err().to_string().contains("1..80"));
}

#[test]
fn the_manual_shows_the_example_that_is_built() {
    let [page, example] = ["docs/reference/dbcsr/rust.md", "crates/kernelseer/examples/one_shape.rs"]
        .map(|path| std::fs::read_to_string(repository(path)).unwrap());
    let shown = page.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.lines().all(|line| example.contains(line)), "{shown}");
}
