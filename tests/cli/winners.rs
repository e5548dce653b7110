//! Learning from tuned tables alone, and `evaluate`.

use serde_json::Value;

use crate::support::*;

/// A table of 96 shapes whose winners follow a rule: the grouping is 5 for an even k, else 20.
pub fn planted() -> String {
    let line = |i: u32| {
        let m = 6 + i % 4;
        let n = 6 + i / 4 % 4;
        let k = 4 + i / 16;
        format!(
            r#"{{"m": {m}, "n": {n}, "k": {k}, "tile_m": 2, "tile_n": 2, "threads": 32, "grouping": {}, "minblocks": 1, "algorithm": "medium", "perf": {}, "source": "autotuned"}}"#,
            if k.is_multiple_of(2) { 5 } else { 20 },
            2 * m * n * k
        )
    };
    let entries: Vec<String> = (0..96).map(line).collect();
    table(&entries)
}

#[test]
fn a_table_alone_teaches_its_rule_and_nothing_beyond_the_autotuner() {
    let scratch = Scratch::new();
    let done = scratch.write("V100.json", planted()).run("train V100.json --from-nothing -o m.model --json").succeeds();
    assert!(done.json()["model"]["prior"].is_null() && done.json()["model"]["scope"] == "autotuner");
    let done = scratch.run("predict --model m.model --shapes 10x8x6,10x8x7,40x40x40 --top 1 --json").succeeds();
    let top = &done.json()["top"];
    let grouping = |place: usize| top[place]["parameters"]["grouping"].as_u64().unwrap();
    assert!(grouping(0) == 5 && grouping(1) == 20, "{top}");
    assert!(top[0]["parameters"]["tile_m"] == 2 && top[0]["parameters"]["tile_n"] == 2, "{top}");
    assert_eq!([&top[0]["outside"], &top[2]["outside"]].map(Value::to_string), ["[]", r#"["shape"]"#]);
    scratch.run("predict --model m.model --shapes 8 --workload short").succeeds().notes("no such workload");
    scratch.run("predict --model m.model --shapes 8 -o t.json").succeeds().prints("for the workload \"tuning\".");
}

#[test]
fn devices_are_pooled_only_when_asked_and_then_called_transfer() {
    let scratch = Scratch::new();
    scratch.write("P100.json", planted()).write("V100.json", planted());
    scratch.run("train P100.json V100.json -o m.model").refuses("--transfer-to GPU pools devices");
    scratch
        .run("train P100.json V100.json --device A100 -o m.model")
        .refuses("its name says P100, but --device says A100");
    let done = scratch.run("train P100.json V100.json --from-nothing --transfer-to A100 -o m.model").succeeds();
    done.prints("Device: A100, by transfer from the V100").notes("The P100 adds nothing");
    let done = scratch.run("predict --model m.model --shapes 8 --top 1 --json").succeeds();
    assert!(done.json()["transfer"] == true && done.json()["top"][0]["outside"][0] == "device");
    // The same waves on 108 multiprocessors as with 5 or 20 on 80.
    assert!([4, 15].contains(&done.json()["top"][0]["parameters"]["grouping"].as_u64().unwrap()));
    done.notes("no data of the A100").notes("transfer, not measurement");
}

#[test]
fn winners_are_evaluated_by_shape_region_and_device_with_their_limit_stated() {
    let scratch = Scratch::new();
    scratch.write("P100.json", planted()).write("V100.json", planted());
    let summary = scratch.run("evaluate P100.json V100.json --from-nothing --folds 2 --json").succeeds().json();
    let findings = summary["findings"].as_array().unwrap();
    let held_out: Vec<_> =
        findings.iter().take(3).map(|found| format!("{} {}", found["split"], found["shapes"])).collect();
    // Sides of up to 8 leave 3 * 3 * 5 shapes to learn from.
    assert_eq!(held_out.join(", "), r#""shape" 96, "region" 51, "device" 96"#);
    assert_eq!(findings.len(), 6);
    let scores = &findings[0]["scores"];
    assert!(scores[0]["winner_in_first"][2].as_f64().unwrap() > 0.8 && scores[0]["first_1"].is_null());
    assert!(scores[2]["method"] == "nearest shape" && scores[2]["same_tile"] == 1.0);
    assert!(summary["unknown"].as_str().unwrap().contains("cannot be known without a GPU"));
    scratch.run("evaluate P100.json --by device").refuses("two GPUs");
}

#[test]
fn the_built_in_model_is_scored_on_held_out_measurements_only() {
    let scratch = Scratch::new();
    let done =
        scratch.run("evaluate @training_data/scoring/h100_held_out.csv.gz --model @models/h100.model --folds 2 --json");
    let finding = &done.succeeds().json()["findings"][0];
    let figure = |method: usize, name: &str| finding["scores"][method][name].as_f64().unwrap();
    assert!((0.85..=0.95).contains(&finding["coverage"].as_f64().unwrap()), "{finding}");
    assert!(0.95 < figure(0, "first_1") && figure(0, "first_1") < figure(0, "first_3") && figure(0, "first_8") <= 1.0);
    assert!(figure(1, "first_1") < 0.5 && figure(0, "rank_correlation") > figure(3, "rank_correlation"));
    let done = scratch.write("in.csv", first_rows(200)).run("evaluate in.csv --model @models/h100.model");
    done.refuses("learnt from every shape");
}

#[test]
fn a_fold_never_sees_its_own_shapes() {
    // Each shape's level is arbitrary, so only a model that saw it could estimate it.
    let text = first_rows(360);
    let scaled = |(line, row): (&str, Row)| {
        let [m, n, k] = ["m", "n", "k"].map(|side| row[side].parse::<u32>().unwrap());
        let us = row["us_tuning"].parse::<f64>().unwrap() * f64::from(1 + (m * 7 + n * 13 + k * 29) % 11);
        line.replacen(&format!(",{},", row["us_tuning"]), &format!(",{us},"), 1) + "\n"
    };
    let lines: String = text.lines().skip(1).zip(rows(&text)).map(scaled).collect();
    let scratch = Scratch::new();
    let done = scratch.write("in.csv", first_rows(0) + &lines).run("evaluate in.csv --by shape --folds 2 --json");
    assert!(done.succeeds().json()["findings"][0]["time_error"].as_f64().unwrap() > 0.3);
}
