//! Training, predicting and scoring.

use super::*;

fn predicted(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("predict --model m --json {flags}")).succeeds().json()["predictions"][0].clone()
}

#[test]
fn a_new_gpu_follows_its_vendor_and_a_known_one_keeps_its_measurement() {
    let scratch = trained();
    let [new, other, known] =
        ["H100", "MI300X", "tesla-v100"].map(|device| predicted(&scratch, &format!("--device {device}")));
    let configurations = [&new, &other, &known].map(|prediction| values(&prediction["configuration"]));
    assert_eq!(configurations, [[32, 4, 3], [8, 4, 3], [32, 4, 3]]);
    assert_eq!([&new["predicted"], &known["predicted"]], [true, false]);
    assert_eq!(known["value"], json!(1.0));
}

#[test]
fn top_lists_different_candidates_and_a_prediction_says_what_it_extrapolates_to() {
    let scratch = trained();
    for device in ["H100", "tesla-v100"] {
        let found = predicted(&scratch, &format!("--device {device} --top 4"));
        let top = found["top"].as_array().unwrap();
        assert_eq!((top.len(), &top[0]["configuration"]), (4, &found["configuration"]));
        let is_in_order = |pair: &[Value]| {
            pair[0]["value"].as_f64() <= pair[1]["value"].as_f64()
                && pair[0]["configuration"] != pair[1]["configuration"]
        };
        assert!(top.windows(2).all(is_in_order), "{found}");
    }
    assert_eq!(predicted(&scratch, "--device tesla-v100")["outside"], json!([]));
    assert_eq!(predicted(&scratch, "--device H100 --size 7")["outside"], json!(["device", "size"]));
    let text = scratch.run("predict --model m --device H100 --top 3").succeeds().notes("extrapolates to this device");
    assert_eq!(text.stdout.matches("estimated").count(), 3);
}

#[test]
fn a_new_size_follows_the_nearest_and_its_time_grows_with_it() {
    let scratch = Scratch::new();
    scratch
        .write("small.json", Card { width: 4, ..OLD }.cache())
        .write("large.json", Card { size: 64_000, ..OLD }.cache());
    scratch.run("train small.json large.json -o m").succeeds();
    for (size, width) in [(1500, 4), (128_000, 32)] {
        let found = predicted(&scratch, &format!("--size {size}"));
        assert_eq!(values(&found["configuration"]), [width, 4, 3]);
        assert!((found["value"].as_f64().unwrap() / (f64::from(size) / 1000.0) - 1.0).abs() < 0.1, "{found}");
    }
}

#[test]
fn predictions_obey_a_t1_file_and_without_one_stay_among_what_ran() {
    let scratch = Scratch::new();
    let gaps = OLD.cache_of(|[x, y, tile]| (x.ilog2() + y.ilog2() + tile) % 2 == 1);
    scratch.write("gaps.json", gaps.clone()).write("free.json", problem(&[]));
    scratch.write("tight.json", problem(&["block_size_x * block_size_y > 1000", "tile / 2 % 1 == 0"]));
    scratch.run("train gaps.json -o m").succeeds();
    let [x, y, tile] = values(&predicted(&scratch, "--device H100")["configuration"]);
    assert!(gaps.contains(&format!("\"{x},{y},{tile}\"")));
    // The tile of 6 was never tried in most such blocks, but its like failed.
    let [x, y, tile] = values(&predicted(&scratch, "--device H100 --problem tight.json")["configuration"]);
    assert!(x * y == 1024 && [2, 4].contains(&tile), "{x} {y} {tile}");
    scratch.write("doomed.json", problem(&["block_size_x * block_size_y == 1024 and tile == 6"]));
    scratch.run("predict --model m --device H100 --problem doomed.json").succeeds().notes("have failed");
}

#[test]
fn any_objective_works_in_either_direction() {
    let scratch = trained();
    scratch.run("train old.json --objective GFLOP/s -o m").succeeds().prints("GFLOP/s (maximised)");
    assert_eq!(predicted(&scratch, "")["value"], 100.0);
    scratch.run("predict --model m -o k.wisdom").refuses("takes the lowest value");
    scratch.run("train old.json --maximize -o m").succeeds();
    assert_eq!(values(&predicted(&scratch, "--device H100")["configuration"])[0], 1);
    scratch.run("train old.json --objective energy -o m").refuses("--objective takes one of time, GFLOP/s");
    scratch.write("watts.json", OLD.cache().replace("GFLOP/s", "power"));
    scratch.run("train watts.json --objective power -o m").refuses("--maximize or --minimize");
}

#[test]
fn files_of_different_kernels_are_not_mixed() {
    let scratch = trained();
    scratch.write("renamed.json", OTHER.cache().replace("stencil", "blur"));
    scratch
        .run("train old.json renamed.json -o n")
        .refuses("renamed.json does not go with old.json: the kernels differ");
    scratch.run("train old.json renamed.json --kernel stencil -o n").succeeds();
    scratch.write("unrolled.json", OTHER.cache().replace("tile", "unroll"));
    scratch.run("train old.json unrolled.json -o n").refuses("it has unroll, and it lacks tile");
    scratch.run("tune --model m --replay unrolled.json --budget 3").refuses("the model is of another kernel");
    scratch.run("train old.json -o old.json").refuses("name another output");
}

#[test]
fn the_order_of_parameters_does_not_matter() {
    let scratch = trained();
    scratch.write(
        "turned.json",
        OTHER.cache().replace(r#"["block_size_x","block_size_y","tile"]"#, r#"["tile","block_size_x","block_size_y"]"#),
    );
    scratch.run("train turned.json old.json -o m").succeeds().prints("Parameters: tile, block_size_x");
    assert_eq!(values(&predicted(&scratch, "--device H100 --problem t1.json")["configuration"]), [32, 4, 3]);
}

#[test]
fn a_file_without_a_device_asks_for_one() {
    let scratch = trained();
    scratch.write("a.json", Card { name: "", ..OLD }.cache()).write("b.json", Card { name: " ", ..OTHER }.cache());
    scratch.run("train old.json a.json -o n").refuses("a.json: it names no GPU; give the name with --device");
    let about = scratch.run("train a.json old.json b.json --device K20 --device MI50 -o n --json").succeeds().json();
    assert_eq!([0, 1, 2].map(|run| about["runs"][run]["device"].clone()), ["K20", "Tesla V100", "MI50"]);
    scratch.run("tune --replay a.json --model m --budget 3").succeeds().notes("--device");
    scratch.run("tune --replay a.json --budget 3 -o out.json").refuses("--device");
}

#[test]
fn winners_alone_make_a_model_and_predictions_are_never_learnt() {
    let scratch = trained();
    scratch.run("kernel-tuner convert old.json other.json -o both.wisdom").succeeds();
    scratch.run("predict --model m --device K20 --merge both.wisdom -o more.wisdom").succeeds();
    scratch.run("train more.wisdom -o m").succeeds().prints("winners only").notes("1 entries are left out");
    assert_eq!(values(&predicted(&scratch, "--device H100 --problem t1.json")["configuration"]), [32, 4, 3]);
}

#[test]
fn scores_stand_beside_the_record_and_text_stays_text() {
    let scratch = trained();
    scratch.write("new.json", Card { name: "=H100", ..OLD }.cache());
    let rows = rows(&scratch.run("score --model m new.json").succeeds().stdout);
    let row = |config: [&str; 3]| rows.iter().find(|row| NAMES.map(|name| row[name].as_str()) == config).unwrap();
    let number = |config, column: &str| row(config)[column].parse::<f64>().unwrap();
    assert!(
        number(["32", "4", "3"], "estimated_share_of_best") > 2.0 * number(["1", "1", "1"], "estimated_share_of_best")
    );
    assert_eq!((number(["32", "32", "6"], "failure_risk"), &*row(["32", "32", "6"])["failure"]), (1.0, "runtime"));
    assert_eq!(rows[0]["device"], "'=H100");
    let first = &scratch.run("score --model m new.json --json").succeeds().json()["scores"][0];
    assert_eq!((&first["device"], first["recorded"].as_f64()), (&json!("=H100"), OLD.time([1; 3])));
}

#[test]
fn a_model_of_version_1_still_opens() {
    let scratch = Scratch::new();
    scratch.run("describe @tests/fixtures/tuner/v1.model").succeeds().prints("A model of scale<");
    let found = scratch.run("predict --model @tests/fixtures/tuner/v1.model --device H200 --json").succeeds().json();
    assert_eq!(found["predictions"][0]["configuration"]["misdeed"], 0);
}

#[test]
fn a_short_run_on_the_same_gpu_does_not_drown_a_long_one_on_another() {
    let scratch = trained();
    let short = Card { name: "H100", size: 900, ..OLD }.cache_of(|[x, y, tile]| x == 1 && y <= 2 && tile <= 3);
    scratch.write("short.json", short).run("train old.json short.json -o m").succeeds();
    assert_eq!(values(&predicted(&scratch, "--device H100 --size 1000")["configuration"]), [32, 4, 3]);
}
