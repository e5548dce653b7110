//! Entering a polish's verdicts into the table, and telling the user of them.

use std::collections::HashMap;

use kernelseer_core::stats::geometric_mean;
use kernelseer_core::table;
use serde::Serialize;
use strum::Display;

use super::verdict::Verdict;
use crate::formats::{Entry, Table};
use crate::kernel::{Shape, Workload};

/// What became of a shape's entry.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Change {
    New,
    Kept,
    Replaced,
}

#[derive(Debug, Serialize)]
struct Polished {
    shape: String,
    entry: Change,
    gain: Option<f64>,
    /// On the autotuner's workload.
    gflops: Option<f64>,
    configuration: String,
}

/// What a polish found.
#[derive(Debug, Serialize)]
pub(super) struct PolishSummary {
    /// The geometric mean over the shapes.
    gain: Option<f64>,
    shapes: Vec<Polished>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gain_by_flops: Option<f64>,
    /// How many shapes were to be polished.
    #[serde(skip)]
    wanted: usize,
}

/// The geometric mean of the gains, weighted by flops.
fn weighted_gain(verdicts: &[Verdict], flops: &HashMap<Shape, f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut weight = 0.0;
    for verdict in verdicts {
        if let (Some(gain), Some(flops)) = (verdict.gain, flops.get(&verdict.chosen.shape)) {
            sum += flops * gain.ln();
            weight += flops;
        }
    }
    (weight > 0.0).then(|| (sum / weight).exp())
}

impl PolishSummary {
    /// Puts the verdicts on some of `wanted` shapes into the table, marked as autotuned or else as predicted.
    pub fn enter(
        table: &mut Table,
        verdicts: &[Verdict],
        wanted: usize,
        flops: Option<&HashMap<Shape, f64>>,
        are_autotuned: bool,
    ) -> Self {
        let present = table.by_shape();
        let mut entries = Vec::new();
        let mut shapes = Vec::new();
        for &Verdict { chosen, kept, gain } in verdicts {
            let shape = chosen.shape;
            let us = chosen.outcome.us(Workload::TUNING);
            let gflops = us.map(|us| shape.gflops(Workload::TUNING.stack_size, us.into()));
            let old = present.get(&shape);
            let change = match old {
                None => Change::New,
                Some(_) if kept => Change::Kept,
                Some(_) => Change::Replaced,
            };
            // A predicted entry that held its own has now been measured.
            let is_promoted = are_autotuned && old.is_some_and(|old| old.perf.is_none());
            if change != Change::Kept || is_promoted {
                entries.push(Entry::new(shape, chosen.config, gflops.filter(|_| are_autotuned)));
            }
            let configuration = chosen.config.to_string();
            shapes.push(Polished { shape: shape.to_string(), entry: change, gain, gflops, configuration });
        }
        table.update(entries);
        let gains: Vec<f64> = verdicts.iter().filter_map(|verdict| verdict.gain).collect();
        let gain_by_flops = flops.and_then(|flops| weighted_gain(verdicts, flops));
        Self { gain: geometric_mean(&gains), shapes, gain_by_flops, wanted }
    }

    pub fn table(&self) -> Vec<String> {
        let figure =
            |value: Option<f64>, decimals: usize| value.map_or("-".into(), |value| format!("{value:.decimals$}"));
        let cells = |Polished { shape, entry, gain, gflops, configuration }: &Polished| {
            vec![shape.clone(), entry.to_string(), figure(*gain, 3), figure(*gflops, 1), configuration.clone()]
        };
        table::with_header(&["shape", "entry", "gain", "GFLOP/s", "configuration"], self.shapes.iter().map(cells))
    }

    pub fn totals(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(gain) = self.gain {
            lines
                .push(format!("Gain over the present entry, or else the generic kernel: {gain:.3}x (geometric mean)."));
        }
        if let Some(gain) = self.gain_by_flops {
            lines.push(format!("Weighted by the log's flops: {gain:.3}x."));
        }
        let missed = self.wanted - self.shapes.len();
        if missed > 0 {
            lines.push(format!(
                "{missed} of the {} shapes were not compared: the --budget ran out, or a shard is missing.",
                self.wanted
            ));
        }
        lines
    }
}
