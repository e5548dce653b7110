//! `predict`: a row for each table of one device, without measuring.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kernelseer_core::files::write_whole;
use kernelseer_core::table;
use serde::Serialize;

use crate::bench::{DeviceIndex, Library, LocalDevice};
use crate::knowledge::{Knowledge, Sources};
use crate::outputs::{Destinations, Outputs, prepare_folder};
use crate::selection::Selection;
use crate::{
    ChosenRow, Constraints, Corpus, Device, Limits, LookupStep, Origin, Predictor, Restrictions, Row, Slot, TunerFile,
    Version,
};

/// How the device is described.
#[derive(Clone, Debug)]
pub enum Description {
    /// By its keys, as the user typed them.
    Typed(Device),
    /// By its tuner files, whose timings are used too.
    TunerFiles(Vec<PathBuf>),
    /// By this machine's driver, which also tells its limits.
    Local(DeviceIndex),
}

/// What to predict, from what, and where it goes.
#[derive(Clone, Debug)]
pub struct Options {
    /// The model and the tables.
    pub sources: Sources,
    /// The device.
    pub description: Description,
    /// Its limits and the library's release, where they are not to be found out or assumed.
    pub restrictions: Restrictions,
    /// The tables to predict.
    pub selection: Selection,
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
}

fn listed(row: &Row) -> String {
    let values: Vec<String> = row.iter().map(u32::to_string).collect();
    values.join(",")
}

impl PredictedTable {
    fn new(ChosenRow { slot, row, origin }: ChosenRow, device: &Device, tables: &Corpus) -> Self {
        let found = tables.table(slot).and_then(|table| table.lookup(device, &[]));
        let today =
            found.map(|(row, from)| PresentRow { from, parameters: slot.family.by_name(row), row: row.clone() });
        Self { slot, origin, parameters: slot.family.by_name(&row), row, today }
    }

    fn cells(&self) -> Vec<String> {
        let precision = format!("  {}", self.slot.precision);
        let mut cells = vec![precision, self.origin.name().into(), listed(&self.row), "today".into()];
        match &self.today {
            Some(today) => cells.extend([listed(&today.row), today.from.name().into()]),
            None => cells.push("no table".into()),
        }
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
    rows: Vec<PredictedTable>,
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { device, clblast_version: version, known_rows: rows, known_timings: timings, .. } = self;
        let mut lines =
            vec![format!("{device}, for CLBlast {version}; {rows} tuned rows and {timings} timings of it are known.")];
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
    /// Those that the driver tells, if it is this machine's.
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
        match &options.description {
            Description::Typed(typed) => {
                let knowledge = load_knowledge()?;
                let device = knowledge.model.corpus.respelt(typed);
                if device != *typed {
                    log::info!("The tables, and so the driver, spell it {device}.");
                }
                Ok(Self { device, real_limits: None, knowledge })
            }
            Description::TunerFiles(paths) => {
                let files = Corpus::from_paths(paths)?;
                let mut knowledge = load_knowledge()?;
                let device = only_device(&files)?;
                knowledge.model.corpus.extend(files);
                Ok(Self { device, real_limits: None, knowledge })
            }
            Description::Local(index) => {
                let LocalDevice { device, limits, .. } = LocalDevice::find(*index)?;
                Ok(Self { device, real_limits: Some(limits), knowledge: load_knowledge()? })
            }
        }
    }
}

/// The release that was named, or else the oldest that the installed library and the headers point to.
fn release(options: &Options, outputs: &Outputs) -> Version {
    if let Some(version) = options.restrictions.version {
        return version;
    }
    let library = match options.description {
        Description::Local(_) => Library::load().ok(),
        Description::Typed(_) | Description::TunerFiles(_) => None,
    };
    let installed = library.map(|library| library.version().unwrap_or(Version::LAST_FAULTY));
    [installed, outputs.old_release()].into_iter().flatten().min().unwrap_or(Version::NEWEST)
}

fn write_tuner_files(folder: &Path, device: &Device, rows: &[ChosenRow]) -> Result<()> {
    for ChosenRow { slot, row, .. } in rows {
        let file = TunerFile::new(*slot, device, row.clone(), Vec::new());
        write_whole(&folder.join(TunerFile::name(*slot)), file.text())?;
    }
    Ok(())
}

/// Chooses the rows, and writes them.
pub fn predict(options: &Options) -> Result<Summary> {
    let Subject { device, real_limits, knowledge } = Subject::load(options)?;
    let outputs = Outputs { device: &device, destinations: &options.destinations, knowledge: &knowledge };
    let predictor = Predictor::new(&knowledge.model, &device);
    let limits = options.restrictions.limits_or(real_limits.unwrap_or_else(|| predictor.assumed_limits()));
    let limits_assumed = real_limits.is_none() && !options.restrictions.has_all_limits();
    if limits_assumed {
        log::info!(
            "Assuming work-groups of {} and {} bytes of local memory; --max-work-group and --local-memory set them.",
            limits.work_group,
            limits.local_bytes
        );
    }
    let version = release(options, &outputs);
    let mut slots = options.selection.slots();
    slots.retain(|slot| version.has(slot.family));
    let rows = predictor.predict(&slots, Constraints { limits, version })?;

    outputs.prepare(&slots)?;
    if let Some(folder) = &options.tuner_files {
        prepare_folder(folder, slots.iter().map(|&slot| TunerFile::name(slot)), &knowledge.model.corpus.files)?;
    }
    outputs.write(&rows)?;
    if let Some(folder) = &options.tuner_files {
        write_tuner_files(folder, &device, &rows)?;
    }

    let own = predictor.own();
    Ok(Summary {
        limits,
        limits_assumed,
        clblast_version: version,
        known_rows: own.rows.len(),
        known_timings: own.timings.values().map(|timings| timings.trials.len()).sum(),
        rows: rows.into_iter().map(|row| PredictedTable::new(row, &device, &knowledge.tables)).collect(),
        device,
    })
}
