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
fn a_table_for_a_log_keeps_the_tuned_entries_and_covers_the_rest() {
    let scratch = Scratch::new();
    scratch.write("old.json", table(&[entry_for([5, 13, 5], TUNED)]));
    scratch.run(&format!("predict --shapes-from {RUN} --merge old.json -o new.json")).succeeds();
    let report = scratch.run(&format!("coverage {RUN} --table new.json --json")).succeeds().json();
    assert_eq!(each(&report["rows"], "status")[..3], ["predicted", "predicted", "tuned"]);
}
