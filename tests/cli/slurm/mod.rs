//! Runs in shares: by hand, as a script, and on a real Slurm.

mod cluster;
mod real_slurm;
mod script;
mod shards;

use std::collections::HashSet;

pub use cluster::Cluster;
pub use script::with_clients;

use crate::faults::{finish, kernels};
use crate::support::*;

const DEEP: &str = "tune --replay @training_data/scoring/h100_deep.csv.gz";

/// A name with all that bash, sbatch's patterns and a here-document would take for their own.
const ODD: &str = "a \"b\" it's $(touch x) `touch x` %a 100%\nEND\n*";

/// The kernels of all these files, no two of which have a shape in common.
#[track_caller]
fn disjoint(scratch: &Scratch, files: impl IntoIterator<Item = String>) -> HashSet<String> {
    let mut shapes = HashSet::new();
    let mut all = HashSet::new();
    for file in files {
        let own = HashSet::<_>::from_iter(rows(&scratch.read(&file)).iter().map(shape_of));
        assert!(!own.is_empty() && own.is_disjoint(&shapes), "{file}");
        shapes.extend(own);
        all.extend(kernels(&scratch.read(&file)));
    }
    all
}

/// The `tasks` shares of a run under Slurm are disjoint, and its output is exactly their `count` rows.
#[track_caller]
fn assert_gathered(scratch: &Scratch, output: &str, tasks: usize, count: usize) {
    let shares = disjoint(scratch, (1..=tasks).map(|task| format!("{output}.shares/share-{task}.csv")));
    assert_eq!(shares.len(), count);
    assert!(shares == kernels(&scratch.read(output)));
}
