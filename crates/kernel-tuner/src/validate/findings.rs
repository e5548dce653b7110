//! Running some configurations in turns, and what became of each.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::bench::{Bench, Job, median_time, speed_up};
use crate::results::{Entry, Invalidity};
use crate::space::{Config, NamedConfig, Space, distinct};

/// Turns that each configuration takes. The interval is a bootstrap over them, which needs more than a handful.
const ROUNDS: usize = 15;

/// Why a configuration is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Role {
    /// The table's best for this GPU and size.
    Entry,
    /// A further one of the table.
    Other,
    /// The problem's default.
    Default,
    /// The best of the table that it is compared against.
    Rival,
}

/// A configuration that is to be run.
pub(super) struct Subject {
    pub role: Role,
    pub config: Config,
}

/// What became of one configuration.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Finding {
    pub role: Role,
    pub configuration: NamedConfig,
    /// The kind of its failure, as T4 spells it.
    pub failure: Option<String>,
    /// The cause.
    pub detail: Option<String>,
    /// The median of its launches, in milliseconds.
    pub time: Option<f64>,
    /// The entry's speed over this one's.
    pub entry_gain: Option<f64>,
    /// A 95% interval for that.
    pub entry_gain_interval: Option<[f64; 2]>,
}

impl Finding {
    /// Of a configuration that the problem forbids, and that was therefore not run.
    fn forbidden(role: Role, configuration: NamedConfig, objection: Option<String>) -> Self {
        let failure = Some(Invalidity::Constraints.name().into());
        Self {
            role,
            configuration,
            failure,
            detail: objection,
            time: None,
            entry_gain: None,
            entry_gain_interval: None,
        }
    }

    /// Of one that was `measured` in turns with the table's `entry`.
    fn of(role: Role, configuration: NamedConfig, measured: &Entry, entry: Option<&Entry>, seed: u64) -> Self {
        let gain = entry.and_then(|entry| speed_up(entry, measured, ROUNDS, seed));
        Self {
            role,
            configuration,
            failure: measured.failure.map(|failure| failure.name().into()),
            detail: Some(measured.detail().to_owned()).filter(|detail| !detail.is_empty()),
            time: median_time(measured),
            entry_gain: gain.map(|gain| gain.geometric_mean),
            entry_gain_interval: gain.and_then(|gain| gain.interval),
        }
    }

    /// Whether it is one of the table's, and failed.
    pub fn condemns_table(&self) -> bool {
        matches!(self.role, Role::Entry | Role::Other) && self.failure.is_some()
    }
}

/// Runs those of the subjects that the space allows, each configuration once.
pub(super) fn findings(space: &Space, bench: &mut Bench, subjects: &[Subject], seed: u64) -> Result<Vec<Finding>> {
    let allowed = space.allowed(subjects.iter().map(|subject| subject.config.clone()))?;
    bench.submit(Job { configs: distinct(allowed), rounds: ROUNDS })?;
    let (_, measured) = bench.wait()?;
    let measurement_of = |subject: &Subject| measured.iter().find(|entry| entry.config == subject.config);
    let entry = subjects.iter().find(|subject| subject.role == Role::Entry).and_then(measurement_of);

    let mut findings = Vec::new();
    for subject in subjects {
        let configuration = NamedConfig::new(&space.names, &subject.config);
        findings.push(match measurement_of(subject) {
            Some(measured) => Finding::of(subject.role, configuration, measured, entry, seed),
            None => Finding::forbidden(subject.role, configuration, space.objection(&subject.config)?),
        });
    }
    Ok(findings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SimulatedBench, config, problem, t1};

    #[test]
    fn the_entry_is_compared_with_each_and_only_the_tables_own_failures_condemn_it() {
        let space = problem(&t1("range(1, 9)", &["x != 5"])).space;
        let subjects = [(Role::Entry, 2), (Role::Other, 5), (Role::Default, 6), (Role::Rival, 7)];
        let subjects = subjects.map(|(role, x)| Subject { role, config: config(&[x]) });
        // It takes x milliseconds, and 7 gives a wrong output.
        let mut bench = SimulatedBench::new(|values| (values[0] != 7).then_some(values[0] as f64));
        let findings = findings(&space, &mut bench, &subjects, 0).unwrap();
        let [entry, forbidden, default, rival] = &findings[..] else { panic!("one for each subject") };

        assert_eq!((entry.time, entry.entry_gain), (Some(2.0), Some(1.0)));
        assert!((default.entry_gain.unwrap() - 3.0).abs() < 1e-12);
        assert_eq!(
            (forbidden.failure.as_deref(), forbidden.detail.as_deref()),
            (Some("constraints"), Some("it breaks `x != 5`"))
        );
        assert_eq!((rival.failure.as_deref(), rival.entry_gain), (Some("correctness"), None));
        assert_eq!([entry, forbidden, default, rival].map(Finding::condemns_table), [false, true, false, false]);
    }
}
