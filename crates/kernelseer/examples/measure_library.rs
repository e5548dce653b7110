//! Measures how long the library takes, and what its short search loses against the command's:
//! `cargo run --release --example measure_library`. It uses the internal crates, which your code should not.

use std::time::Instant;

use anyhow::{Context, Result};
use kernelseer::Model;
use kernelseer_core::stats::{geometric_mean, quantile};
use kernelseer_dbcsr::kernel::{Blend, Config, parse_shapes};
use kernelseer_dbcsr::model::{Estimator, shipped};
use kernelseer_dbcsr::search::Predictor;
use rand::seq::IndexedRandom;

const SHAPES: usize = 300;

fn print(what: &str, values: &[f64], quantiles: [f64; 3]) {
    let cells = quantiles.map(|at| format!("{:.0}%: {:.3}", 100.0 * at, quantile(values, at).unwrap_or(f64::NAN)));
    println!("  {what}: {}; geometric mean {:.3}", cells.join(", "), geometric_mean(values).unwrap_or(f64::NAN));
}

fn main() -> Result<()> {
    let (model, blend) = (shipped::default()?, Blend::standard());
    let estimator = Estimator { model: &model, device: &model.about.device.limits };
    // Another seed than the library's, or this search would begin with the same draws.
    let command = Predictor { estimator, blend: &blend, top: 1, effort: 1.0, seed: 1 };
    for cube in ["4..45", "1..80"] {
        let [mut loading, mut both, mut speeds] = [const { Vec::new() }; 3];
        for &shape in parse_shapes(cube)?.choose_multiple(&mut kernelseer_dbcsr::kernel::random(0, 0), SHAPES) {
            let start = Instant::now();
            let loaded = Model::builtin(&model.about.device.name)?;
            loading.push(1e3 * start.elapsed().as_secs_f64());
            let kernel = loaded.predict(shape.m, shape.n, shape.k)?;
            both.push(1e3 * start.elapsed().as_secs_f64());

            let config = Config::read(kernel.algorithm().parse()?, |name| kernel.parameter(name).context(name))?;
            speeds.push(estimator.gain(shape, config, command.choose(&[shape], |_| ())[0].configs[0], &blend));
        }
        println!("{SHAPES} random shapes of {cube}:");
        print("ms to load", &loading, [0.5, 0.95, 1.0]);
        print("ms to load and predict", &both, [0.5, 0.95, 1.0]);
        print("estimated speed over the command's choice", &speeds, [0.5, 0.05, 0.0]);
    }
    Ok(())
}
