//! Checking a table's configurations on the GPU, and timing them beside their rivals.

use anyhow::Result;
use kernelseer_core::stats::{geometric_mean, quantile};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::{Config, Entry, Live, Problem, object};

/// Turns that each configuration takes.
const ROUNDS: usize = 15;

/// Why a configuration is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The table's best for this GPU and size.
    Entry,
    /// A further one of the table.
    Other,
    /// The problem's default.
    Default,
    /// The best of the table that it is compared against.
    Rival,
}

/// What became of one configuration.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// Why it was run.
    pub role: Role,
    /// Its values.
    pub configuration: Map<String, Json>,
    /// The kind of its failure, as T4 spells it.
    pub failure: Option<&'static str>,
    /// The cause.
    pub detail: Option<String>,
    /// The median of its launches, in milliseconds.
    pub time: Option<f64>,
    /// The entry's speed over this one's.
    pub entry_gain: Option<f64>,
    /// A 95% interval for that.
    pub entry_gain_interval: Option<[f64; 2]>,
}

/// The median of each turn.
fn turns(entry: &Entry) -> Vec<f64> {
    entry.times.chunks((entry.times.len() / ROUNDS).max(1)).filter_map(|turn| quantile(turn, 0.5)).collect()
}

/// Runs the configurations that the problem allows. The first is the entry.
pub fn validate(
    problem: &Problem,
    live: &mut Live,
    wanted: &[(Role, Config)],
    seed: u64,
    warn: &dyn Fn(&str),
) -> Result<Vec<Finding>> {
    let objections = wanted.iter().map(|(_, config)| problem.space.objection(config)).collect::<Result<Vec<_>>>()?;
    let mut configs = Vec::new();
    for ((_, config), objection) in wanted.iter().zip(&objections) {
        if objection.is_none() && !configs.contains(config) {
            configs.push(config.clone());
        }
    }
    let entries = live.compare(&configs, ROUNDS, warn)?;
    let of = |config: &Config| entries.iter().find(|entry| entry.config == *config);
    let own = wanted.first().and_then(|(_, config)| of(config)).map(turns).unwrap_or_default();
    let finding = |((role, config), objection): (&(Role, Config), Option<String>)| {
        let entry = of(config);
        let gains = Vec::from_iter(entry.map(turns).iter().flatten().zip(&own).map(|(theirs, own)| theirs / own));
        Finding {
            role: *role,
            configuration: object(&problem.space.names, config),
            failure: entry.map_or(Some(crate::Failure::Constraints), |entry| entry.failure).map(crate::Failure::name),
            detail: objection.or(entry.map(|entry| entry.detail().into())).filter(|detail| !detail.is_empty()),
            time: entry.and_then(|entry| quantile(&entry.times, 0.5)),
            entry_gain: geometric_mean(&gains),
            entry_gain_interval: kernelseer_core::Ratio::of(&gains, seed).and_then(|ratio| ratio.interval),
        }
    };
    Ok(wanted.iter().zip(objections).map(finding).collect())
}
