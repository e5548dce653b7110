//! `--shard`, `--after` and `--gather`.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::*;
use crate::faults::{eventually, send, with_fault};

#[test]
fn shares_are_disjoint_whatever_their_seeds_and_gather_to_the_budget() {
    let scratch = Scratch::new();
    for budget in [100, 200] {
        for share in 1..=3 {
            scratch
                .run(&format!("{DEEP} --budget {budget} --shard {share}/3 --seed {budget}{share} -o s{share}.csv"))
                .succeeds();
        }
    }
    let shares = disjoint(&scratch, (1..=3).map(|share| format!("s{share}.csv")));
    scratch.write("copy.csv", scratch.read("s1.csv"));
    let gather = format!("{DEEP} --gather s1.csv s2.csv s3.csv copy.csv -o all.csv --table t.json --json");
    for new in [200, 0] {
        let summary = scratch.run(&gather).succeeds().json();
        assert_eq!([&summary["measurements"], &summary["new_measurements"]], [200, new]);
        assert!(summary["replay"] == true && kernels(&scratch.read("all.csv")) == shares);
    }
    // One run that finds all these rows in its file comes to the same table.
    scratch.run(&format!("{DEEP} --budget 200 -o all.csv --table alone.json")).succeeds();
    assert_eq!(scratch.read("t.json"), scratch.read("alone.json"));
    scratch.run("check t.json").succeeds().prints("11 entries (0 autotuned");
}

#[test]
fn shares_that_were_killed_at_any_byte_are_gathered() {
    let scratch = Scratch::new();
    scratch.run(&format!("{DEEP} --budget 12 -o whole.csv")).succeeds();
    let whole = scratch.read("whole.csv");
    let header = whole.find('\n').unwrap() + 1;
    for (share, length) in [0, 20, header, header + 20, whole.len() - 40].into_iter().enumerate() {
        scratch.write(&format!("{share}.csv"), &whole[..length]);
    }
    scratch.run("tune --gather 0.csv 1.csv 2.csv 3.csv 4.csv -o all.csv").succeeds().prints("holds 11 rows");
}

#[test]
fn equal_times_of_different_workloads_are_different_measurements() {
    let scratch = Scratch::new();
    for size in [1000, 1001] {
        let header = "device,m,n,k,algorithm,threads,grouping,minblocks,stack_size,run_min,run_max,us_custom";
        scratch.write(&format!("{size}.csv"), format!("{header}\nH100,4,4,4,tiny,32,2,1,{size},1,7,9.5\n"));
    }
    scratch.run("tune --gather 1000.csv 1001.csv -o all.csv").succeeds().prints("holds 2 rows");
}

#[test]
fn a_gathered_run_can_be_divided_anew() {
    let scratch = Scratch::new();
    for (count, budget) in [(2, 60), (3, 130)] {
        for share in 1..=count {
            scratch
                .run(&format!("{DEEP} --budget {budget} --shard {share}/{count} --after all.csv -o s{share}.csv"))
                .succeeds();
        }
        scratch.run("tune --gather . -o all.csv").succeeds();
        assert_eq!(kernels(&scratch.read("all.csv")).len(), budget);
    }
    let written: usize = (1..=3).map(|share| rows(&scratch.read(&format!("s{share}.csv"))).len()).sum();
    assert_eq!(written, 130);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_live_polish_in_shares_is_gathered_with_its_finals_and_without_a_gpu() {
    let gpu = Scratch::with_mock_gpu();
    let tune = format!("tune --shapes 2x2x2,3x3x3 {}", crate::tune_live::STAND_IN);
    for share in 1..=3 {
        gpu.run(&format!("{tune} --budget 16 --shard {share}/3 -o s{share}.csv")).succeeds();
    }
    let mut gather = gpu.command(&format!("{tune} --gather s1.csv s2.csv s3.csv -o all.csv --table t.json"));
    gather.env_remove("LD_LIBRARY_PATH");
    finish(gather).succeeds();
    let gathered = rows(&gpu.read("all.csv"));
    assert_eq!(gathered.len(), rows(&gpu.read("s1.csv")).len() + rows(&gpu.read("s2.csv")).len());
    assert!(gathered.iter().filter(|row| row["origin"] == "final").count() >= 6);
    gpu.run("check t.json --device H100").succeeds().prints("2 entries (2 autotuned");
}

#[test]
fn an_interrupted_share_does_not_end_as_if_finished() {
    let scratch = Scratch::new();
    let tune = format!("{DEEP} --budget 100 --shard 1/2 -o o.csv");
    let log = std::fs::File::create(scratch.path("log")).unwrap();
    let mut command = with_fault(scratch.command(&tune), "stall", "o.csv", 1000);
    let mut child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
    eventually("the stall", || scratch.read("log").contains("stalled").then_some(()));
    assert!(send("TERM", &child.id().to_string()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    scratch.run(&tune).succeeds().notes("resuming after");
}

#[test]
fn files_that_do_not_belong_together_are_refused() {
    let scratch = Scratch::new();
    scratch.run(&format!("{DEEP} --budget 20 --shard 1/2 -o a.csv")).succeeds();
    let good = scratch.read("a.csv");
    scratch.write("h200.csv", good.replace("H100", "H200")).write("live.csv", good.replace("replay+", ""));
    for (arguments, message) in [
        ("--shard 2/2 -o a.csv", "which is not in shard 2/2"),
        ("--shard 1/2 --after h200.csv -o a.csv", "h200.csv: it has device H200"),
        ("--gather a.csv h200.csv -o all.csv", "h200.csv: it has device H200, kernel set dbcsr, but a.csv has"),
        ("--gather a.csv live.csv -o all.csv", "replayed and live measurements cannot be joined"),
        ("--gather a.csv b.csv -o all.csv", "b.csv"),
        ("--shard 0/2 -o a.csv", "counted from 1/2 to 2/2"),
        ("--shard 3/2 -o a.csv", "counted from 1/2 to 2/2"),
        ("--shard 2 -o a.csv", "write I/N"),
        ("--shard 1/2 -o a.csv --table t.json", "cannot be used with"),
    ] {
        scratch.run(&format!("{DEEP} --budget 40 {arguments}")).refuses(message);
    }
    assert!(scratch.read("a.csv") == good && !scratch.path("all.csv").exists());
}
