//! Every reader, as the fuzzer and a seeded test call it.

use std::path::Path;

use anyhow::Result;
use kernelseer_core::Journal;
use kernelseer_core::files::file_name;
use kernelseer_core::shard::Files;
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::formats::{Listing, Log, ObservationJournal, Table, read_shapes, read_stacks};
use kernelseer_dbcsr::kernel::{Device, KernelSet, Setup, Shape, Workload, parse_shapes};
use kernelseer_dbcsr::model::{Confidence, Estimator};
use sha2::{Digest, Sha256};

type Reader = fn(&Path) -> Result<()>;

fn h100() -> Device {
    Device::named("H100").expect("it is in the catalogue")
}

/// Opens a file as `tune` does to go on with it, which may shorten it by its last line alone.
fn resume_observations(path: &Path) -> Result<()> {
    let before = std::fs::read(path)?;
    let kernel_set = KernelSet { name: KernelSet::BUILTIN.into(), hash: String::new() };
    let setup = Setup { device: h100(), kernel_set, compiler: String::new() };
    let opened = Journal::open(path, ObservationJournal::new(setup.into(), false)).map(drop);
    let after = std::fs::read(path)?;
    let last_line = before.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
    assert!(if opened.is_ok() { after.starts_with(&before[..last_line]) } else { after == before });
    opened
}

/// Reads a cache as a share of a run, and goes on with a copy of it.
fn resume_cache(path: &Path) -> Result<()> {
    let copy = tempfile::NamedTempFile::with_prefix_in(file_name(path), std::env::temp_dir())?;
    std::fs::copy(path, &copy)?;
    let share = Files::find(&[path.into()], "json", copy.path())?;
    let gathered = kernelseer_kernel_tuner::tune::gather(&share, copy.path(), &Default::default(), None).map(drop);
    assert!(gathered.is_ok() || std::fs::read(&copy)? == std::fs::read(path)?);
    gathered
}

const TEXTS: [Reader; 14] = [
    |path| observations::read(path, &Defaults { device: Some(h100()), kernel_set: None }).map(drop),
    |path| Table::inspect(path).map(|(table, _)| table.illegal(&h100().limits).for_each(drop)),
    |path| Listing::read(path).map(drop),
    |path| read_shapes(path).map(drop),
    |path| read_stacks(&[path.into()]).and_then(|stacks| stacks.workload(1)).map(drop),
    |path| Log::read(&[path]).map(drop),
    |path| kernelseer_dbcsr::opencl::Table::read(path).map(drop),
    |path| kernelseer_kernel_tuner::formats::read(path).map(drop),
    |path| kernelseer_kernel_tuner::Problem::read(path, None).map(drop),
    |path| kernelseer_clblast::formats::Corpus::from_paths(&[path.into()]).map(drop),
    |path| kernelseer_clblast::formats::Clinfo { path: path.into(), index: None }.read().map(drop),
    |path| kernelseer_clblast::tune::read_client_runs(path).map(drop),
    resume_observations,
    resume_cache,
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
