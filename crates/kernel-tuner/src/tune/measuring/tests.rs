//! Whole runs on a simulated bench.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value as Json, json};

use super::*;
use crate::table::TableOptions;
use crate::testing::{Folder, SimulatedBench, config, problem, run, t1};
use crate::tune::Options;

/// Live runs over x from 1 to 100, of which 1 is the default, into one cache and one table.
struct Scenario {
    folder: Folder,
    shard: Option<Shard>,
    interrupt: Interrupt,
}

impl Scenario {
    fn new() -> Self {
        Self { folder: Folder::new(), shard: None, interrupt: Interrupt::default() }
    }

    fn tune(&self, budget: &str, mut time_of: impl FnMut(i64) -> Option<f64>) -> Result<Json> {
        let options = Options {
            budget: Some(budget.parse()?),
            output: Some(self.folder.path("cache.json")),
            table: Some(TableOptions { path: self.folder.path("table.json"), format: None, merge: None }),
            ..Options::default()
        };
        let plan = Plan::new(options, Some(problem(&t1("range(1, 101)", &[]))))?;
        let heading = Heading::new(&plan.kernel, &run("GPU", 9, Vec::new()), &plan.objective);
        let tuner = Tuner {
            plan: &plan,
            cache: CacheJournal::new(heading, Origin::live("hash")),
            default: Some(config(&[1])),
            part: self.shard.map(|shard| Part { shard, after: None }),
            interrupt: &self.interrupt,
        };
        Ok(json!(tuner.run(&mut SimulatedBench::new(|values| time_of(values[0])))?))
    }

    /// A file that has to be whole JSON.
    fn read(&self, name: &str) -> Json {
        serde_json::from_str(&fs::read_to_string(self.folder.path(name)).unwrap()).unwrap()
    }

    fn entries_in_cache(&self) -> usize {
        self.read("cache.json")["cache"].as_object().unwrap().len()
    }
}

/// 1 ms at 50, and 2% more for each step from there.
fn valley(x: i64) -> Option<f64> {
    Some((50 + (x - 50).abs()) as f64 / 50.0)
}

#[test]
fn a_second_run_adds_what_the_budget_has_left() {
    let scenario = Scenario::new();
    scenario.tune("5", valley).unwrap();
    let summary = scenario.tune("8", valley).unwrap();
    assert_eq!((&summary["measurements"], &summary["new_measurements"]), (&json!(8), &json!(3)));
    assert_eq!(summary["default_time"], 1.98);
    assert_eq!(scenario.entries_in_cache(), 8);
}

/// Gives `first` when a configuration is timed for the first time, and `later` from then on.
fn changing(first: impl Fn(i64) -> Option<f64>, later: impl Fn(i64) -> Option<f64>) -> impl FnMut(i64) -> Option<f64> {
    let mut seen = HashSet::new();
    move |x| if seen.insert(x) { first(x) } else { later(x) }
}

/// One key's value for each item of a list.
fn each(list: &Json, pointer: &str) -> Json {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn a_lucky_first_timing_wins_the_search_and_loses_the_final() {
    let scenario = Scenario::new();
    let lucky = |x| if x == 90 { Some(0.5) } else { valley(x) };
    // By the final the GPU is also twice as slow, so that every time of the search would beat the winner's.
    let summary = scenario.tune("100", changing(lucky, |x| valley(x).map(|time| 2.0 * time))).unwrap();
    assert_eq!(summary["best_configuration"], json!({"x": 50}));
    assert_eq!([&summary["best_time"], &summary["best_value"], &summary["default_time"]], [2.0, 2.0, 3.96]);

    let finalists = &summary["final"]["finalists"];
    assert_eq!(each(finalists, "/time"), json!([2.0, 2.04, 2.04, 2.08, 3.6, 3.96]));
    assert_eq!(each(finalists, "/search_time"), json!([1.0, 1.02, 1.02, 1.04, 0.5, 1.98]));
    assert_eq!(each(finalists, "/default"), json!([false, false, false, false, false, true]));
    let gain = &summary["final"]["gain_over_default"];
    for ratio in [&gain["geometric_mean"], &gain["interval"][0], &gain["interval"][1]] {
        assert!((ratio.as_f64().unwrap() - 1.98).abs() < 1e-9, "{gain}");
    }

    let table = &scenario.read("table.json")["data"];
    assert_eq!(table[0]["tunable_parameters"], json!({"x": 50}));
    assert_eq!(each(table, "/time"), json!([2.0, 2.04, 2.04]));
    assert_eq!(scenario.entries_in_cache(), 100);
    assert_eq!(scenario.read("cache.json")["cache"]["90"]["time"], 0.5);
}

#[test]
fn a_finalist_that_fails_is_out_even_if_it_is_the_default() {
    let scenario = Scenario::new();
    let summary = scenario.tune("100", changing(valley, |x| valley(x).filter(|_| x != 50 && x != 1))).unwrap();
    assert_eq!(summary["best_time"], 1.02);
    let failures = each(&summary["final"]["finalists"], "/failure");
    assert_eq!(failures, json!([null, null, null, null, "correctness", "correctness"]));
    assert!(summary["default_time"].is_null() && summary["final"]["gain_over_default"].is_null());
    assert_eq!(each(&scenario.read("table.json")["data"], "/time"), json!([1.02, 1.02, 1.04, 1.04]));
}

#[test]
fn if_every_finalist_fails_there_is_no_table() {
    let scenario = Scenario::new();
    let error = scenario.tune("3", changing(valley, |_| None)).unwrap_err();
    assert!(error.to_string().starts_with("all 3 finalists failed"), "{error}");
    assert_eq!(scenario.entries_in_cache(), 3);
    assert!(!scenario.folder.path("table.json").exists());
}

#[test]
fn a_rerun_of_a_finished_run_holds_only_the_final() {
    let scenario = Scenario::new();
    scenario.tune("10", valley).unwrap();
    let cache = scenario.read("cache.json");
    let summary = scenario.tune("10", |x| Some(x as f64)).unwrap();
    assert_eq!(summary["new_measurements"], 0);
    assert_eq!(summary["best_configuration"], summary["default_configuration"]);
    assert_eq!(scenario.read("cache.json"), cache);
}

#[test]
fn a_shard_an_interrupted_run_and_a_single_configuration_have_no_final() {
    let shard = Scenario { shard: Some("1/2".parse().unwrap()), ..Scenario::new() }.tune("20", valley);
    let single = Scenario::new().tune("1", valley);
    let scenario = Scenario::new();
    scenario.tune("10", valley).unwrap();
    scenario.interrupt.request();
    let interrupted = scenario.tune("10", valley);
    for summary in [shard, single, interrupted].map(Result::unwrap) {
        assert!(summary.get("final").is_none() && summary["best_time"].is_number(), "{summary}");
    }
}

#[test]
fn a_run_in_which_nothing_runs_is_trouble_and_still_closes_its_cache() {
    for (budget, count, message) in [("5", 5, "none of 5 configurations ran"), ("100", 60, "all 60 configurations")] {
        let scenario = Scenario::new();
        let error = scenario.tune(budget, |_| None).unwrap_err().to_string();
        assert!(error.starts_with(message) && error.ends_with("out[7] is wrong"), "{error}");
        assert_eq!(scenario.entries_in_cache(), count);
    }
}
