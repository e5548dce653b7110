//! The C header of `#define`s, with a branch for each GPU.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};

use super::store::winners;
use crate::bench::macro_text;
use crate::results::identifier;
use crate::{Config, Objective, Results, Run};

/// As Kernel Tuner chooses: the commonest winner, and among those the one with the best sum.
fn commonest<'a>(runs: &[&'a Run], objective: &Objective) -> Option<&'a Config> {
    let all = Vec::from_iter(runs.iter().flat_map(|run| winners(run, objective)));
    let mut tally = HashMap::<&Config, (i64, f64)>::new();
    for (entry, value) in &all {
        let (rarity, cost) = tally.entry(&entry.config).or_default();
        (*rarity, *cost) = (*rarity - 1, *cost + objective.cost(*value));
    }
    let configs = all.iter().map(|(entry, _)| &entry.config);
    configs.min_by(|a, b| tally[a].0.cmp(&tally[b].0).then(tally[a].1.total_cmp(&tally[b].1)))
}

pub(super) fn render(results: &Results, objective: &Objective) -> Result<String> {
    let defines = |runs: &[&Run]| -> Result<String> {
        let config = commonest(runs, objective).context("no configuration ran")?;
        let line = |(name, value): (&String, _)| Ok(format!("#define {name} {}\n", macro_text(name, value)?));
        results.names.iter().zip(config.iter()).map(line).collect()
    };
    let mut devices = BTreeMap::<String, Vec<&Run>>::new();
    for run in results.runs.iter().filter(|run| !run.ranked(objective).is_empty()) {
        ensure!(!run.device.trim().is_empty(), "a GPU has no name; give one with --device");
        devices.entry(identifier(&run.device)).or_default().push(run);
    }
    let mut text = "/* Written by kernelseer. Choose a GPU with -DTARGET_<name>. */\n#pragma once\n\
        #ifndef kernel_tuner /* While tuning, the tuner defines these. */\n"
        .to_owned();
    for (index, (device, runs)) in devices.iter().enumerate() {
        let predicted = runs.iter().flat_map(|run| &run.entries).any(|entry| entry.is_predicted());
        let (directive, remark) =
            (if index == 0 { "#ifdef" } else { "#elif" }, if predicted { " /* predicted */" } else { "" });
        text += &format!("\n{directive} TARGET_{device}{remark}\n{}", defines(runs)?);
    }
    Ok(format!("{text}\n#else /* any other GPU */\n{}#endif\n\n#endif\n", defines(&Vec::from_iter(&results.runs))?))
}
