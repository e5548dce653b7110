//! `predict`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use kernelseer_clblast::live::Library;
use kernelseer_clblast::{Corpus, Device, Kind, Prediction, Predictor, Run, Version};
use serde_json::json;

use super::emit::Outputs;
use super::flags::{Knowledge, Restrictions, Selection, Where, named, read};
use crate::cli::console::{columns, note, summary};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(group(ArgGroup::new("described").required(true).args(["name", "device_from", "local"])))]
pub struct Predict {
    #[command(flatten)]
    knowledge: Knowledge,
    /// The device's name, exactly as OpenCL reports it (with AMD's driver, the board name)
    #[arg(long, requires = "vendor")]
    name: Option<String>,
    /// Its vendor, such as NVIDIA, AMD, Intel, QUALCOMM or ARM
    #[arg(long, requires = "name")]
    vendor: Option<String>,
    /// Its type: GPU, CPU or accelerator
    #[arg(long = "type", default_value = "GPU", requires = "name", value_name = "TYPE")]
    kind: Kind,
    /// Its architecture, such as SM9.0, gfx1100 or "OpenCL C 3.0 Adreno(TM) 750"; other vendors have none
    #[arg(long, alias = "arch", requires = "name")]
    architecture: Option<String>,
    /// Take the device, and its timings, from a tuner file or a folder of them
    #[arg(long, value_name = "PATH", num_args = 1..)]
    device_from: Vec<PathBuf>,
    /// Take the device and its limits from this machine's OpenCL driver
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    place: Where,
    #[command(flatten)]
    restrictions: Restrictions,
    #[command(flatten)]
    selection: Selection,
    /// Write the updated headers into this folder
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Write tuner files, which the benchmark clients take as -tuner_files, into this folder
    #[arg(long, value_name = "FOLDER")]
    tuner_json: Option<PathBuf>,
    /// Write override code, in the language of the name's ending: .c, .h, .cpp, .hpp or .py; may be repeated
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,
}

impl Predict {
    /// The device of the flags or of the tuner files.
    fn described(&self, files: &Corpus, known: &Corpus) -> Result<Device> {
        if self.place.platform.or(self.place.device).is_some() {
            bail!("--platform and --device choose among this machine's devices, and need --local");
        }
        if let (Some(vendor), Some(name)) = (&self.vendor, &self.name) {
            let typed =
                Device::new(vendor.trim(), self.kind, self.architecture.as_deref().unwrap_or_default().trim(), name);
            let device = known.respelt(&typed);
            if device != typed {
                note(format!("The tables, and so the driver, spell it {device}."));
            }
            return Ok(device);
        }
        match files.timed_devices()[..] {
            [device] => Ok(device.clone()),
            [] => bail!("--device-from needs a tuner file with a result"),
            [one, other, ..] => bail!("--device-from names files of both {one} and {other}; name those of one device"),
        }
    }

    pub fn run(self, common: Common) -> Result<()> {
        let (local, files) = (self.local.then(|| self.place.find()).transpose()?, read(&self.device_from)?);
        let (model, tables) = self.knowledge.load(files.clone(), common.seed)?;
        let device =
            local.as_ref().map_or_else(|| self.described(&files, &model.corpus), |local| Ok(local.device.clone()))?;
        let (headers, tuner_files) = (self.output.as_deref(), self.tuner_json.as_deref());
        let outputs =
            Outputs { device: &device, headers, tuner_files, code: &self.code, tables: &tables, read: &model.corpus };

        let mut predictor = Predictor::new(&model, &device);
        predictor.limits = self.restrictions.over(local.as_ref().map_or(predictor.limits, |local| local.limits));
        let installed = || {
            local.as_ref().and_then(|_| Library::load().ok()).map(|one| one.version().unwrap_or(Version::LAST_FAULTY))
        };
        let guessed = || installed().into_iter().chain(outputs.old_release()).min();
        predictor.version = self.restrictions.clblast_version.or_else(guessed).unwrap_or(Version::NEWEST);
        let Predictor { limits, version, .. } = predictor;
        let assumed = local.is_none() && !self.restrictions.are_complete();
        if assumed {
            note(format!(
                "Assuming work-groups of {} and {} bytes of local memory; --max-work-group and --local-memory set them.",
                limits.work_group, limits.local_bytes
            ));
        }
        let slots = Vec::from_iter(self.selection.slots().into_iter().filter(|slot| version.has(slot.family)));
        let predictions = predictor.predict(&slots)?;

        outputs.prepare(&slots)?;
        outputs.write(&Vec::from_iter(predictions.iter().map(|one| (one.slot, one.row.clone(), one.origin))))?;
        for Prediction { slot, row, .. } in &predictions {
            outputs.write_run(*slot, &Run::new(*slot, &device, row.clone(), Vec::new()))?;
        }

        let today = |one: &Prediction| tables.table(one.slot).and_then(|table| table.lookup(&device, &[]));
        let row = |one: &Prediction| {
            let (family, precision) = (one.slot.family, one.slot.precision);
            let today = today(one).map(|(row, step)| json!({"from": step, "parameters": named(family, row)}));
            json!({"family": family, "precision": precision, "origin": one.origin, "parameters": named(family, &one.row), "today": today})
        };
        let (known_rows, known_timings) = predictor.own_counts();
        let json = json!({
            "device": device, "limits": limits, "limits_assumed": assumed, "clblast_version": version,
            "known_rows": known_rows, "known_timings": known_timings, "rows": Vec::from_iter(predictions.iter().map(row)),
        });
        summary(common.json, &json, || {
            let mut lines = vec![format!(
                "{device}, for CLBlast {version}; {known_rows} tuned rows and {known_timings} timings of it are known."
            )];
            let values = |row: &[u32]| Vec::from_iter(row.iter().map(u32::to_string)).join(",");
            for family in predictions.chunk_by(|a, b| a.slot.family == b.slot.family) {
                let name = family[0].slot.family;
                lines.push(format!("\n{name}: {}", Vec::from_iter(name.names()).join(",")));
                let cells = |one: &Prediction| {
                    let today = today(one)
                        .map_or(["no table".into(), String::new()], |(row, step)| [values(row), step.name().into()]);
                    [format!("  {}", one.slot.precision), one.origin.name().into(), values(&one.row), "today".into()]
                        .into_iter()
                        .chain(today)
                        .collect()
                };
                lines.extend(columns(&Vec::from_iter(family.iter().map(cells))));
            }
            lines
        })
    }
}
