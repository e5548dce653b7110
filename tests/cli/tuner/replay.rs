//! The search and its evaluation, on recorded runs.

use super::*;

const NEW: Card = Card { name: "NVIDIA H100", size: 1000, width: 16 };

fn with_new() -> Scratch {
    let scratch = trained();
    scratch.write("new.json", NEW.cache());
    scratch
}

#[test]
fn a_model_finds_a_new_optimum_in_a_few_measurements_and_nothing_needs_more() {
    let scratch = with_new();
    for (model, budget) in [("--model m", 8), ("", 45)] {
        let command = format!("tune --problem t1.json {model} --replay new.json --budget {budget} --json --seed 3");
        let summary = scratch.run(&command).succeeds().json();
        assert_eq!((&summary["measurements"], &summary["best_time"]), (&json!(budget), &json!(1.0)));
        assert_eq!((&summary["replay"], summary["default_time"].as_f64()), (&json!(true), NEW.time([1; 3])));
    }
}

#[test]
fn failures_count_and_a_budget_ends_with_the_space() {
    let scratch = with_new();
    scratch.write("t1.json", problem(&["block_size_x == 32 == block_size_y"]));
    let summary =
        scratch.run("tune --problem t1.json --replay new.json --budget 99 --json").succeeds().notes("stands in").json();
    assert_eq!((&summary["measurements"], &summary["failures"]), (&json!(6), &json!({"runtime": 2})));
    scratch.run("tune --replay new.json --budget 1m").refuses("a replay takes no time");
    scratch.run("tune --replay new.json").refuses("--budget");
}

#[test]
fn the_seed_fixes_the_search() {
    let scratch = with_new();
    let [one, again, other] = [("a", 1), ("b", 1), ("c", 2)].map(|(name, seed)| {
        scratch.run(&format!("tune --replay new.json --budget 15 --seed {seed} -o {name}")).succeeds();
        scratch.read(name)
    });
    assert!(one == again && one != other);
}

#[test]
fn a_cache_is_resumed_from_wherever_it_was_cut() {
    let scratch = with_new();
    let tune = |budget| scratch.run(&format!("tune --model m --replay new.json --budget {budget} -o out.json"));
    tune(3).succeeds();
    let text = scratch.read("out.json");
    let first = text.lines().find(|line| line.contains("\"time\":")).unwrap();
    for cut in [9, text.find(first).unwrap() + 5, text.len() - 20, text.len() - 3, text.len() - 2, text.len()] {
        scratch.write("out.json", &text[..cut]);
        tune(5).succeeds();
        assert_eq!(parsed(&scratch, "out.json")["cache"].as_object().unwrap().len(), 5);
        assert!(scratch.read("out.json").contains(first) && scratch.read("out.json").ends_with("}\n}"));
    }
}

#[test]
fn an_output_that_holds_anything_else_is_left_as_it_is() {
    let scratch = with_new();
    scratch.write("copy.json", NEW.cache()).write("notes.txt", "mine");
    for (name, cause) in
        [("old.json", "Tesla V100"), ("copy.json", "replayed and live"), ("notes.txt", "JSON"), ("t1.json", "no cache")]
    {
        let before = scratch.read(name);
        scratch.run(&format!("tune --replay new.json --budget 3 -o {name}")).refuses(cause);
        assert_eq!(scratch.read(name), before);
    }
}

#[test]
fn bad_expressions_are_named() {
    let scratch = with_new();
    for (restriction, cause) in [
        ("tile_size > 1", "`tile_size > 1`: unknown name tile_size"),
        ("tile > 1 && tile < 4", "`tile > 1 && tile < 4`: syntax error"),
        ("8 % (tile - 2) == 0", "`8 % (tile - 2) == 0`: division by zero"),
        ("tile > 6", "satisfies the restrictions"),
        ("tile < 2**10**10", "`tile < 2**10**10`: a number is beyond the limit"),
    ] {
        scratch.write("t1.json", problem(&[restriction]));
        for command in [
            "check t1.json",
            "predict --model m --problem t1.json",
            "tune --problem t1.json --replay new.json --budget 5",
        ] {
            scratch.run(command).notes("t1.json").refuses(cause);
        }
    }
    scratch.write("t1.json", problem(&[]).replace("range(1, 7)", "range(10**12)"));
    scratch.run("check t1.json").refuses("the values of tile: `list(range(10**12))`: a list is longer than the limit");
}

#[test]
fn a_billion_combinations_are_searched_within_a_gigabyte() {
    let scratch = with_new();
    scratch.write(
        "t1.json",
        problem(&["tile % 7 != 3"])
            .replace("[2**i for i in range(7)]", "range(1, 1001)")
            .replace("(1, 7)", "(1, 1001)"),
    );
    let script = format!("ulimit -d 1000000; exec {BINARY} predict --model m --device H100 --problem t1.json --json");
    let found = Done::from(scratch.program("sh").args(["-c", &script]).output().unwrap()).succeeds().json();
    let [x, y, tile] = values(&found["predictions"][0]["configuration"]);
    assert!((16..=64).contains(&x) && (3..=8).contains(&y) && [2, 4].contains(&tile), "{found}");
}

#[test]
fn evaluate_leaves_each_gpu_out_and_shows_baselines() {
    let scratch = with_new();
    let summary = scratch
        .run("kernel-tuner evaluate old.json other.json new.json --seeds 2 --budgets 1,12 --json")
        .succeeds()
        .json();
    let merit = |method: &str, budget: usize| summary["merits"][method][budget].as_f64().unwrap();
    // No GPU shares its optimum with another, so a perfect first choice would mean a leak.
    assert!(merit("model", 0) < 0.9 && merit("model", 1) == 1.0 && merit("random", 1) < 0.9, "{summary}");
    assert_eq!(summary["cases"].as_array().unwrap().len(), 3 * 4);
    scratch
        .run("kernel-tuner evaluate new.json --model m --seeds 1 --methods model")
        .succeeds()
        .prints("Replayed, not measured");
    scratch.run("kernel-tuner evaluate old.json --model m").refuses("was trained on Tesla V100");
}

#[test]
fn entries_that_a_narrower_problem_forbids_stay_in_the_cache_but_never_win() {
    let scratch = with_new();
    scratch.run("tune --model m --replay new.json --budget 10 -o out.json").succeeds();
    scratch.write("t1.json", problem(&["block_size_x == 2 == block_size_y"]));
    let command = "tune --problem t1.json --replay new.json --budget all -o out.json --json";
    let summary = scratch.run(command).succeeds().notes("10 entries are no longer allowed").json();
    assert_eq!((values(&summary["best_configuration"]), &summary["measurements"]), ([2, 2, 3], &json!(6)));
    assert_eq!(parsed(&scratch, "out.json")["cache"].as_object().unwrap().len(), 16);
}
