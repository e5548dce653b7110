//! `validate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_clblast::live::{Comparison, Verdict};
use kernelseer_clblast::{Row, Slot};
use kernelseer_core::stats::geometric_mean;
use serde_json::{Value, json};

use super::flags::{Live, Selection, named, read};
use crate::cli::console::{bar, columns, note, summary};
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Validate {
    /// Tuner files, whose best rows are run, or headers, in which the device is looked up
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Time the rows beside those of these files, and not beside the installed library's
    #[arg(long, value_name = "PATH", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Run only this many rows, drawn at random
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    live: Live,
}

/// A row that was run, or refused.
pub struct Judged {
    pub slot: Slot,
    pub row: Row,
    pub verdict: Verdict,
}

impl Judged {
    pub fn json(&self) -> Value {
        let Self { slot: Slot { family, precision }, row, verdict: Verdict { fault, other_fault, comparison } } = self;
        json!({
            "family": family, "precision": precision, "parameters": named(*family, row), "correct": fault.is_none(),
            "fault": fault, "other_fault": other_fault, "comparison": comparison,
        })
    }

    /// The geometric mean of the speed-ups.
    pub fn speedup(all: &[Self]) -> Option<f64> {
        geometric_mean(&Vec::from_iter(all.iter().filter_map(|one| Some(one.verdict.comparison.as_ref()?.speedup))))
    }

    /// A table of the rows beside their rivals, who are called `other`.
    pub fn lines(all: &[Self], other: &str) -> Vec<String> {
        let cells = |Self { slot, row, verdict }: &Self| {
            let times = verdict.comparison.as_ref().map_or_else(
                || vec!["-".into(); 4],
                |&Comparison { milliseconds, other_milliseconds, speedup, quartiles: [low, high] }| {
                    let times = [milliseconds, other_milliseconds].map(|time| format!("{time:.3}"));
                    [times, [format!("{speedup:.2}"), format!("{low:.2}-{high:.2}")]].concat()
                },
            );
            let result = if verdict.fault.is_some() { "NO" } else { "yes" };
            [vec![slot.to_string(), result.into()], times, vec![slot.family.spell(row)]].concat()
        };
        let head = ["table", "correct", "ms", other, "speed-up", "quartiles", "row"].map(String::from).into();
        let mut lines = columns(&Vec::from_iter([head].into_iter().chain(all.iter().map(cells))));
        for Self { slot, verdict, .. } in all {
            lines.extend(verdict.fault.iter().map(|fault| format!("{slot}: {fault}")));
            lines.extend(verdict.other_fault.iter().map(|fault| format!("{slot}, the {other} row: {fault}")));
        }
        let correct = all.iter().filter(|one| one.verdict.fault.is_none()).count();
        let speedup =
            Self::speedup(all).map_or(String::new(), |mean| format!(" The speed-up is {mean:.2} (geometric mean)."));
        lines.push(format!("{correct} of {} rows are correct.{speedup}", all.len()));
        lines
    }
}

impl Validate {
    pub fn run(self, common: Common) -> Result<bool> {
        let (files, others) = (read(&self.paths)?, read(&self.against)?);
        let (mut rig, version) = self.live.open(common.seed)?;
        let device = &rig.local.device.clone();
        for other in files.timed_devices().into_iter().filter(|other| !other.is(device)) {
            note(format!("warning: some of these rows are meant for {other}"));
        }
        let pair = |slot| {
            let other = others.row(slot, device);
            Some((slot, files.row(slot, device).filter(|_| other.is_some() || self.against.is_empty())?, other))
        };
        let mut rows = Vec::from_iter(self.selection.runnable(&rig.local)?.into_iter().filter_map(pair));
        ensure!(
            !rows.is_empty(),
            "these files have no row, on both sides, of a family and precision that can be run here"
        );
        if let Some(size) = self.sample {
            rows = kernelseer_clblast::live::sample(rows, size as usize, common.seed);
        }
        let progress = bar(rows.len(), "rows");
        let judge = |(slot, row, other): (Slot, Row, Option<Row>)| Judged {
            verdict: rig.validate(slot, &row, other.as_ref()),
            slot,
            row,
        };
        let judged = Vec::from_iter(progress.wrap_iter(rows.into_iter()).map(judge));
        let passed = judged.iter().all(|one| one.verdict.fault.is_none());
        let json = json!({
            "device": device, "clblast_version": version, "passed": passed, "speedup": Judged::speedup(&judged),
            "rows": Vec::from_iter(judged.iter().map(Judged::json)),
        });
        summary(common.json, &json, || {
            Judged::lines(&judged, if self.against.is_empty() { "default" } else { "other" })
        })?;
        Ok(passed)
    }
}
