//! A search in shards.

use std::collections::HashSet;

use super::*;

const REPLAY: &str = "tune --replay new.json --model m";
const NEW: Card = Card { name: "Tesla P100", size: 1000, width: 16 };

fn keys(scratch: &Scratch, name: &str) -> HashSet<String> {
    let keys: HashSet<String> = parsed(scratch, name)["cache"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys.len(), scratch.read(name).matches("\"time\":").count(), "{name} has an entry twice");
    keys
}

/// The shards are disjoint, and the output is exactly their `count` entries.
#[track_caller]
fn assert_gathered(scratch: &Scratch, shards: [impl AsRef<str>; 3], output: &str, count: usize) {
    let shards = shards.map(|name| keys(scratch, name.as_ref()));
    assert_eq!(shards.iter().map(HashSet::len).sum::<usize>(), count);
    assert_eq!(shards.into_iter().flatten().collect::<HashSet<_>>(), keys(scratch, output));
    assert_eq!(keys(scratch, output).len(), count);
}

fn best(scratch: &Scratch, table: &str) -> [u64; 3] {
    values(&parsed(scratch, table)["data"][0]["tunable_parameters"])
}

#[test]
fn rounds_of_shards_spend_the_budget_once_and_find_the_optimum() {
    let scratch = trained();
    scratch.write("new.json", NEW.cache());
    let all = keys(&scratch, "new.json").len();
    for (budget, count) in [("10", 10), ("20", 20), ("all", all)] {
        for shard in 1..=3 {
            scratch
                .run(&format!("{REPLAY} --budget {budget} --shard {shard}/3 --after o.json -o {shard}.json"))
                .succeeds();
        }
        let summary =
            scratch.run("tune --gather 1.json 2.json 3.json -o o.json --table t.json --json").succeeds().json();
        assert!(summary["measurements"] == count && summary["replay"] == true, "{summary}");
        assert_gathered(&scratch, ["1.json", "2.json", "3.json"], "o.json", count);
        assert!(count < 20 || best(&scratch, "t.json") == [16, 4, 3]);
    }
}

#[test]
fn shards_that_were_killed_at_any_byte_are_gathered() {
    let scratch = trained();
    scratch.write("new.json", NEW.cache()).run(&format!("{REPLAY} --budget 6 -o whole.json")).succeeds();
    let whole = scratch.read("whole.json");
    let opening = whole.find("\"cache\": {").unwrap() + 10;
    std::fs::create_dir(scratch.path("shards")).unwrap();
    for (shard, length) in [0, 5, 70, opening - 1, opening, opening + 9, whole.len() - 20].into_iter().enumerate() {
        scratch.write(&format!("shards/{shard}.json"), &whole[..length]);
    }
    scratch.run("kernel-tuner tune --gather shards -o o.json").succeeds().prints("o.json holds 5");
}

#[test]
fn strange_shards_are_refused() {
    let scratch = trained();
    scratch.write("new.json", NEW.cache()).run(&format!("{REPLAY} --budget 12 --shard 1/2 -o 1.json")).succeeds();
    scratch.run(&format!("{REPLAY} --budget 12 --shard 2/2 -o 1.json")).refuses("configurations of another shard");
    scratch.run("tune --replay old.json --budget 12 --shard 2/2 -o 2.json").succeeds();
    scratch
        .run("tune --gather 1.json 2.json -o o.json")
        .refuses("2.json does not go with 1.json: it holds measurements of");
    scratch.run("tune --gather old.json -o o.json").refuses("it is no shard");
    scratch.run(&format!("{REPLAY} --budget 12 --slurm 2")).refuses("--output");
    assert!(!scratch.path("o.json").exists());
}

mod real_slurm {
    use super::*;
    use crate::faults::{finish, send, with_fault};
    use crate::slurm::Cluster;

    #[test]
    #[ignore = "needs Slurm"]
    fn rounds_end_in_a_table_although_a_task_is_killed() {
        let cluster = Cluster::start();
        let scratch = cluster.scratch.write("new.json", NEW.cache()).write("old.json", OLD.cache());
        scratch.run("train old.json -o m").succeeds();
        let tune = scratch.command(&format!("{REPLAY} --budget 60 --slurm 3 --rounds 2 -o o.json --table t.json"));
        finish(with_fault(tune, "stall", "share-2.json", 800)).succeeds();
        assert!(send("KILL", &cluster.stalled("o.json", 2)));
        // In the second round the file is past the place of the fault.
        cluster.wait_for_all();
        assert_gathered(scratch, [1, 2, 3].map(|task| format!("o.json.shares/share-{task}.json")), "o.json", 60);
        assert!(cluster.log("o.json", 2).contains("dropped an unfinished last line"));
        assert_eq!(best(scratch, "t.json"), [16, 4, 3]);
    }
}
