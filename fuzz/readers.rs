//! Every reader, as the fuzzer and a seeded test call it.

use std::path::Path;

use anyhow::Result;
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::formats::{Listing, Log, Table, read_shapes};
use kernelseer_dbcsr::kernel::{Device, Shape, Workload, parse_shapes};
use kernelseer_dbcsr::model::{Confidence, Estimator};
use sha2::{Digest, Sha256};

type Reader = fn(&Path) -> Result<()>;

fn h100() -> Device {
    Device::named("H100").expect("it is in the catalogue")
}

const TEXTS: [Reader; 9] = [
    |path| observations::read(path, &Defaults { device: Some(h100()), kernel_set: None }).map(drop),
    |path| Table::inspect(path, &h100().limits).map(drop),
    |path| Listing::read(path).map(drop),
    |path| read_shapes(path).map(drop),
    |path| Log::read(&[path]).map(drop),
    |path| kernelseer_dbcsr::opencl::Table::read(path).map(drop),
    |path| kernelseer_kernel_tuner::formats::read(path).map(drop),
    |path| kernelseer_kernel_tuner::Problem::read(path, None).map(drop),
    |path| kernelseer_clblast::formats::Corpus::from_paths(&[path.into()]).map(drop),
];

const MODELS: [Reader; 4] = [
    |path| {
        let model = kernelseer_dbcsr::model::Model::read(path)?;
        let shape = Shape { m: 9, n: 5, k: 13 };
        let estimator = Estimator { model: &model, device: &model.about.device.limits };
        let mut configs = estimator.nearest_entries(shape);
        configs.push(estimator.space(shape).sample(&mut kernelseer_dbcsr::kernel::random(0, 0)));
        Confidence::new(estimator).speeds(shape, &configs, Workload::TUNING);
        Ok(())
    },
    |path| kernelseer_dbcsr::opencl::Model::read(path).map(drop),
    |path| kernelseer_kernel_tuner::Model::read(path).map(drop),
    |path| kernelseer_clblast::Model::read(path).map(drop),
];

/// How many readers there are.
pub const COUNT: usize = TEXTS.len() + MODELS.len();

/// Whether this reader takes the bytes. Panics if it panics, or refuses them without naming the file.
pub fn takes(reader: usize, bytes: &[u8]) -> bool {
    let mut bytes = bytes.to_vec();
    if kernelseer_core::files::is_model(&bytes) {
        // With a checksum that matches, the damage reaches what lies behind that check.
        bytes.truncate(bytes.len().saturating_sub(Sha256::output_size()));
        bytes.extend(Sha256::digest(&bytes));
    } else if let Ok(spec) = str::from_utf8(&bytes[..bytes.len().min(40)]) {
        let _ = parse_shapes(spec);
    }
    let file = tempfile::NamedTempFile::new().expect("the temporary folder can be written");
    std::fs::write(&file, bytes).expect("the temporary folder has room");
    let read = TEXTS.iter().chain(&MODELS).nth(reader).expect("there is such a reader");
    let Err(error) = read(file.path()) else { return true };
    assert!(format!("{error:#}").contains(&*file.path().to_string_lossy()), "no file is named in: {error:#}");
    false
}
