//! Measures how long the library takes, and what its short search loses against the command's:
//! `cargo run --release --example measure_library`. It uses the internal crates, which your code should not.

use std::time::Instant;

use anyhow::{Context, Result};
use kernelseer::Model;
use kernelseer_core::stats::{geometric_mean, quantile};
use kernelseer_dbcsr::kernel::{Blend, Config, Shape, parse_shapes, random};
use kernelseer_dbcsr::model::{Estimator, shipped};
use kernelseer_dbcsr::search::Predictor;
use rand::seq::IndexedRandom;

/// Of each cube: enough that the 5% tails hold 15.
const SHAPES: usize = 300;
/// The median, and the slow end.
const TIME_QUANTILES: [f64; 3] = [0.5, 0.95, 1.0];
/// The same for speeds, whose slow end is the low one.
const SPEED_QUANTILES: [f64; 3] = [0.5, 0.05, 0.0];

/// One call of the library, from nothing.
struct Call {
    load_ms: f64,
    total_ms: f64,
    /// The estimated speed of its choice over the command's.
    relative_speed: f64,
}

fn call(shape: Shape, command: &Predictor) -> Result<Call> {
    let start = Instant::now();
    let model = Model::builtin(&command.estimator.model.about.device.name)?;
    let load_ms = 1e3 * start.elapsed().as_secs_f64();
    let kernel = model.predict(shape.m, shape.n, shape.k)?;
    let total_ms = 1e3 * start.elapsed().as_secs_f64();

    let of_library = Config::read(kernel.algorithm().parse()?, |name| kernel.parameter(name).context(name))?;
    let of_command = command.choose(&[shape], |_| ())[0].configs[0];
    let relative_speed = command.estimator.gain(shape, of_library, of_command, command.blend);
    Ok(Call { load_ms, total_ms, relative_speed })
}

fn print(label: &str, values: impl Iterator<Item = f64>, quantiles: [f64; 3]) {
    let values: Vec<f64> = values.collect();
    let cells = quantiles.map(|at| format!("{:.0}%: {:.3}", 100.0 * at, quantile(&values, at).unwrap_or(f64::NAN)));
    println!("  {label}: {}; geometric mean {:.3}", cells.join(", "), geometric_mean(&values).unwrap_or(f64::NAN));
}

fn main() -> Result<()> {
    let model = shipped::default()?;
    let estimator = Estimator { model: &model, device: &model.about.device.limits };
    // Another seed than the library's, or this search would begin with the same draws.
    let command = Predictor { estimator, blend: &Blend::standard(), top: 1, effort: 1.0, seed: 1 };
    for cube in ["4..45", "1..80"] {
        let shapes = parse_shapes(cube)?;
        let drawn = shapes.choose_multiple(&mut random(0, 0), SHAPES);
        let calls: Vec<Call> = drawn.map(|&shape| call(shape, &command)).collect::<Result<_>>()?;
        println!("{SHAPES} random shapes of {cube}:");
        print("ms to load", calls.iter().map(|call| call.load_ms), TIME_QUANTILES);
        print("ms to load and predict", calls.iter().map(|call| call.total_ms), TIME_QUANTILES);
        let speeds = calls.iter().map(|call| call.relative_speed);
        print("estimated speed over the command's choice", speeds, SPEED_QUANTILES);
    }
    Ok(())
}
