//! Reading the rows of an observation file.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::bulk;
use rustc_hash::FxHashMap;

use super::columns::VERSION;
use super::contents::{Defaults, Observations};
use crate::formats::cell::from_text;
use crate::formats::plausible::{LeftOut, is_possible_time};
use crate::formats::sheet::{Sheet, SheetRow};
use crate::kernel::{
    Device, KernelSet, Observation, Origin, Outcome, Resources, Setup, Shape, Status, Timing, Workload, obstacle,
};

/// The columns of times, and their workloads. The last one's is in further columns of the row.
const TIME_COLUMNS: [(&str, Option<Workload>); 7] = [
    ("us_tuning", Some(Workload::TUNING)),
    ("us_long", Some(Workload::LONG)),
    ("us_short", Some(Workload::SHORT)),
    ("us_full", Some(Workload::FULL)),
    ("us_lone", Some(Workload::LONE)),
    ("us_small", Some(Workload::SMALL)),
    ("us_custom", None),
];
/// A thread has at most 255 registers on NVIDIA's GPUs, and 512 on AMD's.
const PLAUSIBLE_REGISTERS: RangeInclusive<u32> = 1..=512;

/// Whether the sheet has any of our columns of times.
pub(crate) fn has_times(sheet: &Sheet) -> bool {
    TIME_COLUMNS.iter().any(|(column, _)| sheet.has(column))
}

/// Opens a sheet of any kind. One with times may be a killed run's, and end within a row.
pub(crate) fn open_any_sheet(path: &Path) -> Result<Sheet> {
    let mut sheet = Sheet::open(path)?;
    if has_times(&sheet) {
        sheet.allow_torn_end();
    }
    Ok(sheet)
}

/// Reads the open sheet of the file at `path`.
pub(crate) fn read_sheet(mut sheet: Sheet, path: &Path, defaults: &Defaults) -> Result<Observations> {
    ensure!(has_times(&sheet), "{}: no column holds times (such as us_tuning, us_full or us_custom)", path.display());
    let mut default_device = defaults.device_for(path);
    let has_first_layout = !sheet.has("format") && !sheet.has("device");
    if default_device.is_none() && has_first_layout {
        default_device = Some(Device::named("H100")?);
    }

    let mut setups = SetupReader { defaults, default_device, common: None, last: None, assumed: false };
    let mut rows = Vec::new();
    let mut origins = Origins::default();
    let mut left_out = LeftOut::default();
    sheet.allow_torn_end();
    let visited = sheet.for_any_rows(|row| {
        check_version(row)?;
        let setup = setups.read(row)?;
        let origin = origins.read(from_text(row.text("origin").unwrap_or("")));
        if let Some(observation) = observation(row, setup, origin, &mut left_out)? {
            bulk::push(&mut rows, observation);
        }
        Ok(())
    })?;
    left_out.warn(path);
    Ok(Observations { rows, assumed: setups.assumed, is_torn: visited.is_torn })
}

fn check_version(row: &SheetRow) -> Result<()> {
    if row.text("format").is_some() {
        let version = row.whole("format")?;
        ensure!(version <= VERSION, "format {version} is newer than this kernelseer's {VERSION}; upgrade it");
    }
    Ok(())
}

/// The cells of a row that give its setup. A missing one is empty.
#[derive(PartialEq)]
struct SetupCells<'a> {
    device: Cow<'a, str>,
    limits: Cow<'a, str>,
    kernel_set: Cow<'a, str>,
    hash: Cow<'a, str>,
    compiler: Cow<'a, str>,
}

impl<'a> SetupCells<'a> {
    fn of(row: &'a SheetRow) -> Self {
        let cell = |column| Cow::Borrowed(from_text(row.text(column).unwrap_or("")));
        Self {
            device: cell("device"),
            limits: cell("device_limits"),
            kernel_set: cell("kernel_set"),
            hash: cell("source_hash"),
            compiler: cell("compiler"),
        }
    }

    fn into_owned(self) -> SetupCells<'static> {
        let owned = |cell: Cow<str>| Cow::Owned(cell.into_owned());
        SetupCells {
            device: owned(self.device),
            limits: owned(self.limits),
            kernel_set: owned(self.kernel_set),
            hash: owned(self.hash),
            compiler: owned(self.compiler),
        }
    }
}

/// Reads the setups of a file's rows, and sees to it that they may be pooled.
struct SetupReader<'a> {
    defaults: &'a Defaults,
    default_device: Option<Device>,
    /// What all rows so far have in common.
    common: Option<Setup>,
    /// The row above. Nearly every row repeats its cells, and then takes its setup without parsing them.
    last: Option<(SetupCells<'static>, Arc<Setup>)>,
    /// Whether a row left out something that the user did not give either.
    assumed: bool,
}

impl SetupReader<'_> {
    fn read(&mut self, row: &SheetRow) -> Result<Arc<Setup>> {
        let cells = SetupCells::of(row);
        if let Some((last_cells, setup)) = &self.last
            && *last_cells == cells
        {
            return Ok(setup.clone());
        }
        self.assumed |= cells.device.is_empty() && self.defaults.device.is_none();
        self.assumed |= cells.kernel_set.is_empty() && self.defaults.kernel_set.is_none();

        let setup = self.parse(&cells)?;
        let common = self.common.get_or_insert_with(|| setup.clone());
        let is_alike = common.absorb(&setup);
        ensure!(is_alike, "this row has {setup}, but those above have {common}; keep each in a file of its own");
        let setup = Arc::new(setup);
        self.last = Some((cells.into_owned(), setup.clone()));
        Ok(setup)
    }

    fn parse(&self, cells: &SetupCells) -> Result<Setup> {
        let device = if cells.device.is_empty() {
            self.default_device.clone().context("no device is named; give one with --device")?
        } else if cells.limits.is_empty() {
            Device::named(&cells.device)?
        } else {
            Device { name: cells.device.to_string(), limits: cells.limits.parse()? }
        };
        let name = if cells.kernel_set.is_empty() { self.defaults.kernel_set_name() } else { &cells.kernel_set };
        let kernel_set = KernelSet { name: name.to_lowercase(), hash: cells.hash.to_lowercase() };
        Ok(Setup { device, kernel_set, compiler: cells.compiler.to_lowercase() })
    }
}

/// The origins of a file. Its rows have few different ones, and share them.
#[derive(Debug, Default)]
struct Origins {
    by_text: FxHashMap<String, Origin>,
}

impl Origins {
    /// More are a user's notes, which would only fill memory twice.
    const MOST_SHARED: usize = 1000;

    /// As [`Origin::read`].
    fn read(&mut self, text: &str) -> Origin {
        if let Some(known) = self.by_text.get(text) {
            return known.clone();
        }
        let origin = Origin::read(text);
        if self.by_text.len() < Self::MOST_SHARED {
            self.by_text.insert(text.into(), origin.clone());
        }
        origin
    }
}

/// `None` if all of its times are impossible.
fn observation(
    row: &SheetRow,
    setup: Arc<Setup>,
    origin: Origin,
    left_out: &mut LeftOut,
) -> Result<Option<Observation>> {
    let shape = row.shape()?;
    let config = row.config()?;
    let status = row.text("status").map_or(Ok(Status::Ok), str::parse)?;
    let mut outcome = Outcome::failed(status, "");
    if status == Status::Ok {
        if let Some(violation) = obstacle(shape, &config, &setup.device.limits) {
            bail!("the status is ok, but this cannot run on the {}: {violation}", setup.device.name);
        }
        outcome.timings = timings(row, shape, &setup.device, left_out)?;
        outcome.noise = row.number("noise")?.unwrap_or(0.0) as f32;
    }
    outcome.resources = resources(row)?;
    let elapsed_s = row.number("elapsed_s")?.unwrap_or(0.0) as f32;
    let is_usable = status != Status::Ok || !outcome.timings.is_empty();
    Ok(is_usable.then_some(Observation { setup, shape, config, outcome, origin, elapsed_s }))
}

fn timings(row: &SheetRow, shape: Shape, device: &Device, left_out: &mut LeftOut) -> Result<Vec<Timing>> {
    let mut timings = Vec::with_capacity(TIME_COLUMNS.len());
    let mut has_time = false;
    for (column, standard) in TIME_COLUMNS {
        let Some(us) = row.any_number(column)? else { continue };
        has_time = true;
        let workload = match standard {
            Some(workload) => workload,
            None => custom_workload(row)?,
        };
        if is_possible_time(us, shape, workload, device) {
            timings.push(Timing { workload, us: us as f32 });
        } else {
            left_out.add(row.line(), &device.name, || format!("{column} is {us} microseconds"));
        }
    }
    ensure!(has_time, "the status is ok, but there is no time");
    // Millions are kept, so the copy has no room to spare.
    Ok(timings.to_vec())
}

/// Without the columns of version 2, it is a lone random stack.
fn custom_workload(row: &SheetRow) -> Result<Workload> {
    let lone = Workload::new(row.count("stack_size")?, row.count("run_min")?, row.count("run_max")?)?;
    let Some(kind) = row.text("stacks") else { return Ok(lone) };
    let kind = kind.parse().ok().with_context(|| format!("stacks is {kind:?}, not random, generated or recorded"))?;
    Workload { kind, ..lone }.with_fill(row.whole("fill_percent")?)?.with_streams(row.whole("streams")?)
}

/// `None` without registers. The other cells may be empty.
fn resources(row: &SheetRow) -> Result<Option<Resources>> {
    if row.number("registers")?.is_none() {
        return Ok(None);
    }
    let registers = row.whole("registers")?;
    let (least, most) = PLAUSIBLE_REGISTERS.into_inner();
    ensure!(PLAUSIBLE_REGISTERS.contains(&registers), "registers is {registers}, outside {least}..{most}");
    let whole_or_zero = |column| if row.number(column)?.is_some() { row.whole(column) } else { Ok(0) };
    Ok(Some(Resources {
        registers,
        local_bytes: whole_or_zero("local_bytes")?,
        shared_bytes: whole_or_zero("shared_bytes")?,
        blocks_per_sm: whole_or_zero("blocks_per_sm")?,
    }))
}
