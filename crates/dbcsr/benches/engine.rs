//! How fast training, scoring and searching are: `cargo bench`.

use std::path::Path;

use anyhow::Result;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::kernel::{Blend, Config, Shape, Workload, parse_shapes, random};
use kernelseer_dbcsr::model::{Estimator, shipped};
use kernelseer_dbcsr::search::Predictor;
use kernelseer_dbcsr::training::{Effort, Training};

/// The fewest that criterion takes, since one training lasts seconds.
const SAMPLES: usize = 10;
/// The most configurations that the search scores at once.
const SCORED_AT_ONCE: usize = 128;
/// Enough shapes that they are searched no longer than those of a full table.
const SEARCHED_SHAPES: &str = "4..23";

fn train(group: &mut BenchmarkGroup<WallTime>) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../training_data/h100_cube_1.csv.gz");
    let rows = observations::read(&path, &Defaults::default())?.rows;
    let training = Training {
        setup: &rows[0].setup,
        observations: &rows,
        winners: &[],
        prior: None,
        files: Vec::new(),
        effort: Effort::Full,
        seed: 0,
    };
    group.throughput(Throughput::Elements(rows.len() as u64));
    group.bench_function("train", |bencher| bencher.iter(|| training.clone().fit()));
    Ok(())
}

fn score(group: &mut BenchmarkGroup<WallTime>, estimator: Estimator) -> Result<()> {
    let shape = Shape::new(23, 23, 23)?;
    let mut random = random(0, 0);
    let configs: Vec<Config> = (0..SCORED_AT_ONCE).map(|_| estimator.space(shape).sample(&mut random)).collect();
    group.throughput(Throughput::Elements(configs.len() as u64));
    group.bench_function("score", |bencher| bencher.iter(|| estimator.us(shape, &configs, Workload::TUNING)));
    Ok(())
}

fn search(group: &mut BenchmarkGroup<WallTime>, estimator: Estimator) -> Result<()> {
    let shapes = parse_shapes(SEARCHED_SHAPES)?;
    let predictor = Predictor { estimator, blend: &Blend::standard(), top: 1, effort: 1.0, seed: 0 };
    group.throughput(Throughput::Elements(shapes.len() as u64));
    group.bench_function("search", |bencher| bencher.iter(|| predictor.choose(&shapes, |_| ())));
    Ok(())
}

fn main() -> Result<()> {
    let model = shipped::default()?;
    let estimator = Estimator { model: &model, device: &model.about.device.limits };
    let mut criterion = Criterion::default().sample_size(SAMPLES).configure_from_args();
    let mut group = criterion.benchmark_group("engine");
    train(&mut group)?;
    score(&mut group, estimator)?;
    search(&mut group, estimator)?;
    group.finish();
    Ok(())
}
