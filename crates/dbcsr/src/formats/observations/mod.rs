//! The observation format: one CSV row for each measurement. `docs/formats.md` describes it.
//!
//! Files without the columns `format`, `device` and `kernel_set` are read too. That is the layout
//! of the first H100 measurements, which were taken with DBCSR's kernels.

mod autotuner;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::formats::listing::kernel_cells;
use crate::formats::{Row, Sheet};
use crate::kernel::{Device, KernelSet, Observation, Outcome, Resources, Setup, Status, Timing, Workload, obstacle};

/// The newest version of the format, which is the one written.
pub const VERSION: u32 = 1;

pub(crate) const HEADER: &str = "format,device,device_limits,kernel_set,source_hash,compiler,m,n,k,algorithm,\
    tile_m,tile_n,w,v,threads,grouping,minblocks,origin,status,registers,local_bytes,shared_bytes,blocks_per_sm,\
    us_tuning,us_long,us_short,stack_size,run_min,run_max,us_custom,noise,elapsed_s\n";

const STANDARD_TIMES: [&str; 3] = ["us_tuning", "us_long", "us_short"];
const SETUP_COLUMNS: [&str; 5] = ["device", "device_limits", "kernel_set", "source_hash", "compiler"];

/// What to take where a file names no device or no kernel set.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// The user's word on the device.
    pub device: Option<Device>,
    /// The user's word on the kernel set.
    pub kernel_set: Option<String>,
}

impl Defaults {
    /// The user's device, or else the one in the file's name.
    pub fn device_for(&self, path: &Path) -> Option<Device> {
        self.device.clone().or_else(|| Device::mentioned_in(&path.file_name()?.to_string_lossy()))
    }
}

/// The contents of a file.
#[derive(Debug, Default)]
pub struct Observations {
    /// Its rows, in order.
    pub rows: Vec<Observation>,
    /// Whether the device or the kernel set is an assumption that the user should hear of.
    pub assumed: bool,
    /// The number of a last line that was cut short, and is left out.
    pub torn_line: Option<usize>,
}

/// Reads a file, plain or gzipped, whose rows are all of one device and kernel set. It may also be
/// one that DBCSR's autotuner left.
pub fn read(path: &Path, defaults: &Defaults) -> Result<Observations> {
    if autotuner::is_log(path)? {
        return autotuner::read_log(path, defaults);
    }
    let sheet = Sheet::open(path)?;
    if !has_times(&sheet) && autotuner::is_collected(&sheet) {
        return autotuner::read_collected(sheet, path, defaults);
    }
    read_sheet(sheet, path, defaults)
}

/// Whether a file found in a folder is a log of DBCSR's autotuner, or a CSV file made of such logs.
pub fn is_autotuners(path: &Path) -> Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz");
    Ok((name.starts_with("raw_training_data_") && name.ends_with(".csv"))
        || (name.ends_with(".log") && autotuner::is_log(path)?))
}

/// Writes a whole file.
pub fn write(path: &Path, observations: &[Observation]) -> Result<()> {
    kernelseer_core::files::write_atomically(path, |out| {
        out.write_all(HEADER.as_bytes())?;
        write_rows(out, observations).map_err(std::io::Error::other)
    })
}

fn has_times(sheet: &Sheet) -> bool {
    STANDARD_TIMES.iter().chain(&["us_custom"]).any(|column| sheet.has(column))
}

pub(crate) fn read_sheet(sheet: Sheet, path: &Path, defaults: &Defaults) -> Result<Observations> {
    ensure!(has_times(&sheet), "{}: no column holds times (us_tuning, us_long, us_short or us_custom)", path.display());
    let first_layout = !sheet.has("format") && !sheet.has("device");
    let device = defaults.device_for(path).or_else(|| Device::named("H100").ok().filter(|_| first_layout));

    let mut found = Observations::default();
    let mut common: Option<Setup> = None;
    let mut last: Option<([String; 5], Arc<Setup>)> = None;
    sheet.for_each_row(|row| {
        if row.text("format").is_some() {
            let version = row.whole("format")?;
            ensure!(version <= VERSION, "format {version} is newer than this kernelseer's {VERSION}; upgrade it");
        }
        let cells = SETUP_COLUMNS.map(|column| row.text(column).unwrap_or(""));
        let setup = match &last {
            Some((known, setup)) if *known == cells => setup.clone(),
            _ => {
                found.assumed |= cells[0].is_empty() && defaults.device.is_none();
                found.assumed |= cells[2].is_empty() && defaults.kernel_set.is_none();
                let setup = setup(cells, device.as_ref(), defaults.kernel_set.as_deref())?;
                let earlier = common.get_or_insert_with(|| setup.clone());
                ensure!(
                    earlier.absorb(&setup),
                    "this row has {setup}, but those above have {earlier}; keep each in a file of its own"
                );
                last.insert((cells.map(String::from), Arc::new(setup))).1.clone()
            }
        };
        found.rows.push(observation(row, setup)?);
        Ok(())
    })?;
    Ok(found)
}

fn setup(cells: [&str; 5], default_device: Option<&Device>, default_set: Option<&str>) -> Result<Setup> {
    let [name, limits, set, hash, compiler] = cells;
    let device = match (name, limits) {
        ("", _) => default_device.cloned().context("no device is named; give one with --device")?,
        (_, "") => Device::named(name)?,
        _ => Device { name: name.into(), limits: limits.parse()? },
    };
    let name = if set.is_empty() { default_set.unwrap_or(KernelSet::DBCSR) } else { set };
    let kernel_set = KernelSet { name: name.to_lowercase(), hash: hash.to_lowercase() };
    Ok(Setup { device, kernel_set, compiler: compiler.to_lowercase() })
}

fn observation(row: &Row, setup: Arc<Setup>) -> Result<Observation> {
    let (shape, config) = (row.shape()?, row.config()?);
    let status = row.text("status").map_or(Ok(Status::Ok), str::parse)?;
    let mut outcome = Outcome::failed(status, "");
    if status == Status::Ok {
        if let Some(broken) = obstacle(shape, &config, &setup.device.limits) {
            bail!("the status is ok, but this cannot run on the {}: {broken}", setup.device.name);
        }
        outcome.timings = timings(row)?;
        outcome.noise = row.number("noise")?.unwrap_or(0.0) as f32;
    }
    if row.number("registers")?.is_some() {
        let optional = |column| if row.number(column)?.is_some() { row.whole(column) } else { Ok(0) };
        let registers = row.whole("registers")?;
        ensure!((1..=512).contains(&registers), "registers is {registers}, outside 1..512");
        outcome.resources = Some(Resources {
            registers,
            local_bytes: optional("local_bytes")?,
            shared_bytes: optional("shared_bytes")?,
            blocks_per_sm: optional("blocks_per_sm")?,
        });
    }
    let origin = crate::kernel::Origin::read(row.text("origin").unwrap_or(""));
    Ok(Observation { setup, shape, config, outcome, origin, elapsed_s: row.number("elapsed_s")?.unwrap_or(0.0) as f32 })
}

fn timings(row: &Row) -> Result<Vec<Timing>> {
    let mut timings = Vec::with_capacity(4);
    for (index, column) in STANDARD_TIMES.into_iter().chain(["us_custom"]).enumerate() {
        let Some(us) = row.number(column)? else { continue };
        ensure!((1e-3..1e9).contains(&us), "{column} is {us}, which is no kernel's time in microseconds");
        let workload = match Workload::STANDARD.get(index) {
            Some(standard) => *standard,
            None => Workload::new(row.count("stack_size")?, row.count("run_min")?, row.count("run_max")?)?,
        };
        timings.push(Timing { workload, us: us as f32 });
    }
    ensure!(!timings.is_empty(), "the status is ok, but there is no time");
    Ok(timings)
}

/// Writes rows without a header. Each may have one workload besides the standard ones.
pub(crate) fn write_rows(out: impl Write, observations: &[Observation]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for Observation { setup, shape, config, outcome, origin, elapsed_s } in observations {
        let Setup { device, kernel_set, compiler } = &**setup;
        let limits = if device.is_in_catalogue() { String::new() } else { device.limits.to_string() };
        let mut cells = vec![VERSION.to_string(), device.name.clone(), limits];
        cells.extend([&kernel_set.name, &kernel_set.hash, compiler].map(String::clone));
        cells.extend(kernel_cells(*shape, config));
        cells.extend([origin.to_string(), outcome.status.name().into()]);
        let resources = outcome.resources.map(|r| [r.registers, r.local_bytes, r.shared_bytes, r.blocks_per_sm]);
        cells.extend(resources.map(|all| all.map(|value| value.to_string())).unwrap_or_default());
        let time = |us: Option<f32>| us.map(|us| format!("{us:.2}")).unwrap_or_default();
        cells.extend(Workload::STANDARD.map(|workload| time(outcome.us(workload))));
        let mut others = outcome.timings.iter().filter(|timing| !Workload::STANDARD.contains(&timing.workload));
        let custom = others.next();
        ensure!(others.next().is_none(), "a row holds only one workload besides the standard ones");
        let workload = custom.map(|t| [t.workload.stack_size, t.workload.run_min, t.workload.run_max]);
        cells.extend(workload.map(|all| all.map(|value| value.to_string())).unwrap_or_default());
        let noise = if outcome.noise > 0.0 { format!("{:.4}", outcome.noise) } else { String::new() };
        cells.extend([time(custom.map(|timing| timing.us)), noise, format!("{elapsed_s:.1}")]);
        writer.write_record(cells)?;
    }
    Ok(writer.flush()?)
}
