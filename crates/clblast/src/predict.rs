//! `predict`: a row for each table of one device, without measuring.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use kernelseer_core::table;
use serde::Serialize;

use crate::bench::{Library, local_device};
use crate::description::{Description, DeviceIndex};
use crate::device::Device;
use crate::formats::{ChosenRow, Clinfo, Corpus, Found, LookupStep, Origin, TunerFile};
use crate::gate::Planned;
use crate::knowledge::{Knowledge, Sources};
use crate::model::{Choice, Gain, Policy, Prediction, Predictor, Withheld};
use crate::outputs::{Destinations, Outputs};
use crate::selection::Selection;
use crate::space::{Constraints, Limits, Restrictions, Row, Slot, Version};
use crate::spelling::{respelt, warn_if_unreachable};

/// How the device is described.
#[derive(Clone, Debug)]
pub enum DeviceSource {
    /// By its keys, as the user typed them.
    Typed(Device),
    /// By its tuner files, whose timings are used too.
    TunerFiles(Vec<PathBuf>),
    /// By this machine's driver, which also tells its limits.
    Local(DeviceIndex),
    /// By another machine's, which does too.
    Clinfo(Clinfo),
}

/// What to predict, from what, and where it goes.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model and the tables.
    pub sources: Sources,
    /// The device.
    pub device: DeviceSource,
    /// Its limits and the library's release, where they are not to be found out or assumed.
    pub restrictions: Restrictions,
    /// The tables to predict.
    pub selection: Selection,
    /// Whether the model's first choice is written even where nothing shows that it beats the library's row.
    pub is_unconditional: bool,
    /// The headers and the code to write.
    pub destinations: Destinations,
    /// The folder for tuner files, if they are wanted.
    pub tuner_files: Option<PathBuf>,
    /// Fixes the training, where there is no model.
    pub seed: u64,
}

/// The row that the library's lookup gives the device as the tables stand.
#[derive(Debug, Serialize)]
struct PresentRow {
    from: LookupStep,
    parameters: BTreeMap<&'static str, u32>,
    #[serde(skip)]
    row: Row,
}

#[derive(Debug, Serialize)]
struct PredictedTable {
    #[serde(flatten)]
    slot: Slot,
    origin: Origin,
    parameters: BTreeMap<&'static str, u32>,
    #[serde(skip)]
    row: Row,
    today: Option<PresentRow>,
    /// Whether the library's row stays. `parameters` are then today's, if there is a table.
    kept: bool,
    /// The model's row, whether or not it is written.
    first_choice: BTreeMap<&'static str, u32>,
    /// Of that over today's.
    gain: Option<Gain>,
}

fn listed(row: &Row) -> String {
    let values: Vec<String> = row.iter().map(u32::to_string).collect();
    values.join(",")
}

fn spell_gain(Gain { expected, chance, .. }: Gain) -> String {
    match chance {
        Some(chance) => {
            format!("expected gain {expected:.2}, faster with a chance of {:.0}%", 100.0 * chance.min(0.99))
        }
        None => format!("measured gain {expected:.2}"),
    }
}

impl PredictedTable {
    fn new(choice: &Choice) -> Self {
        let ChosenRow { slot, row: first_choice, origin } = &choice.best;
        let present =
            |Found { row, step }| PresentRow { from: step, parameters: slot.family.by_name(row), row: row.clone() };
        Self {
            slot: *slot,
            origin: *origin,
            parameters: slot.family.by_name(choice.row()),
            row: choice.row().clone(),
            today: choice.today.map(present),
            kept: choice.is_kept,
            first_choice: slot.family.by_name(first_choice),
            gain: choice.gain,
        }
    }

    fn cells(&self) -> Vec<String> {
        let precision = format!("  {}", self.slot.precision);
        let status = if self.kept { "kept".into() } else { self.origin.to_string() };
        let row = if self.kept && self.today.is_none() { "-".into() } else { listed(&self.row) };
        let mut cells = vec![precision, status, row, "today".into()];
        let Some(today) = &self.today else {
            cells.push("no table".into());
            return cells;
        };
        let gain = match self.gain {
            _ if self.first_choice == today.parameters => "the same row".into(),
            Some(gain) if self.kept => format!("the model's row: {}", spell_gain(gain)),
            Some(gain) => spell_gain(gain),
            None => "gain unknown".into(),
        };
        cells.extend([listed(&today.row), today.from.to_string(), gain]);
        cells
    }
}

/// The rows, each beside the one that the device gets today.
#[derive(Debug, Serialize)]
pub struct Summary {
    device: Device,
    limits: Limits,
    limits_assumed: bool,
    clblast_version: Version,
    known_rows: usize,
    known_timings: usize,
    /// The same hardware under another name, whose tuned rows came first.
    near_match: Option<Device>,
    rows: Vec<PredictedTable>,
    /// The tables that get no row.
    withheld: Vec<Withheld>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { device, clblast_version: version, known_rows: rows, known_timings: timings, .. } = self;
        let mut lines =
            vec![format!("{device}, for CLBlast {version}; {rows} tuned rows and {timings} timings of it are known.")];
        if let Some(near) = &self.near_match {
            lines.push(format!("The tuned rows of {near} are taken for it."));
        }
        for Withheld { slot, cause } in &self.withheld {
            lines.push(format!("{slot} keeps the library's row, since {cause}."));
        }
        let kept = self.rows.iter().filter(|table| table.kept).count();
        if kept > 0 {
            lines.push(format!(
                "{kept} of {} tables keep the library's row, since no timings show that another is faster. `tune` \
                 measures on the device, and --first-choice writes the model's rows all the same.",
                self.rows.len()
            ));
        }
        for tables in self.rows.chunk_by(|a, b| a.slot.family == b.slot.family) {
            let family = tables[0].slot.family;
            let names: Vec<&str> = family.names().collect();
            lines.push(format!("\n{family}: {}", names.join(",")));
            let cells: Vec<Vec<String>> = tables.iter().map(PredictedTable::cells).collect();
            lines.extend(table::columns(&cells));
        }
        lines
    }
}

/// The device, and all that is known, its own files included.
struct Subject {
    device: Device,
    /// Those that the driver tells, if it was asked.
    real_limits: Option<Limits>,
    knowledge: Knowledge,
}

fn only_device(files: &Corpus) -> Result<Device> {
    match files.timed_devices()[..] {
        [device] => Ok(device.clone()),
        [] => bail!("--device-from needs a tuner file with a result"),
        [first, second, ..] => {
            bail!("--device-from names files of both {first} and {second}; name those of one device")
        }
    }
}

impl Subject {
    fn load(options: &Options) -> Result<Self> {
        let load_knowledge = || Knowledge::load(&options.sources, options.seed);
        match &options.device {
            DeviceSource::Typed(typed) => {
                let knowledge = load_knowledge()?;
                let device = respelt(typed, &knowledge.model.corpus);
                Ok(Self { device, real_limits: None, knowledge })
            }
            DeviceSource::TunerFiles(paths) => {
                let files = Corpus::from_paths(paths)?;
                let mut knowledge = load_knowledge()?;
                let device = only_device(&files)?;
                warn_if_unreachable(&device);
                knowledge.model.corpus.extend(files);
                Ok(Self { device, real_limits: None, knowledge })
            }
            DeviceSource::Local(index) => {
                let Description { device, limits, .. } = local_device(*index)?;
                Ok(Self { device, real_limits: Some(limits), knowledge: load_knowledge()? })
            }
            DeviceSource::Clinfo(clinfo) => {
                let Description { device, limits, .. } = clinfo.read()?;
                let mut knowledge = load_knowledge()?;
                knowledge.model.corpus.files.push(clinfo.path.clone());
                Ok(Self { device, real_limits: Some(limits), knowledge })
            }
        }
    }
}

/// The release that was named, or else the oldest that the installed library and the headers point to.
fn release(options: &Options, tables: &Corpus) -> Version {
    if let Some(version) = options.restrictions.version {
        return version;
    }
    let library = match options.device {
        DeviceSource::Local(_) => Library::load().ok(),
        DeviceSource::Typed(_) | DeviceSource::TunerFiles(_) | DeviceSource::Clinfo(_) => None,
    };
    let installed = library.map(|library| library.version().unwrap_or(Version::LAST_FAULTY));
    installed.unwrap_or(Version::NEWEST).min(tables.release())
}

/// Chooses the rows, and writes them.
pub fn predict(options: &Options) -> Result<Summary> {
    let Subject { device, real_limits, knowledge } = Subject::load(options)?;
    let version = release(options, &knowledge.tables);
    let mut slots = options.selection.slots();
    slots.retain(|slot| version.has(slot.family));
    let outputs = Outputs { device: &device, destinations: &options.destinations, knowledge: &knowledge, version };
    let tuner_file = |&slot: &Slot| Some(Planned::within(options.tuner_files.as_ref()?, &TunerFile::name(slot)));
    outputs.prepare(&slots, slots.iter().filter_map(tuner_file))?;

    let predictor = Predictor::new(&knowledge.model, &device)?;
    let limits = options.restrictions.limits_or(real_limits.unwrap_or_else(|| predictor.assumed_limits()));
    let limits_assumed = real_limits.is_none() && !options.restrictions.has_all_limits();
    if limits_assumed {
        log::info!(
            "Assuming work-groups of {} and {} bytes of local memory; --max-work-group and --local-memory set them.",
            limits.work_group,
            limits.local_bytes
        );
    }
    let certain = Constraints { limits: options.restrictions.limits_or(real_limits.unwrap_or(Limits::NONE)), version };
    let policy = Policy { certain, is_unconditional: options.is_unconditional };
    let Prediction { choices, withheld } =
        predictor.predict(&slots, Constraints { limits, version }, &knowledge.tables, policy)?;

    let (kept, written): (Vec<&Choice>, Vec<&Choice>) = choices.iter().partition(|choice| choice.is_kept);
    let rows: Vec<ChosenRow> = written.iter().map(|choice| choice.best.clone()).collect();
    outputs.write_beside_kept(&rows, &kept.iter().map(|choice| choice.best.slot).collect::<Vec<_>>())?;
    if let Some(folder) = &options.tuner_files {
        for choice in &choices {
            let slot = choice.best.slot;
            let file = TunerFile {
                is_kept: choice.is_kept,
                ..TunerFile::new(slot, &device, choice.row().clone(), Vec::new())
            };
            file.write(&folder.join(TunerFile::name(slot)))?;
        }
    }

    let own = predictor.own();
    Ok(Summary {
        limits,
        limits_assumed,
        clblast_version: version,
        known_rows: own.rows.len(),
        known_timings: own.timings.values().map(|timings| timings.entries.len()).sum(),
        near_match: predictor.near_match().map(|near| near.device.clone()),
        rows: choices.iter().map(PredictedTable::new).collect(),
        withheld,
        device,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{Family, Precision};
    use crate::testing::{arm, table_of};

    #[test]
    fn each_row_is_shown_beside_todays_and_old_headers_mean_an_old_release() {
        let folder = tempfile::tempdir().unwrap();
        let header = folder.path().join("xgemv_32.hpp");
        let text = table_of(&[(arm("Maple"), [64, 2])]).text();
        std::fs::write(&header, text.replace("#include", "// #include")).unwrap();
        let options = Options {
            sources: Sources { tables: Some(header), ..Sources::default() },
            device: DeviceSource::Typed(arm("New")),
            restrictions: Restrictions::default(),
            selection: Selection {
                families: vec![Family::Xgemv],
                precisions: vec![Precision::Single, Precision::Double],
            },
            is_unconditional: true,
            destinations: Destinations::default(),
            tuner_files: None,
            seed: 0,
        };
        let expected = [
            "New (ARM GPU), for CLBlast 1.6.2; 0 tuned rows and 0 timings of it are known.",
            "\nxgemv: WGS1,WPT1",
            "  32  predicted  64,2  today  64,2      vendor default  the same row",
            "  64  predicted  64,2  today  no table",
        ];
        assert_eq!(predict(&options).unwrap().lines(), expected);
    }
}
