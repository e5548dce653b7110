//! The headers and the code that are written.

use kernelseer_clblast::space::Family;

use super::*;

/// The lines of `new` that `old` lacks, without their blanks and zeros. Every old line must remain.
fn added(old: &str, new: &str) -> Vec<String> {
    let mut old = old.lines().peekable();
    let mut added = Vec::new();
    for line in new.lines() {
        if old.next_if_eq(&line).is_none() {
            added.push(line.replace(", 0", "").replace(' ', ""));
        }
    }
    assert_eq!(old.next(), None);
    added
}

#[test]
fn a_new_architecture_gets_its_first_devices_row_and_both_are_marked() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("predict --merge {TABLES} --vendor NVIDIA --architecture SM7.5 --name New --first-choice -o out"))
        .succeeds();
    let written = scratch.read("out/copy_32.hpp");
    let row = "Params{8,8,4,1}},//predictedbykernelseer";
    let expected = [
        "{\"SM7.5\",{".into(),
        format!("{{Name{{\"New\"}},{row}"),
        format!("{{kDeviceNameDefault,{row}"),
        "}},".into(),
    ];
    assert_eq!(added(&fixture("copy"), &written), expected);
    assert!(["SM7.0", "SM7.5", "SM8.0"].map(|name| written.find(name)).is_sorted());
    scratch.run("check out").succeeds().prints("21 device rows (3 predicted)");
}

#[test]
fn predicted_rows_are_never_learnt_from() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("predict --merge {TABLES} --vendor ARM --name New --first-choice -o out --tuner-json out/json"))
        .succeeds();
    let about = |paths: &str| scratch.run(&format!("train {paths} -o m --json")).succeeds().json();
    let before = about(TABLES);
    let after = about("out");
    assert_eq!(after["predicted_rows"], 83);
    assert!(["devices", "tuned_rows", "timings", "kinship"].iter().all(|key| before[key] == after[key]));
}

#[test]
fn a_tuned_row_replaces_a_predicted_one_and_its_copies_but_not_the_reverse() {
    let scratch = Scratch::new();
    // A full search, in which the largest values win.
    let mut results = Vec::new();
    for x in [8, 16, 32] {
        for y in [8, 16, 32] {
            for width in [1, 2, 4, 8] {
                for work in [1, 2, 4, 8] {
                    let row = json!({"COPY_DIMX": x, "COPY_DIMY": y, "COPY_VW": width, "COPY_WPT": work});
                    results.push((row, 1.0 / f64::from(x + y + width + work)));
                }
            }
        }
    }
    scratch.write("a.json", tuner_file("copy", "New", results));
    scratch.run(&format!("predict --merge {TABLES} --vendor ARM --name New --first-choice -o guessed")).succeeds();
    scratch.run("clblast merge a.json --into guessed -o tuned").succeeds();
    let tuned = scratch.read("tuned/copy_32.hpp");
    assert_eq!(tuned.matches("Params{ 32, 32, 8, 8,").count(), 2);
    assert!(!tuned.contains("predicted"));
    let done = scratch.run("predict --merge tuned --vendor ARM --name New --max-work-group 64 -o again").succeeds();
    done.notes("copy_32: the header keeps the device's row");
    assert_eq!(scratch.read("again/copy_32.hpp"), tuned);
}

#[test]
fn a_default_is_computed_only_if_all_its_devices_have_timings() {
    let scratch = Scratch::new();
    // 64 wins on neither, but has the lowest sum of relative times: 1.1 + 1.1 against 1 + 3.
    let time = |best: u32| {
        move |size, work| match size {
            _ if size == best => f64::from(work),
            64 => 1.1 * f64::from(work),
            _ => 3.0 * f64::from(work),
        }
    };
    scratch.write("a.json", gemv_file("A", time(32))).write("b.json", gemv_file("B", time(256)));
    let defaults = |command: &str| {
        scratch.run(&format!("clblast merge {command} -o out")).succeeds();
        let text = scratch.read("out/xgemv/xgemv_32.hpp");
        let rows = text.lines().filter(|line| line.contains("kDeviceNameDefault"));
        let values = rows.map(|line| line.split("Params{ ").nth(1).unwrap());
        values.map(|values| values.split(", 0").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(defaults("a.json b.json"), ["64, 1", "64, 1"]);
    scratch.run("clblast merge a.json -o first").succeeds();
    assert_eq!(defaults("b.json --into first"), ["32, 1", "32, 1"]);
    assert_eq!(defaults("b.json a.json --into first"), ["64, 1", "64, 1"]);
}

#[test]
fn an_awkward_name_gives_cpp_in_which_the_lookup_finds_it() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("database/kernels/copy")).unwrap();
    scratch.write("database/kernels/copy/copy.hpp", "");
    let program = repository("tests/fixtures/clblast/lookup.cpp");
    for name in [
        "Say \"hi\" \\ ??/ */ Größe\\",
        &format!("  {}", "long ".repeat(20).trim()),
        "50 bytes, no more: 0123456789012345678901234567890",
    ] {
        let command = format!("predict --merge {TABLES} --families copy --first-choice --vendor A\"\\ -o out --json");
        let summary = with_name(&scratch, &command, name).succeeds().json();
        let row = values(&row_of(&summary, "copy")["parameters"]);
        let source = program.to_str().unwrap();
        run_program(&scratch, "c++", &["-std=c++11", "-Wall", "-Werror", "-I.", "-Iout", "-olookup", source]);
        let found = run_program(&scratch, scratch.path("lookup").to_str().unwrap(), &[name]);
        assert_eq!(found.stdout, format!("A\"\\ {row:?}\n"));
    }
}

#[test]
fn a_name_that_the_lookup_cannot_match_is_refused_for_headers_only() {
    let scratch = Scratch::new();
    for (name, message) in [
        (format!("{} tail", "x".repeat(49)), "end in a blank"),
        (format!("{}é", "x".repeat(49)), "within a character"),
        ("two\nlines".into(), "control character"),
        ("default".into(), "cannot be a device's name"),
    ] {
        let run = |output: &str| with_name(&scratch, &format!("predict --merge {TABLES} --vendor ARM {output}"), &name);
        run("-o out").refuses(message);
        run("--first-choice --code a.c").succeeds();
        assert!(!scratch.path("out").exists() && scratch.read("a.c").lines().all(|line| !line.starts_with("lines")));
    }
}

#[test]
fn no_output_replaces_an_input() {
    let scratch = Scratch::new();
    scratch.write("copy_32.hpp", fixture("copy")).write("clblast_xgemv_32.json", gemv_file("A", |_, _| 1.0));
    for command in [
        "clblast merge copy_32.hpp --into @tests/fixtures/clblast/tables -o .",
        "predict --merge copy_32.hpp --vendor ARM --name New --code copy_32.hpp",
        "predict --merge copy_32.hpp --device-from clblast_xgemv_32.json --tuner-json .",
        "train . -o copy_32.hpp",
    ] {
        scratch.run(command).refuses("also uses the file");
    }
    assert_eq!(scratch.read("copy_32.hpp"), fixture("copy"));
}

#[test]
fn tuner_files_name_every_kernel_as_the_benchmark_clients_need() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("predict --merge {TABLES} --vendor ARM --name New --precisions 64 --tuner-json out"))
        .succeeds();
    let kernel = |file: std::io::Result<std::fs::DirEntry>| {
        // The clients' own reading of the two lines.
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let value = |key: &str| {
            text.lines().find_map(|line| line.strip_prefix(&format!("  \"{key}\": \""))?.strip_suffix("\","))
        };
        assert!(value("best_parameters").unwrap().split(' ').any(|pair| pair == "PRECISION=64"));
        let family = value("kernel_family").unwrap().replace(['_', '1', '2', '3'], "");
        (family[..1].to_uppercase() + &family[1..]).replace("Xgemmdirect", "XgemmDirect")
    };
    let mut kernels: Vec<String> = std::fs::read_dir(scratch.path("out")).unwrap().map(kernel).collect();
    kernels.sort();
    assert_eq!(kernels, Family::all().map(Family::kernel).collect::<Vec<_>>());
}
