//! The verdict of DBCSR's `report`, on made-up timings whose answers are known.

use serde_json::{Value, json};

use crate::support::*;

const GENERIC: &str = "medium tile_m=2 tile_n=2 threads=256 grouping=30 minblocks=1";
/// The kernel of [`entry`].
const OLD: &str = "medium tile_m=1 tile_n=1 threads=512 grouping=30 minblocks=1";
const NEW: &str = "medium tile_m=1 tile_n=1 threads=32 grouping=30 minblocks=1";

fn new_entry(k: u32) -> String {
    entry(k, PREDICTED).replace("512", "32")
}

/// `new.json` keeps 4x4x4, replaces 4x4x5, and adds 4x4x6 and 4x4x60, which has no generic kernel.
fn tables() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.json", table(&[entry(4, TUNED), entry(5, TUNED)]));
    scratch.write("new.json", table(&[entry(4, TUNED), new_entry(5), new_entry(6), new_entry(60)]));
    scratch
}

fn kernel(configuration: &str, us: f64) -> Value {
    json!({"configuration": configuration, "status": "ok", "us": [us]})
}

/// On DBCSR's kernels and the workload `full`: the replaced entry gains 1.5, and the added one 4.
fn validation() -> Value {
    let mut run: Value = serde_json::from_str(&unpacked("examples/dbcsr/tutorial_validation.json.gz")).unwrap();
    run["rivals"] = json!(["fallback", "old.json"]);
    run["shapes"] = json!([
        {"shape": "4x4x4", "entry": kernel(OLD, 10.0), "rivals": [kernel(GENERIC, 90.0), kernel(OLD, 10.0)]},
        {"shape": "4x4x5", "entry": kernel(NEW, 10.0), "rivals": [kernel(GENERIC, 90.0), kernel(OLD, 15.0)]},
        {"shape": "4x4x6", "entry": kernel(NEW, 10.0), "rivals": [kernel(GENERIC, 40.0), kernel(GENERIC, 40.0)]},
        {"shape": "4x4x60", "entry": kernel(NEW, 10.0), "rivals": [null, null]},
    ]);
    run
}

fn report(scratch: &Scratch, validation: &Value) -> Done {
    scratch.write("v.json", validation.to_string()).run("report new.json v.json --against old.json").succeeds()
}

#[test]
fn it_counts_what_moves_and_sets_each_entry_against_what_dbcsr_runs_now() {
    let done = report(&tables(), &validation());
    assert!(done.stdout.starts_with("## new.json on the H100\n\n### Verdict\n\n**Ready to use"), "{}", done.stdout);
    done.prints("Moved from the CPU to the GPU: 1. From the generic kernel to their own: 1.")
        .prints("1 kept, 1 replaced (1 of them autotuned), 0 dropped.")
        .prints("4.00x over the generic kernel (1 shape) and 1.50x over old.json (1 shape), on realistic stacks")
        .prints("4 of 4 sampled entries ran on the H100")
        .prints("an estimated 4 s");
}

#[test]
fn each_doubt_and_each_fault_is_named_in_the_headline() {
    let wrong = json!({"configuration": NEW, "status": "wrong_result", "us": []});
    let random = json!([{"stack_size": 16005, "run_min": 4, "run_max": 27}]);
    for (place, value, headline) in [
        ("/shapes/1/rivals/1/us/0", json!(9.9), "Ready to use"),
        ("/shapes/1/rivals/1/us/0", json!(9.0), "Look closer: it is slower for 1 sampled shape,"),
        ("/shapes/1/rivals/1", json!(null), "Look closer: no replaced entry was timed against the old one."),
        ("/shapes/2/rivals/0", json!(null), "Look closer: no added entry was timed against the generic kernel."),
        ("/shapes/3/entry/configuration", json!(OLD), "Look closer: only 2 of its new entries ran."),
        ("/kernel_set/name", json!("builtin"), "Look closer: it ran on other kernels than DBCSR's."),
        ("/workloads", random, "Look closer: it ran on no realistic stacks."),
        ("/shapes/2/entry", wrong, "Do not use it: the GPU gave a failure or a wrong result for 1 kernel."),
    ] {
        let mut run = validation();
        *run.pointer_mut(place).unwrap() = value;
        report(&tables(), &run).prints(&format!("**{headline}"));
    }
    let scratch = tables();
    report(&scratch, &validation());
    scratch.run("report new.json v.json --against old.json --device A100").succeeds().prints("it ran on another GPU");
    scratch.run("report old.json --against old.json").succeeds().prints("**It changes no kernel.");
    scratch
        .run("report old.json --against new.json v.json")
        .succeeds()
        .prints("Back to the CPU: 1 shape, such as 4x4x60");
}

#[test]
fn a_table_that_dbcsr_would_not_load_is_ruled_out_whatever_was_measured() {
    let scratch = tables();
    let good = scratch.read("new.json");
    for bad in [format!("\u{feff}{good}"), good.replacen("512", "48", 1)] {
        report(scratch.write("new.json", bad), &validation())
            .prints("**Do not use it: kernelseer check finds 1 problem.");
    }
}

#[test]
fn timings_of_other_entries_are_no_evidence() {
    let scratch = tables();
    scratch.write("new.json", table(&[entry(4, TUNED), entry(5, TUNED), entry(6, PREDICTED)]));
    let done = report(&scratch, &validation()).prints("**Not ready: none of its new entries has run on a GPU.");
    assert!(!done.prints("Left out: 3 shapes of v.json").stdout.contains("4.00x"));
}

#[test]
fn a_compile_only_check_counts_as_that() {
    let scratch = tables();
    let fixture = "tests/fixtures/compilation_v1.json";
    let done = scratch.run(&format!("report new.json @{fixture} --against old.json")).succeeds();
    done.prints("**Not ready: a sample compiles, but").prints("Compiled only, and not run: 4 of 4 sampled entries");

    let mut check: Value = serde_json::from_slice(&std::fs::read(repository(fixture)).unwrap()).unwrap();
    check["failures"] = json!([{"shape": "4x4x60", "detail": "too many registers"}]);
    let report_on =
        |table: &str, check: &Value| scratch.write("c.json", check.to_string()).run(&format!("report {table} c.json"));
    report_on("new.json", &check)
        .prints("**Do not use it: the compiler refuses 1 kernel.")
        .prints("too many registers");
    report_on("old.json", &check).prints("1 of 1 sampled entries compile").prints("Left out: 3 shapes");

    // As the first release printed it.
    check.as_object_mut().unwrap().retain(|key, _| key != "entries" && key != "format");
    report_on("new.json", &check).prints("3 of 4 sampled entries compile");
}

#[test]
fn only_shapes_that_fill_a_map_get_one() {
    let scratch = Scratch::new();
    let sample: Vec<String> =
        (0..100).map(|i| format!("{}x{}x{}", 4 + i % 23, 4 + i * 7 % 19, 4 + i * 5 % 29)).collect();
    for (shapes, points) in [("4..14".into(), 0), (sample.join(","), 100)] {
        scratch.run(&format!("predict --shapes {shapes} -o t{points}.json")).succeeds();
        scratch.run(&format!("report t{points}.json -o r.html")).succeeds();
        let page = scratch.read("r.html");
        assert_eq!((page.matches("<circle").count(), page.contains("speed-up by m and n")), (points, points == 0));
    }
}
