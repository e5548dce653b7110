//! No output destroys a measurement.

use std::fs;

use super::*;

fn predict(flags: &str) -> String {
    format!("predict --merge {TABLES} --vendor ARM --name New --precisions 32 --first-choice {flags}")
}

fn backups(scratch: &Scratch) -> Vec<String> {
    scratch.shell("find . -name '*~' | sort").succeeds().stdout.lines().map(|line| line[2..].into()).collect()
}

#[test]
fn predictions_replace_each_other_without_a_backup() {
    let scratch = Scratch::new();
    let outputs = "-o out --tuner-json out --code out/rows.h --code rows.hpp --code rows.py.gz";
    scratch.run(&predict(outputs)).succeeds();
    let first = scratch.read("rows.hpp");
    scratch.run(&predict(outputs).replace("ARM", "AMD")).succeeds();
    assert!(!scratch.read("rows.hpp").lines().skip(3).eq(first.lines().skip(3)));
    assert_eq!(backups(&scratch), [""; 0]);
    scratch.shell("zcat rows.py.gz").succeeds().prints("import pyclblast");
}

#[test]
fn timings_and_measured_rows_are_kept_beside_what_replaces_them() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("out")).unwrap();
    scratch.write("out/clblast_copy_32.json", few_timings("New"));
    let outputs = "-o out --code rows.c --code rows.cpp --code rows.py";
    scratch.run(&predict(&format!("--known out/clblast_copy_32.json {outputs}"))).succeeds();
    let names = ["out/clblast_copy_32.json", "out/copy_32.hpp", "rows.c", "rows.cpp", "rows.py"];
    let before = names.map(|name| scratch.read(name));

    scratch.run(&predict(&format!("--tuner-json out {outputs}"))).succeeds().notes("kept as the backup");
    let kept = names.map(|name| format!("{name}.~1~"));
    assert_eq!(backups(&scratch), kept);
    assert_eq!(kept.map(|name| scratch.read(&name)), before);
    assert_eq!(scratch.run("train out -o m --json").succeeds().json()["timings"], 0);
}

#[test]
fn code_that_the_user_has_written_or_changed_is_kept() {
    let scratch = Scratch::new();
    scratch.write("main.c", "int main() {}\n").run(&predict("--code main.c")).succeeds();
    scratch.write("main.c", scratch.read("main.c") + "int main() {}\n").run(&predict("--code main.c")).succeeds();
    assert_eq!(backups(&scratch), ["main.c.~1~", "main.c.~2~"]);
}

#[test]
fn headers_are_updated_in_place_and_a_replaced_tuned_row_is_kept() {
    let scratch = Scratch::new();
    scratch.write("a.json", gemv_file("Maple", |size, work| f64::from(size * work)));
    scratch.run("clblast merge a.json -o tables").succeeds();
    scratch.run("predict --merge tables --vendor ARM --name New --first-choice -o tables").succeeds();
    assert!(scratch.read("tables/xgemv/xgemv_32.hpp").contains("New") && backups(&scratch).is_empty());

    scratch.write("a.json", gemv_file("Maple", |size, work| 2000.0 - f64::from(size * work)));
    scratch.run("clblast merge a.json --into tables -o tables").succeeds();
    assert_eq!(backups(&scratch), ["tables/xgemv/xgemv_32.hpp.~1~"]);
}

#[test]
fn an_output_that_is_read_only_locked_or_another_output_is_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    scratch.write("a.json", gemv_file("Maple", |size, work| f64::from(size * work)));
    let replay = format!("tune --merge {TABLES} --replay a.json -o run");
    scratch.run(&replay).succeeds();
    scratch
        .shell("ln -s run link; ln -s run/clblast_xgemv_32.json journal.h; touch fixed.h; chmod a-w fixed.h")
        .succeeds();
    let journal = scratch.read("run/clblast_xgemv_32.json");

    scratch.run(&predict("-o run --code link/copy_32.hpp")).refuses("also uses the file");
    scratch.run(&predict("--code rows.h --code ./rows.h")).refuses("also uses the file");
    scratch.run(&format!("{replay} --code journal.h")).refuses("also uses the file");
    scratch.run(&predict("-o run --code fixed.h")).refuses("read-only");
    let running = fs::File::open(scratch.path("run/clblast_xgemv_32.json")).unwrap();
    running.lock().unwrap();
    scratch.run(&predict("-o run --tuner-json link")).refuses("another run is writing this file");
    assert_eq!(fs::read_dir(scratch.path("run")).unwrap().count(), 1);
    assert_eq!(scratch.read("run/clblast_xgemv_32.json"), journal);
}
