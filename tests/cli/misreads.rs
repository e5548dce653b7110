//! DBCSR's files that could be misread without a word, or refused for a false reason.

use crate::support::*;

const HEADER: &str = "device,m,n,k,algorithm,threads,grouping,minblocks,us_tuning,origin\n";
const IMPORT: &str = "import in.csv -o out.csv";

/// Observations with these last cells.
fn observations(last_cells: &[&str]) -> String {
    let row = |(grouping, cells)| format!("H100,4,4,4,tiny,32,{grouping},1,{cells}\n");
    HEADER.to_owned() + &(2..).zip(last_cells).map(row).collect::<String>()
}

fn imported(scratch: &Scratch, column: &str) -> Vec<String> {
    rows(&scratch.read("out.csv")).iter().map(|row| row[column].clone()).collect()
}

#[test]
fn an_open_quote_swallows_no_row() {
    let scratch = Scratch::new();
    for cells in [&["9,a", "9,\"b", "9,c"][..], &["9,a", "9,\"b", "9,c\""], &["9,a", "9,\"b"]] {
        scratch.write("in.csv", observations(cells)).run(IMPORT).refuses("in.csv, line 3: a quote is opened here");
    }
    let endless = observations(&["9,\"b"]) + &"note\n".repeat(300_000) + "\"\n";
    scratch.write("in.csv", endless).run(IMPORT).refuses("in.csv, line 2: a quote is opened here");
    scratch.write("in.csv", observations(&["9,\"in two\nlines\"", "9,5\" disk"])).run(IMPORT).prints("2 rows");
}

#[test]
fn no_row_is_taken_for_a_title_or_read_under_another_files_header() {
    let scratch = Scratch::new();
    let whole = observations(&["9,a", "8,b"]);
    let sorted = whole.replace(HEADER, "") + HEADER + "H100,4,4,4,tiny,32,9,1,7,c\n";
    scratch.write("in.csv", sorted).run(IMPORT).refuses("line 1: this row stands above the header, which is in line 3");

    let swapped = whole.replace("grouping,minblocks", "minblocks,grouping");
    scratch.write("in.csv", whole.clone() + &swapped).run(IMPORT).refuses("line 4: this header differs from the first");
    scratch.write("in.csv", whole + "\u{feff}" + &observations(&["7,c"])).run(IMPORT).succeeds().prints("3 rows");
}

#[test]
fn impossible_times_are_left_out_with_a_warning() {
    let scratch = Scratch::new();
    let done = scratch.write("in.csv", observations(&["9.5,", "0,", "-1,", "0.0095,", "inf,", "1e20,"])).run(IMPORT);
    done.succeeds().notes("line 3: us_tuning is 0 microseconds, which is impossible on the H100. 5 such values");
    assert_eq!(imported(&scratch, "us_tuning"), ["9.50"]);

    let trial = |speed| format!("OK Kernel_dnt_tiny m 4 n 4 k 4 threads 32 grouping 2 minblocks 1 GFlop/s {speed}\n");
    scratch.write("H100.log", ["0", "204.864", "-1", "7e6"].map(trial).concat());
    scratch.run("import H100.log -o out.csv").succeeds().notes("line 1: the speed is 0 GFLOP/s").notes("3 such");
    assert_eq!(imported(&scratch, "us_tuning"), ["10.00"]);

    let mut entries: Vec<String> = (4..15).map(|k| entry(k, TUNED)).collect();
    entries[1] = entries[1].replace("100.50", "7e6");
    let done = scratch.write("H100.json", table(&entries)).run("train H100.json --from-nothing -o m").succeeds();
    done.notes("H100.json, line 3: perf is 7000000 GFLOP/s").prints("10 autotuned entries");
}

#[test]
fn an_impossible_speed_is_not_learnt_from_an_opencl_table() {
    let text = std::fs::read_to_string(repository("tests/fixtures/opencl/tune_multiply_mixed.csv")).unwrap();
    let mut cells: Vec<&str> = text.lines().nth(1).unwrap().split(';').collect();
    let scratch = Scratch::new();
    scratch.write("t.csv", &text).run("train t.csv -o clean.model").succeeds();
    for speed in ["-1", "9e9"] {
        cells[2] = "77";
        cells[6] = speed;
        scratch.write("t.csv", format!("{text}{}\n", cells.join(";")));
        scratch.run("train t.csv -o m").succeeds().notes("which is impossible on the GPU, and is left out");
        assert!(scratch.bytes("m") == scratch.bytes("clean.model"));
    }
}

#[test]
fn trials_that_share_a_line_and_failures_of_two_kinds_are_all_imported() {
    let scratch = Scratch::new();
    let trial = |group| format!("OK Kernel_dnt_tiny m 4 n 4 k 4 threads 32 grouping {group} minblocks 1 GFlop/s 99 ");
    scratch.write("H100.log", trial(2) + &trial(3) + "\n").run("import H100.log -o out.csv").succeeds();
    assert_eq!(imported(&scratch, "grouping"), ["2", "3"]);

    let failed = observations(&[",hang", ",wrong_result"]).replace("origin", "status").replace(",32,3,", ",32,2,");
    scratch.write("in.csv", failed).run(IMPORT).succeeds();
    assert_eq!(imported(&scratch, "status"), ["hang", "wrong_result"]);
}

#[test]
fn a_file_that_is_something_else_is_refused_as_what_it_is() {
    let scratch = Scratch::new();
    let conflict = |above: &str, side: &str| format!("{above}<<<<<<< HEAD\n{side}\n=======\n{side}\n>>>>>>> theirs\n");
    for (contents, cause) in [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n".into(), "run `git lfs pull`"),
        (conflict(HEADER, ""), "line 2: this is the marker of a merge conflict"),
        (conflict("[\n", &entry(4, TUNED)), "line 2: this is the marker of a merge conflict"),
        (conflict("", "[]"), "line 1: this is the marker of a merge conflict"),
        (r#"{"Results": [{"Duration": 1}]}"#.into(), "JSON of no known kind"),
        ("[{\"a\": 2}, 1]".into(), "JSON of no known kind"),
        ("\n<!doctype html>\n".into(), "a web page; download the raw file"),
        ("PK\x03\x04\0".into(), "save it as CSV"),
    ] {
        scratch.write("in", contents);
        for reader in ["train in --device H100 -o m", "score in", "predict --shapes-from in"] {
            scratch.run(reader).notes("error: in").refuses(cause);
        }
    }
}

#[test]
fn a_table_below_a_comment_or_in_a_fence_is_refused_as_a_table() {
    let scratch = Scratch::new();
    for above in ["// From the cluster", "```json"] {
        scratch.write("t.json", format!("{above}\n{}", table(&[entry(4, TUNED)])));
        for reader in ["train t.json --device H100 -o m", "score t.json", "predict --shapes-from t.json"] {
            scratch.run(reader).refuses("t.json: not a DBCSR table: expected value at line 1");
        }
    }
}

#[test]
fn rows_past_the_limit_are_refused_without_being_parsed_also_across_files() {
    let scratch = Scratch::new();
    let start = observations(&[]) + &"H100,4,4,4,tiny,32,2,1,9,\n".repeat(200_001);
    scratch.write("start.csv", &start).write("all.csv", start + &"1\n".repeat(12_800_000));
    scratch.write("rest.csv", observations(&[]) + &"1\n".repeat(12_800_000));
    for arguments in [
        "score all.csv",
        "train all.csv -o m",
        "import start.csv rest.csv -o out.csv",
        "tune --gather start.csv rest.csv -o out.csv",
        "tune --gather start.csv -o rest.csv",
    ] {
        scratch.run(arguments).refuses(".csv: this makes more rows than the limit of 13 million");
    }
    let wide = observations(&[]).replace("us_tuning", "us_full") + &"H100,4,4,4,tiny,32,2,1,9,\n".repeat(200_001);
    scratch.write("wide.csv", wide + &"2\n".repeat(9_900_000));
    scratch.run("train wide.csv -o m").refuses("wide.csv: this makes more rows than the limit of 10 million");
}

#[test]
fn a_list_past_the_limit_is_refused() {
    let scratch = Scratch::new();
    scratch
        .write("t.json", format!("[{}{{}}]", "{},".repeat(1_024_000)))
        .run("check t.json")
        .refuses("limit of 1024000");
    let long = entry(4, &format!("{TUNED}, \"more\": [{}0]", "0,".repeat(1 << 19)));
    scratch.write("t.json", table(&[long])).run("score t.json").refuses("line 2: the entry is longer than the limit");
}

#[test]
fn names_from_files_stay_text_in_a_terminal_and_in_a_spreadsheet() {
    let scratch = Scratch::new();
    scratch.write("in.csv", observations(&["9,=1+1", "9,@x"])).run(IMPORT).succeeds();
    assert_eq!(imported(&scratch, "origin"), ["'=1+1", "'@x"]);
    scratch.run("import out.csv -o again.csv").succeeds();
    assert_eq!(scratch.read("again.csv"), scratch.read("out.csv"));

    let name = "\x1b[2J\u{9b}.csv";
    scratch.write(name, observations(&["9,\x1b[31m"]));
    for arguments in [format!("import {name} -o o.csv"), format!("score {name}"), format!("check {name}")] {
        let done = scratch.run(&arguments);
        let shown = done.stdout + &done.stderr;
        assert!(shown.contains("\\u001b[") && !shown.contains(['\x1b', '\u{9b}']), "{shown}");
    }
    assert_eq!(scratch.run(&format!("import {name} -o o.csv --json")).json()["read"][0]["file"], name);
}

#[test]
fn a_name_that_seems_to_say_another_gpu_is_not_taken_for_an_h100_unwarned() {
    let scratch = Scratch::new();
    scratch.write("mi400.csv", first_rows(3));
    scratch.run("import mi400.csv -o out.csv").succeeds().notes("if mi400 is your GPU, say so with --device");
}
