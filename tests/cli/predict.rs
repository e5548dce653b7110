//! `predict`: tables, merging and workloads.

use crate::support::*;

#[test]
fn a_table_has_dbcsrs_layout_and_does_not_depend_on_the_cores() {
    let scratch = Scratch::new();
    scratch.run("predict --shapes 1,2,23,79,80 -o t.json").succeeds().notes("Model: built in (H100, kernel set dbcsr");
    scratch.run("check t.json").succeeds().prints("125 entries (0 autotuned, 125 predicted)");
    let text = scratch.read("t.json");
    assert!(text.starts_with("[\n{\"m\": 1, \"n\": 1, \"k\": 1, ") && text.ends_with("\"}\n]\n"));
    for line in text.lines().filter(|line| line.len() > 1) {
        let outline: String = line.trim_end_matches(',').chars().filter(|c| !c.is_ascii_digit()).collect();
        let algorithm = outline.split('"').nth_back(5).unwrap();
        let sizes = match algorithm {
            "tiny" => "",
            "largeDB" => r#""tile_m": , "tile_n": , "w": , "v": , "#,
            _ => r#""tile_m": , "tile_n": , "#,
        };
        let end =
            format!(r#""threads": , "grouping": , "minblocks": , "algorithm": "{algorithm}", "source": "predicted"}}"#);
        assert_eq!(outline, format!(r#"{{"m": , "n": , "k": , {sizes}{end}"#));
    }
    assert_eq!(Scratch::new().with("RAYON_NUM_THREADS", "1").run("predict --shapes 1,2,23,79,80").stdout, text);
}

#[test]
fn entries_for_another_device_obey_its_limits() {
    let scratch = Scratch::new();
    for device in ["Mi250", "K20X"] {
        scratch
            .run(&format!("predict --shapes 3..5,80 -o parameters_{device}.json"))
            .succeeds()
            .notes("carried over from the H");
        scratch.run(&format!("check parameters_{device}.json")).succeeds();
    }
}

#[test]
fn merging_keeps_tuned_lines_and_predicted_ones_outside_the_shapes() {
    let oddly_spaced = entry(4, TUNED).replace(": ", ":");
    let old = [oddly_spaced, entry(6, PREDICTED), entry(9, PREDICTED)];
    let scratch = Scratch::new();
    let done = scratch.write("t.json", table(&old)).run("predict --merge t.json --shapes 4x4x4,4x4x5,4x4x6 -o t.json");
    done.succeeds().prints("expects to beat 1 of the 1 autotuned entries");
    let text = scratch.read("t.json");
    let lines: Vec<_> = text.lines().map(|line| line.trim_end_matches(',')).collect();
    assert_eq!(lines.len(), 6);
    assert_eq!([lines[1], lines[4]], [&old[0], &old[2]]);
    assert!(lines[2].contains(r#""k": 5"#) && lines[3].contains(r#""k": 6"#) && lines[3] != old[1]);
}

#[test]
fn tuned_entries_are_replaced_only_above_the_threshold() {
    let scratch = Scratch::new();
    scratch.write("t.json", table(&[entry(4, TUNED)]));
    for (threshold, replaced) in [("", 1), ("10%", 1), ("50", 0)] {
        let done =
            scratch.run(&format!("predict --merge t.json --shapes 4x4x4 -o o.json --json --replace-tuned {threshold}"));
        assert_eq!(done.succeeds().json()["table"]["tuned_replaced"], replaced);
        assert_eq!(scratch.read("o.json").matches("predicted").count(), replaced);
    }
}

#[test]
fn top_lists_the_choice_first_and_then_slower_alternatives() {
    let top = Scratch::new().run("predict --shapes 23x23x23 --top 4 --json").succeeds().json()["top"].take();
    let relative: Vec<_> = top.as_array().unwrap().iter().map(|line| line["relative"].as_f64().unwrap()).collect();
    assert!(relative.len() == 4 && relative[0] == 1.0 && relative.is_sorted_by(|a, b| a >= b), "{relative:?}");
    let table = Scratch::new().run("predict --shapes 23x23x23").json();
    assert!(top[0]["parameters"].as_object().unwrap().iter().all(|(name, value)| table[0][name] == *value));
}

#[test]
fn a_small_stack_gets_shorter_groups_than_a_large_one() {
    let grouping = |workload: &str| {
        Scratch::new().run(&format!("predict --shapes 13x32x5 {workload}")).json()[0]["grouping"].as_u64()
    };
    assert!(grouping("--stack-size 1500 --run-length 16") < grouping("--stack-size 30000 --run-length 16"));
}

#[test]
fn bad_input_is_refused_and_the_old_output_stays() {
    let scratch = Scratch::new();
    let model = std::fs::read(repository("models/h100.model")).unwrap();
    let mut flipped = model.clone();
    flipped[50_000] ^= 1;
    scratch.write("cut.model", &model[..5000]).write("flipped.model", flipped).write("empty.model", "");
    scratch.write("new.model", [b"kernelseer-model dbcsr 9", &model[24..]].concat());
    scratch
        .write("bad.json", table(&[entry(4, TUNED).replace(r#""minblocks": 1"#, r#""minblocks": 5"#)]))
        .write("o.json", "old");
    for (arguments, message) in [
        ("--shapes 0..4", "dimension 0 is outside 1..80"),
        ("--shapes 4x4x81", "dimension 81 is outside 1..80"),
        ("--device GTX", "unknown device"),
        ("--stack-size 0", "stack size 0 is outside"),
        ("--run-length 9..2", "run lengths 9..2"),
        ("--model cut.model", "cut.model: the model is cut short or damaged"),
        ("--model flipped.model", "checksum does not match"),
        ("--model empty.model", "empty.model: the file is empty"),
        ("--model bad.json", "bad.json: line 1: not a model"),
        ("--model new.model", "new.model: line 1: model format 9 is newer"),
        ("--model o.json", "name another output"),
        ("--merge bad.json", "bad.json, line 2: 4x4x4: DBCSR's loader would refuse it"),
    ] {
        scratch.run(&format!("predict -o o.json {arguments}")).refuses(message);
        assert_eq!(scratch.read("o.json"), "old");
    }
    scratch.run("predict -o absent/o.json").refuses("absent/o.json: cannot write it");
}

#[test]
fn no_output_replaces_an_input_and_only_what_was_measured_gets_a_backup() {
    let scratch = Scratch::new();
    scratch.write("mine.json", r#"{"name": "Mine", "like": "A100"}"#).write("t.json", table(&[entry(4, TUNED)]));
    for flags in
        ["-o ./mine.json", "--estimates mine.json", "--merge t.json --estimates t.json", "-o a --estimates ./a"]
    {
        scratch.run(&format!("predict --shapes 5 --device mine.json {flags}")).refuses("also uses the file");
    }
    let backups =
        |flags: &str| scratch.run(&format!("predict {flags}")).succeeds().stderr.matches("the backup").count();
    scratch.write("e.csv", first_rows(3));
    assert_eq!(backups("--shapes-from ./t.json --merge t.json -o t.json"), 0);
    assert_eq!(backups("--shapes 5 -o t.json --estimates e.csv"), 2);
    assert_eq!(backups("--shapes 6 -o t.json --estimates e.csv"), 0);
}
