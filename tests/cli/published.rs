//! DBCSR's own tables.

use crate::support::*;

#[test]
#[ignore = "needs published files"]
fn published_tables_pass_and_are_written_back_line_for_line() {
    let scratch = Scratch::new();
    let files = published_files("dbcsr/tables");
    assert_eq!(files.len(), 10);
    for file in files {
        let name = file.file_name().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(&file).unwrap();
        scratch.write(name, &text).run(&format!("check {name}")).succeeds();
        scratch.run(&format!("predict --merge {name} --shapes 32x32x32 -o out.json")).succeeds();
        assert_eq!(scratch.read("out.json").trim_end(), text.trim_end(), "{name}");
    }
}

#[test]
#[ignore = "needs published files"]
fn a_published_table_is_completed_around_its_tuned_lines() {
    let scratch = Scratch::new();
    let tuned = std::fs::read_to_string(published("dbcsr/tables").join("parameters_Mi250.json")).unwrap();
    scratch.write("parameters_Mi250.json", &tuned).run("train parameters_Mi250.json -o m.model").succeeds();
    scratch.run("predict --model m.model --merge parameters_Mi250.json --shapes 4,21,45,80 -o full.json").succeeds();
    scratch.run("check full.json --device Mi250").succeeds().prints("432 autotuned");
    let full = scratch.read("full.json");
    assert!(tuned.lines().all(|line| full.contains(line.trim().trim_end_matches(','))));
}
