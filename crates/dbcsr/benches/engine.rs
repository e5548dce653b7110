//! How fast training, scoring and searching are: `cargo bench`.

use std::path::Path;

use criterion::{Criterion, Throughput};
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::kernel::{Blend, Shape, Workload};
use kernelseer_dbcsr::model::{Effort, Estimator, Training, shipped};
use kernelseer_dbcsr::search::Predictor;

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("engine");

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../training_data/h100_cube_1.csv.gz");
    let rows = observations::read(&path, &Defaults::default())?.rows;
    let (setup, effort) = (&*rows[0].setup, Effort::Full);
    let training =
        Training { setup, observations: &rows, winners: &[], prior: None, files: Vec::new(), effort, seed: 0 };
    group.throughput(Throughput::Elements(rows.len() as u64));
    group.bench_function("train", |bencher| bencher.iter(|| training.clone().fit()));

    let model = shipped::default()?;
    let estimator = Estimator { model: &model, device: &model.about.device.limits };
    let (shape, mut random) = (Shape::new(23, 23, 23)?, kernelseer_dbcsr::kernel::random(0, 0));
    let configs = Vec::from_iter((0..128).map(|_| estimator.space(shape).sample(&mut random)));
    group.throughput(Throughput::Elements(configs.len() as u64));
    group.bench_function("score", |bencher| bencher.iter(|| estimator.us(shape, &configs, Workload::TUNING)));

    // Enough shapes that they are searched no longer than those of a full table.
    let shapes = kernelseer_dbcsr::kernel::parse_shapes("4..23")?;
    let predictor = Predictor { estimator, blend: &Blend::standard(), top: 1, effort: 1.0, seed: 0 };
    group.throughput(Throughput::Elements(shapes.len() as u64));
    group.bench_function("search", |bencher| bencher.iter(|| predictor.choose(&shapes, |_| ())));
    group.finish();
    Ok(())
}
