//! CP2K logs: `coverage`, `--shapes-from` and `diff`.

mod coverage;
mod diff;
mod gains;
mod published;
mod runs;
mod shapes_from;
mod verdict;

use serde_json::Value;

use crate::support::*;

/// Seven shapes, of which 13x13x13 has 87% of the flops; the GPU's stacks hold 2,493 products.
const RUN: &str = "@tests/fixtures/cp2k/run.out";
const RUN_FLOPS: u64 = 1_014_303_880;

fn run_text() -> String {
    std::fs::read_to_string(repository(&RUN[1..])).unwrap()
}

/// A whole output of CP2K.
fn whole(name: &str) -> String {
    unpacked(&format!("tests/fixtures/cp2k/{name}.out.gz"))
}

/// A line of a table with a slow medium kernel.
fn entry_for([m, n, k]: [u32; 3], rest: &str) -> String {
    entry(k, rest).replace(r#""m": 4, "n": 4"#, &format!(r#""m": {m}, "n": {n}"#))
}

/// One key of each object in a list, as text.
fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[test]
fn the_manual_leads_from_a_log_to_a_table_and_shows_true_output() {
    let scratch = Scratch::new();
    scratch.write("cp2k.out", run_text()).write("parameters_H100.json", table(&[entry_for([5, 13, 5], TUNED)]));
    scratch.write("mixed.out", whole("mixed")).write("unmixed.out", whole("unmixed"));
    let done = follow("docs/cp2k.md", &scratch);
    let page = std::fs::read_to_string(repository("docs/cp2k.md")).unwrap();
    let shown: Vec<&str> = page.split("```text\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!shown.is_empty() && shown.iter().all(|output| done.stdout.contains(output)), "{done:?}");
    let report = scratch.run("coverage cp2k.out --table new.json --json").succeeds().json();
    assert_eq!(each(&report["rows"], "status")[..3], ["predicted", "predicted", "tuned"]);
}
