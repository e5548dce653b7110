//! The C header of `#define`s, with a branch for each GPU.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};

use super::winners::near_best;
use crate::results::{Entry, Objective, Ranked, RecordedRun, Results, identifier};
use crate::space::{Config, macro_text};

/// All before the first branch.
const OPENING: &str = "/* Written by kernelseer. Choose a GPU with -DTARGET_<name>. */\n#pragma once\n\
    #ifndef kernel_tuner /* While tuning, the tuner defines these. */\n";

/// How a configuration did over some runs.
#[derive(Default)]
struct Tally {
    /// In how many it was near the best.
    wins: usize,
    /// The sum over those.
    cost: f64,
}

/// As Kernel Tuner chooses: the commonest winner, and among those the one with the best sum.
fn commonest_winner<'a>(runs: &[&'a RecordedRun], objective: &Objective) -> Option<&'a Config> {
    let winners: Vec<Ranked> = runs.iter().flat_map(|run| near_best(run, objective)).collect();
    let mut tallies: HashMap<&Config, Tally> = HashMap::new();
    for winner in &winners {
        let tally = tallies.entry(&winner.entry.config).or_default();
        tally.wins += 1;
        tally.cost += objective.cost(winner.value);
    }
    let order = |a: &Tally, b: &Tally| b.wins.cmp(&a.wins).then(a.cost.total_cmp(&b.cost));
    winners.iter().map(|winner| &winner.entry.config).min_by(|a, b| order(&tallies[a], &tallies[b]))
}

/// The lines of the one configuration that serves these runs.
fn defines(names: &[String], runs: &[&RecordedRun], objective: &Objective) -> Result<String> {
    let config = commonest_winner(runs, objective).context("no configuration ran")?;
    let mut lines = String::new();
    for (name, value) in names.iter().zip(config.iter()) {
        lines += &format!("#define {name} {}\n", macro_text(name, value)?);
    }
    Ok(lines)
}

pub(super) fn render(results: &Results, objective: &Objective) -> Result<String> {
    let mut by_device: BTreeMap<String, Vec<&RecordedRun>> = BTreeMap::new();
    for run in results.runs.iter().filter(|run| run.has_values(objective)) {
        ensure!(run.has_device(), "a GPU has no name; give one with --device");
        by_device.entry(identifier(&run.device)).or_default().push(run);
    }
    let mut text = OPENING.to_owned();
    for (index, (device, runs)) in by_device.iter().enumerate() {
        let directive = if index == 0 { "#ifdef" } else { "#elif" };
        let is_predicted = runs.iter().flat_map(|run| &run.entries).any(Entry::is_predicted);
        let remark = if is_predicted { " /* predicted */" } else { "" };
        text += &format!("\n{directive} TARGET_{device}{remark}\n{}", defines(&results.names, runs, objective)?);
    }
    let all_runs: Vec<&RecordedRun> = results.runs.iter().collect();
    let fallback = defines(&results.names, &all_runs, objective)?;
    Ok(format!("{text}\n#else /* any other GPU */\n{fallback}#endif\n\n#endif\n"))
}
