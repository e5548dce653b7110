//! CP2K logs: `coverage`, `--shapes-from` and `diff`.

mod coverage;
mod diff;
mod published;
mod shapes_from;

use serde_json::Value;

use crate::support::*;

/// Seven shapes, of which 13x13x13 has 87% of the flops; the GPU's stacks hold 2,493 products.
const RUN: &str = "@tests/fixtures/cp2k/run.out";
const RUN_FLOPS: u64 = 1_014_303_880;

fn run_text() -> String {
    std::fs::read_to_string(repository(&RUN[1..])).unwrap()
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
fn the_manual_leads_from_a_log_to_a_table_with_its_heaviest_shapes() {
    let scratch = Scratch::new();
    scratch.write("cp2k.out", run_text()).write("parameters_H100.json", table(&[entry_for([5, 13, 5], TUNED)]));
    follow("docs/cp2k.md", &scratch);
    let report = scratch.run("coverage cp2k.out --table new.json --json").succeeds().json();
    assert_eq!(each(&report["rows"], "status")[..3], ["predicted", "predicted", "tuned"]);
}
