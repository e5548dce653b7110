//! The estimated speeds of predictions: for `--top`, `--estimates` and `--suggest`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use kernelseer_core::files::write_atomically;
use kernelseer_dbcsr::kernel::{Blend, Config, PARAMETERS, Shape, fallback};
use kernelseer_dbcsr::model::{Confidence, Outside, Speed};
use kernelseer_dbcsr::search::Choice;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::cli::console;

/// One of a shape's best configurations.
pub struct Estimate {
    pub shape: Shape,
    pub rank: usize,
    config: Config,
    /// Its speed over the first choice's, on the blend.
    relative: f64,
    /// On the blend's main workload.
    speed: Speed,
}

/// Those of each choice's `top` first configurations.
pub fn of(choices: &[Choice], top: usize, confidence: &Confidence, blend: &Blend) -> Vec<Estimate> {
    let of_choice = |Choice { shape, configs }: &Choice| {
        let listed = &configs[..top.min(configs.len())];
        let estimate = |(rank, (&config, speed))| {
            let relative = if rank == 1 { 1.0 } else { confidence.estimator.gain(*shape, config, configs[0], blend) };
            Estimate { shape: *shape, rank, config, relative, speed }
        };
        Vec::from_iter((1..).zip(listed.iter().zip(confidence.speeds(*shape, listed, blend.main()))).map(estimate))
    };
    choices.par_iter().flat_map_iter(of_choice).collect()
}

/// How many first choices bear each mark.
pub fn count_marks(estimates: &[Estimate]) -> BTreeMap<Outside, usize> {
    let mut counts = BTreeMap::new();
    for mark in estimates.iter().filter(|estimate| estimate.rank == 1).flat_map(|estimate| &estimate.speed.outside) {
        *counts.entry(*mark).or_default() += 1;
    }
    counts
}

pub fn table<'a>(estimates: impl IntoIterator<Item = &'a Estimate>) -> Vec<String> {
    let row = |Estimate { shape, rank, config, relative, speed }: &Estimate| {
        vec![
            shape.to_string(),
            rank.to_string(),
            format!("{relative:.3}"),
            format!("{:.1}", speed.gflops),
            format!("{:.0}..{:.0}", speed.interval[0], speed.interval[1]),
            speed.marks(),
            config.to_string(),
        ]
    };
    let header = ["shape", "rank", "relative", "GFLOP/s", "90% interval", "outside", "configuration"];
    console::columns(&Vec::from_iter(
        [header.map(String::from).into()].into_iter().chain(estimates.into_iter().map(row)),
    ))
}

pub fn write_csv(path: &Path, estimates: &[Estimate], confidence: &Confidence, blend: &Blend) -> Result<()> {
    let row = |Estimate { shape, rank, config, speed, .. }: &Estimate| {
        let values = config.values().map(|value| if value == 0 { String::new() } else { value.to_string() }).join(",");
        let gain = fallback(*shape).map(|generic| confidence.estimator.gain(*shape, *config, generic, blend));
        let gain = gain.filter(|gain| gain.is_normal()).map_or(String::new(), |gain| format!("{gain:.3}"));
        let (Shape { m, n, k }, Speed { gflops, interval: [low, high], .. }) = (shape, speed);
        let (algorithm, marks) = (config.algorithm.name(), speed.marks());
        format!("{m},{n},{k},{rank},{algorithm},{values},{gflops:.3},{low:.3},{high:.3},{marks},{gain}\n")
    };
    let rows: Vec<String> = estimates.par_iter().map(row).collect();
    write_atomically(path, |out| {
        let parameters = PARAMETERS.join(",");
        writeln!(
            out,
            "m,n,k,rank,algorithm,{parameters},predicted_gflops,low_gflops,high_gflops,outside,predicted_over_fallback"
        )?;
        rows.iter().try_for_each(|row| out.write_all(row.as_bytes()))
    })
}

impl Estimate {
    pub fn to_json(&self) -> Value {
        let parameters: Map<String, Value> =
            self.config.parameters().map(|(name, value)| (name.into(), value.into())).collect();
        json!({
            "shape": self.shape.to_string(), "rank": self.rank, "algorithm": self.config.algorithm.name(),
            "parameters": parameters, "relative": self.relative, "predicted_gflops": self.speed.gflops,
            "interval": self.speed.interval, "outside": self.speed.outside,
        })
    }
}
