//! The estimated speeds of predictions: for `--top`, `--estimates` and `--suggest`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use kernelseer_core::files::{Holdings, write_output};
use kernelseer_core::table;
use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::formats::parameter_cells;
use crate::kernel::{Blend, Config, PARAMETERS, Shape, generic_kernel};
use crate::model::{Confidence, Estimator, Outside, Speed};
use crate::search::Choice;

/// One of a shape's best configurations.
#[derive(Clone, Debug)]
pub struct RankedConfig {
    pub shape: Shape,
    /// From 1.
    rank: usize,
    pub config: Config,
    /// Its speed over the first choice's, on the blend.
    relative: f64,
    /// On the blend's main workload.
    speed: Speed,
}

/// Estimates each choice's `top` first configurations, on all cores.
pub fn rank(choices: &[Choice], top: usize, confidence: &Confidence, blend: &Blend) -> Vec<RankedConfig> {
    choices.par_iter().flat_map_iter(|choice| rank_choice(choice, top, confidence, blend)).collect()
}

fn rank_choice(choice: &Choice, top: usize, confidence: &Confidence, blend: &Blend) -> Vec<RankedConfig> {
    let shape = choice.shape;
    let configs = &choice.configs[..top.min(choice.configs.len())];
    let speeds = confidence.speeds(shape, configs, blend.main());
    let mut ranked = Vec::with_capacity(configs.len());
    for (&config, speed) in configs.iter().zip(speeds) {
        let is_first = ranked.is_empty();
        let relative = if is_first { 1.0 } else { confidence.estimator.gain(shape, config, configs[0], blend) };
        ranked.push(RankedConfig { shape, rank: 1, config, relative, speed });
    }
    // The search ordered the slower ones by one member of the ensemble alone.
    ranked[1..].sort_by(|a, b| b.relative.total_cmp(&a.relative));
    for (rank, config) in (1..).zip(&mut ranked) {
        config.rank = rank;
    }
    ranked
}

/// How many first choices bear each mark.
pub fn count_marks(ranked: &[RankedConfig]) -> BTreeMap<Outside, usize> {
    let mut counts = BTreeMap::new();
    for first in ranked.iter().filter(|config| config.is_first()) {
        for mark in &first.speed.outside {
            *counts.entry(*mark).or_default() += 1;
        }
    }
    counts
}

/// For the terminal.
pub fn as_table(ranked: &[RankedConfig]) -> Vec<String> {
    let header = ["shape", "rank", "relative", "GFLOP/s", "90% interval", "outside", "configuration"];
    table::with_header(&header, ranked.iter().map(RankedConfig::cells))
}

/// Adds each configuration's estimated speed over the generic kernel's, on all cores.
pub fn write_csv(path: &Path, ranked: &[RankedConfig], estimator: Estimator, blend: &Blend) -> Result<()> {
    let rows: Vec<String> =
        ranked.par_iter().map(|config| config.csv_row(config.gain_over_generic(estimator, blend))).collect();
    let parameters = PARAMETERS.join(",");
    let header = format!(
        "m,n,k,rank,algorithm,{parameters},predicted_gflops,low_gflops,high_gflops,outside,predicted_over_fallback\n"
    );
    // Earlier estimates can be made again. With a further column, they may be somebody's measurements.
    write_output(path, Holdings::none_if(|start| start.starts_with(header.as_bytes())), |out| {
        out.write_all(header.as_bytes())?;
        rows.iter().try_for_each(|row| writeln!(out, "{row}"))
    })
}

impl RankedConfig {
    /// Whether it is the shape's choice.
    pub fn is_first(&self) -> bool {
        self.rank == 1
    }

    /// `None` if the shape has no generic kernel, or one of the two is expected to fail.
    fn gain_over_generic(&self, estimator: Estimator, blend: &Blend) -> Option<f64> {
        let gain = estimator.gain(self.shape, self.config, generic_kernel(self.shape)?, blend);
        gain.is_normal().then_some(gain)
    }

    fn cells(&self) -> Vec<String> {
        let [low, high] = self.speed.interval;
        vec![
            self.shape.to_string(),
            self.rank.to_string(),
            format!("{:.3}", self.relative),
            format!("{:.1}", self.speed.gflops),
            format!("{low:.0}..{high:.0}"),
            self.speed.marks(),
            self.config.to_string(),
        ]
    }

    fn csv_row(&self, gain_over_generic: Option<f64>) -> String {
        let Shape { m, n, k } = self.shape;
        let rank = self.rank;
        let algorithm = self.config.algorithm.name();
        let parameters = parameter_cells(&self.config).join(",");
        let gflops = self.speed.gflops;
        let [low, high] = self.speed.interval;
        let marks = self.speed.marks();
        let gain = gain_over_generic.map(|gain| format!("{gain:.3}")).unwrap_or_default();
        format!("{m},{n},{k},{rank},{algorithm},{parameters},{gflops:.3},{low:.3},{high:.3},{marks},{gain}")
    }
}

impl Serialize for RankedConfig {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parameters: Map<String, Value> =
            self.config.parameters().map(|(name, value)| (name.into(), value.into())).collect();
        let object = json!({
            "shape": self.shape.to_string(),
            "rank": self.rank,
            "algorithm": self.config.algorithm.name(),
            "parameters": parameters,
            "relative": self.relative,
            "predicted_gflops": self.speed.gflops,
            "interval": self.speed.interval,
            "outside": self.speed.outside,
        });
        object.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{config, shape};

    fn ranked(rank: usize, outside: &[Outside]) -> RankedConfig {
        let speed = Speed { gflops: 100.0, interval: [80.0, 125.0], outside: outside.to_vec() };
        RankedConfig { shape: shape(5), rank, config: config(32), relative: 1.0, speed }
    }

    #[test]
    fn a_row_leaves_empty_what_does_not_apply() {
        let marked = ranked(1, &[Outside::Device, Outside::Shape]);
        assert_eq!(marked.csv_row(Some(1.5)), "4,4,5,1,medium,2,2,,,32,30,1,100.000,80.000,125.000,device+shape,1.500");
        assert!(ranked(2, &[]).csv_row(None).ends_with(",125.000,,"));
    }

    #[test]
    fn only_the_marks_of_first_choices_count() {
        let configs = [
            ranked(1, &[Outside::Device, Outside::Shape]),
            ranked(2, &[Outside::Configuration]),
            ranked(1, &[Outside::Device]),
        ];
        assert_eq!(count_marks(&configs), [(Outside::Device, 2), (Outside::Shape, 1)].into());
    }
}
