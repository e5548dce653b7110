//! `code`: one file of override code for all devices that some files have rows of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernelseer_core::table;
use serde::Serialize;

use crate::device::Device;
use crate::formats::{ChosenRow, Corpus, DeviceRows, Language, Origin};
use crate::gate::{self, Planned};
use crate::merge::Additions;
use crate::model::known_devices;
use crate::space::{Slot, Version};

/// What the file has for one device.
#[derive(Debug, Serialize)]
struct Listed {
    device: Device,
    rows: usize,
    /// With an earlier release, the device is left alone.
    first_release: Version,
}

/// The devices in the file, in its order.
#[derive(Debug, Serialize)]
pub struct Summary {
    devices: Vec<Listed>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let cells = |Listed { device, rows, first_release }: &Listed| {
            vec![device.to_string(), rows.to_string(), first_release.to_string()]
        };
        table::with_header(&["device", "rows", "from CLBlast"], self.devices.iter().map(cells))
    }
}

/// By device, its tuned and measured rows, and else those that `predict` has written in place of the library's.
fn rows_in(corpus: &Corpus, version: Version) -> Result<BTreeMap<Device, Vec<ChosenRow>>> {
    let known = known_devices(corpus)?;
    let additions = Additions::new(corpus, &known, version, version);
    let mut devices: BTreeMap<Device, Vec<ChosenRow>> = BTreeMap::new();
    for slot in Slot::all() {
        additions.warn(slot, None);
        let mut rows = additions.rows(slot);
        let guesses = corpus.tuner_files.iter().filter(|file| file.slot == slot && file.origin == Origin::Predicted);
        for file in guesses.filter(|file| !file.is_kept) {
            match additions.objection(&file.device, slot, &file.best) {
                Some(objection) => log::warn!("{slot} of {}: left out its row, since {objection}", file.device),
                None => _ = rows.entry(file.device.clone()).or_insert((&file.best, Origin::Predicted)),
            }
        }
        for (device, (row, origin)) in rows {
            devices.entry(device).or_default().push(ChosenRow { slot, row: row.clone(), origin });
        }
    }
    Ok(devices)
}

/// Writes the rows of the files at `paths` to `output`. Rows that the release `version` gets wrong are passed over.
pub fn write_code(paths: &[PathBuf], output: &Path, version: Option<Version>) -> Result<Summary> {
    let language = Language::of(output)?;
    let corpus = Corpus::from_paths(paths)?;
    gate::prepare(&[Planned::file(output)], &corpus.files)?;
    let version = version.unwrap_or(Version::NEWEST);
    let mut rows = rows_in(&corpus, version)?;
    for rows in rows.values_mut() {
        rows.retain(|chosen| version.has(chosen.slot.family));
    }
    rows.retain(|_, rows| !rows.is_empty());
    ensure!(!rows.is_empty(), "these files have no row that beats the library's own, so there is nothing to override");
    // The first device that fits is taken, and one without an architecture fits all of its name.
    let mut devices: Vec<DeviceRows> = rows.iter().map(|(device, rows)| DeviceRows { device, rows, version }).collect();
    devices.sort_by_key(|rows| rows.device.architecture.is_empty());
    language.write(output, &devices)?;
    log::info!("Wrote {}.", output.display());
    let listed = |rows: &DeviceRows| {
        let [first_release, _] = rows.releases();
        Listed { device: rows.device.clone(), rows: rows.rows.len(), first_release }
    };
    Ok(Summary { devices: devices.iter().map(listed).collect() })
}
