//! `diff` of two logs.

use super::*;

fn with_logs() -> Scratch {
    let scratch = Scratch::new();
    for name in ["mixed", "unmixed", "water", "one_step"] {
        scratch.write(name, whole(name));
    }
    scratch
}

#[test]
fn two_runs_of_the_same_work_are_compared_by_their_reports() {
    let scratch = with_logs();
    let done = scratch.run("diff mixed unmixed --json").succeeds();
    let report = done.json();
    assert!(report["same_work"] == true && done.stderr.is_empty(), "{done:?}");
    assert_eq!([&report["speedup"]["wall"], &report["speedup"]["multiplication"]], [22.094 / 16.776, 17.210 / 12.384]);
    assert_eq!([&report["old"]["shares"]["mixed"], &report["new"]["shares"]["mixed"]], [24788922.0 / 35174127.0, 0.0]);
    scratch.run("diff mixed unmixed").succeeds().prints("unmixed ran 1.32x as fast as mixed in wall time.");
    scratch.run("diff mixed unmixed --device A100").succeeds().notes("have no effect");
}

#[test]
fn other_work_threads_and_ranks_are_warned_of() {
    let scratch = with_logs();
    let done = scratch.run("diff water one_step").succeeds().prints("but the two are not alike");
    done.notes("not do the same work: 84234 products").notes("ranks: 2, then 1").notes("threads: 2, then 1");

    // As many products, but of larger blocks.
    scratch.write("small", "flops 1 x 1 x 1 200 0 0.0\n").write("large", "flops 1 x 1 x 2 400 0 0.0\n");
    assert_eq!(scratch.run("diff small large --json").succeeds().json()["same_work"], false);
}

#[test]
fn without_a_report_there_is_no_speedup() {
    let scratch = with_logs();
    let text = whole("water");
    let cut = &text[..text.find("T I M I N G").unwrap()];
    scratch.write("cut", cut).write("half", text.clone() + cut);
    for name in ["cut", "half"] {
        let done = scratch.run(&format!("diff water {name} --json")).succeeds().notes("has no timing report");
        assert!(done.json()["speedup"]["wall"].is_null());
    }
    scratch.run("diff cut water").succeeds().prints("only the products are compared");
}

#[test]
fn a_log_is_compared_with_nothing_but_a_log() {
    let scratch = with_logs();
    scratch.write("t.json", table(&[entry(4, TUNED)])).write("notes", "words").write("killed", &whole("water")[..3000]);
    for files in ["water t.json", "t.json water"] {
        scratch.run(&format!("diff {files}")).refuses("water is a CP2K log, but t.json is a table");
    }
    scratch.run("diff water notes").refuses("notes has no DBCSR STATISTICS block");
    scratch.run("diff water killed").refuses("killed: there is no DBCSR STATISTICS block");
}
