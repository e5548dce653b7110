//! The journal of a table is a tuner file of the library, which is written anew after each round.
//!
//! The rejected rows and the time spent are in keys of our own, which other readers pass over. A replay's file is
//! marked as predicted, so that no reader, not even an older kernelseer, takes its times for a measurement.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernelseer_core::files::{LockedFile, count_line_ends};
use kernelseer_core::journal::{Format, Recovered};

use super::earlier::{Remainder, read_records};
use super::measurement::{Measurement, Standing, fastest_first};
use super::plan::Plan;
use crate::device::Device;
use crate::formats::{
    COMPUTE_UNITS_KEY, DEFAULT_KEPT_KEY, Document, Draft, Members, Origin, REJECTED_KEY, SIZES_KEY, Timing,
    UNFINISHED_KEY, as_json,
};
use crate::space::{Row, Slot, Workload};

const REPLAY_KEY: &str = "kernelseer_replay";
const SECONDS_KEY: &str = "kernelseer_seconds";
/// A file has all of these keys, or none if it is of the first release.
const PROGRESS_KEYS: [&str; 5] = [REPLAY_KEY, UNFINISHED_KEY, DEFAULT_KEPT_KEY, SECONDS_KEY, REJECTED_KEY];
/// The library's keys that follow from the measurements.
const DERIVED_KEYS: [&str; 3] = ["best_time", "best_parameters", "results"];
/// Twenty times what all candidates of `xgemm` take. The whole file is written after each round.
const MAX_BYTES: usize = 16 << 20;

/// Where a journal's times come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Live { compute_units: u32 },
    Replay,
}

/// The tuner file of one table, with all that it holds.
pub(super) struct TableFormat {
    slot: Slot,
    device: Device,
    mode: Mode,
    workload: Workload,
    /// A predicted file must name a row, so a replay's names this one until it has a time.
    first_choice: Row,
    /// One for each row.
    measurements: Vec<Measurement>,
    /// The keys that the file had, but for those that a run changes.
    other_keys: Members,
    remainder: Remainder,
}

/// Adds a measurement, in place of any of the same row.
fn insert(measurements: &mut Vec<Measurement>, new: Measurement) {
    match measurements.iter_mut().find(|old| old.row == new.row) {
        Some(old) => *old = new,
        None => measurements.push(new),
    }
}

/// How long a table has been measured for.
pub(super) fn time_spent(measurements: &[Measurement]) -> Duration {
    measurements.iter().map(|measurement| measurement.elapsed).max().unwrap_or_default()
}

/// Refuses a file that has lost a key or gained one twice, since what that held would be lost with the next write.
fn check_keys(document: &Document) -> Result<()> {
    let keys = &document.keys;
    keys.check_repetition(&keys.object)?;
    let has = |key: &&str| keys.object.get(key).is_some();
    let Some(present) = PROGRESS_KEYS.into_iter().find(has) else { return Ok(()) };
    // The two flags of the final came later than the others.
    match [REPLAY_KEY, SECONDS_KEY, REJECTED_KEY].into_iter().find(|key| !has(key)) {
        Some(missing) => bail!("{} comes without {missing}", keys.place_of(present)),
        None => Ok(()),
    }
}

impl TableFormat {
    pub fn new(plan: &Plan, device: &Device, mode: Mode) -> Self {
        Self {
            slot: plan.slot(),
            device: device.clone(),
            mode,
            workload: plan.workload.clone(),
            first_choice: plan.ranking.rows[0].clone(),
            measurements: Vec::new(),
            other_keys: Members::default(),
            remainder: Remainder::default(),
        }
    }

    /// The keys that name a user's sizes. The library's own name the smallest, whose work no time can be too short for.
    fn arguments(&self) -> Members {
        let mut keys = Members::default();
        let sizes = self.workload.sizes.iter().map(|weighted| weighted.size);
        if let Some(smallest) = sizes.min_by(|a, b| a.volume().total_cmp(&b.volume())) {
            for (key, extent) in [("arg_m", smallest.m), ("arg_n", smallest.n), ("arg_k", smallest.k)] {
                keys.set(key, extent.to_string());
            }
            keys.set(SIZES_KEY, self.workload.to_string());
        }
        keys
    }

    /// A row's record, with what else an earlier one had.
    fn annotated(&self, row: &Row, mut record: Members) -> Members {
        record.extend(self.remainder.of_rows.get(row).cloned().unwrap_or_default());
        record
    }

    fn rejection(&self, measurement: &Measurement) -> Option<Members> {
        let fault = measurement.fault()?;
        let mut record = Members::default();
        record.set("parameters", self.slot.family.by_name(&measurement.row));
        let mut record = self.annotated(&measurement.row, record);
        record.set("kind", fault.kind);
        record.set("reason", &fault.reason);
        Some(record)
    }

    pub fn text(&self, measurements: &[Measurement]) -> String {
        let timing = |index: usize| {
            let measurement = &measurements[index];
            Some(Timing { row: measurement.row.clone(), milliseconds: measurement.milliseconds()? })
        };
        let ranking = fastest_first(measurements);
        let standing = ranking.first().map(|&index| measurements[index].standing);
        let is_default_kept =
            measurements.iter().any(|measurement| measurement.standing == Standing::SlowerThanLibrary);
        let timings: Vec<Timing> = ranking.into_iter().filter_map(timing).collect();
        let fastest = timings.first().map(|timing| &timing.row);

        let is_replay = self.mode == Mode::Replay;
        let mut keys = Members::default();
        if let Mode::Live { compute_units } = self.mode {
            keys.set(COMPUTE_UNITS_KEY, compute_units.to_string());
        }
        keys.extend(self.arguments());
        keys.extend(self.other_keys.clone());
        keys.set(REPLAY_KEY, is_replay);
        keys.set(UNFINISHED_KEY, !is_replay && standing == Some(Standing::Unconfirmed));
        keys.set(DEFAULT_KEPT_KEY, is_default_kept);
        keys.set(SECONDS_KEY, time_spent(measurements).as_secs_f64());
        let rejections = measurements.iter().filter_map(|measurement| self.rejection(measurement));
        keys.set_list(REJECTED_KEY, rejections.chain(self.remainder.rejections.clone()).collect());

        let (origin, best) = match self.mode {
            Mode::Live { .. } => (Origin::Measured, fastest.filter(|_| standing == Some(Standing::Winner))),
            Mode::Replay => (Origin::Predicted, fastest.or(Some(&self.first_choice))),
        };
        let draft = Draft { slot: self.slot, device: &self.device, origin, best, timings: &timings };
        let results = timings.iter().map(|timing| self.annotated(&timing.row, draft.result(timing)));
        draft.text(keys, results.chain(self.remainder.results.clone()).collect())
    }

    /// Refuses a file that this run could not have written.
    fn admit(&self, document: &Document) -> Result<()> {
        let place = |key| document.keys.place_of(key);
        let is_replay = document.has_flag(REPLAY_KEY)?;
        match document.origin {
            Origin::Tuned => bail!("it holds a search by CLBlast's own tuner, since it has no kernelseer_origin"),
            Origin::Predicted if !is_replay => bail!("{}: it holds a predicted row", place("kernelseer_origin")),
            Origin::Predicted | Origin::Measured => {}
        }
        let is_of_mode = is_replay == (self.mode == Mode::Replay);
        ensure!(is_of_mode, "{}: replayed and live measurements cannot share a file", place(REPLAY_KEY));
        let Document { slot, device, .. } = document;
        ensure!(*slot == self.slot, "{}: it holds timings of {slot}, not of {}", place("kernel_family"), self.slot);
        let is_same = device.is(&self.device) && device.name.trim() == self.device.name.trim();
        ensure!(is_same, "{}: it holds timings of {device}, not of {}", place("clblast_device_name"), self.device);
        let standard = "the standard size";
        let wanted = if self.workload.is_standard() { standard.into() } else { self.workload.to_string() };
        let timed = document.keys.object.text(SIZES_KEY).unwrap_or(standard.into());
        ensure!(timed == wanted, "it holds timings at {timed:.400}, not at {wanted}");
        if let Mode::Live { compute_units } = self.mode
            && let Some(other) = document.keys.object.text(COMPUTE_UNITS_KEY)
        {
            ensure!(
                other == compute_units.to_string(),
                "{}: it holds timings of a device with {other} compute units, not {compute_units}",
                place(COMPUTE_UNITS_KEY)
            );
        }
        Ok(())
    }

    fn read(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        ensure!(bytes.len() <= MAX_BYTES, "larger than the limit of {} MiB for a file to continue", MAX_BYTES >> 20);
        let text = str::from_utf8(bytes).map_err(|error| {
            anyhow!("line {}: not a JSON object in UTF-8", 1 + count_line_ends(&bytes[..error.valid_up_to()]))
        })?;
        let json = as_json(text.trim_start_matches('\u{feff}'));
        let document = Document::parse(&json)?;
        self.admit(&document)?;
        check_keys(&document)?;

        let seconds = document.keys.value(SECONDS_KEY)?.unwrap_or(0.0);
        let elapsed = Duration::try_from_secs_f64(seconds).with_context(|| document.keys.place_of(SECONDS_KEY))?;
        let standing = match (document.has_flag(UNFINISHED_KEY)?, document.has_flag(DEFAULT_KEPT_KEY)?) {
            (true, _) => Standing::Unconfirmed,
            (false, true) => Standing::SlowerThanLibrary,
            (false, false) if self.mode == Mode::Replay => Standing::Unconfirmed,
            (false, false) => Standing::Winner,
        };
        (self.measurements, self.remainder) = read_records(path, &document)?;
        for measurement in &mut self.measurements {
            measurement.elapsed = elapsed;
        }
        if let Some(&fastest) = fastest_first(&self.measurements).first() {
            self.measurements[fastest].standing = standing;
        }
        self.other_keys = Members::of(&document.keys.object, &[&PROGRESS_KEYS[..], &DERIVED_KEYS].concat());
        Ok(())
    }
}

impl Format for TableFormat {
    type Record = Measurement;

    fn extension(&self) -> &'static str {
        "json"
    }

    fn recover(&mut self, path: &Path, bytes: Vec<u8>) -> Result<Recovered<Measurement>> {
        if bytes.is_empty() {
            return Ok(Recovered::nothing());
        }
        if let Err(error) = self.read(path, &bytes) {
            bail!(
                "{}: {error:#}; name another folder with -o, or delete this file to start its table afresh",
                path.display()
            );
        }
        Ok(Recovered { records: self.measurements.clone(), intact_bytes: bytes.len(), is_torn: false })
    }

    fn begin(&mut self, file: &mut LockedFile) -> Result<()> {
        if file.is_empty() { self.append(file, &[]) } else { Ok(()) }
    }

    /// A record of a row that the file has, such as one from the final, takes the place of the old one.
    fn append(&mut self, file: &mut LockedFile, records: &[Measurement]) -> Result<()> {
        let mut measurements = self.measurements.clone();
        // Penalties are relative to each other, so a run's replace all earlier ones.
        if self.slot.family.has_penalties() {
            measurements.clear();
        }
        for record in records {
            insert(&mut measurements, record.clone());
        }
        file.replace(self.text(&measurements).as_bytes())?;
        self.measurements = measurements;
        Ok(())
    }
}
