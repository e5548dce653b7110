//! Flags that several of CLBlast's commands share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use kernelseer_clblast::live::{Library, Local, Place, Rig, can_run};
use kernelseer_clblast::{Corpus, Family, Limits, Model, Precision, Slot, Version};
use kernelseer_core::parse_duration;

use crate::cli::console::note;

/// Headers and tuner files, with a warning for whatever is skipped.
pub fn read(paths: &[PathBuf]) -> Result<Corpus> {
    Corpus::read(paths, &mut |warning| note(format!("warning: {warning}")))
}

/// Headers that are to be updated, one for each family and precision.
pub fn read_tables(paths: &[PathBuf]) -> Result<Corpus> {
    let corpus = read(paths)?;
    ensure!(!corpus.tables.is_empty(), "{}: it has no table header to update", paths[0].display());
    let mut places = BTreeMap::new();
    for table in &corpus.tables {
        if let Some(other) = places.insert(table.slot, table.place()) {
            bail!("{} and {} are both tables of {}; name one", other.display(), table.place().display(), table.slot);
        }
    }
    Ok(corpus)
}

/// A row as values by name, for JSON.
pub fn named(family: Family, row: &[u32]) -> BTreeMap<&'static str, u32> {
    family.names().zip(row.iter().copied()).collect()
}

#[derive(Args)]
pub struct Selection {
    /// Only these families, such as xgemm,xgemm_direct,copy
    #[arg(long, alias = "family", value_delimiter = ',', value_name = "LIST")]
    families: Vec<Family>,
    /// Only these precisions, of 16,32,64,3232,6464
    #[arg(long, alias = "precision", value_delimiter = ',', value_name = "LIST")]
    pub precisions: Vec<Precision>,
}

impl Selection {
    pub fn slots(&self) -> Vec<Slot> {
        let wanted = |slot: &Slot| {
            (self.families.is_empty() || self.families.contains(&slot.family))
                && (self.precisions.is_empty() || self.precisions.contains(&slot.precision))
        };
        Slot::all().filter(wanted).collect()
    }

    /// Those that can be run on a device. To name one that cannot is an error.
    pub fn runnable(&self, local: &Local) -> Result<Vec<Slot>> {
        if let Some(family) = self.families.iter().find(|&&family| !can_run(family)) {
            bail!("{family} can be predicted but not measured here; CLBlast's own tuner for it is quick");
        }
        if let Some(precision) = self.precisions.iter().find(|precision| !local.precisions.contains(precision)) {
            bail!("{} does not compute in precision {precision}", local.device);
        }
        Ok(self
            .slots()
            .into_iter()
            .filter(|slot| can_run(slot.family) && local.precisions.contains(&slot.precision))
            .collect())
    }
}

#[derive(Args)]
pub struct Restrictions {
    /// The most work-items in a work-group (CL_DEVICE_MAX_WORK_GROUP_SIZE)
    #[arg(long, value_name = "N")]
    max_work_group: Option<u64>,
    /// The local memory in bytes (CL_DEVICE_LOCAL_MEM_SIZE)
    #[arg(long, value_name = "BYTES")]
    local_memory: Option<u64>,
    /// The release of CLBlast that will use the rows, such as 1.5.3; before 1.6.3 some legal rows give wrong results
    #[arg(long, value_name = "VERSION")]
    pub clblast_version: Option<Version>,
}

impl Restrictions {
    pub fn are_complete(&self) -> bool {
        self.max_work_group.is_some() && self.local_memory.is_some()
    }

    /// The limits given, and `others` for the rest.
    pub fn over(&self, others: Limits) -> Limits {
        let local_bytes = self.local_memory.unwrap_or(others.local_bytes);
        self.max_work_group.map_or(Limits { local_bytes, ..others }, |size| Limits::new(size, local_bytes))
    }
}

#[derive(Args)]
pub struct Knowledge {
    /// A model from `train`
    #[arg(long, value_name = "FILE", required_unless_present = "merge")]
    model: Option<PathBuf>,
    /// CLBlast's table headers (src/database/kernels), to look up and update in place of the model's; without --model they are trained on
    #[arg(long, visible_alias = "tables", value_name = "FOLDER")]
    merge: Option<PathBuf>,
    /// Further tuner files or headers, with what is known of the device; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    known: Vec<PathBuf>,
}

impl Knowledge {
    /// The model with all that the flags and `more` add to it, and the tables to look up and update.
    pub fn load(&self, more: Corpus, seed: u64) -> Result<(Model, Corpus)> {
        let given = self.merge.as_ref().map(|path| read_tables(std::slice::from_ref(path))).transpose()?;
        let mut model = match &self.model {
            Some(path) => Model::read(path)?,
            None => Model::train(given.clone().unwrap_or_default(), seed)?,
        };
        let tables = given.clone().unwrap_or_else(|| model.corpus.clone());
        if let Some(path) = &self.model {
            model.corpus.files.push(path.clone());
            model.corpus.extend(given.unwrap_or_default());
        }
        model.corpus.extend(read(&self.known)?);
        model.corpus.extend(more);
        Ok((model, tables))
    }
}

#[derive(Args)]
pub struct Where {
    /// The OpenCL platform's number, as `clinfo -l` shows it [default: 0]
    #[arg(long, value_name = "N")]
    pub platform: Option<usize>,
    /// The device's number on that platform [default: 0]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
}

impl Where {
    pub fn find(&self) -> Result<Local> {
        Local::find(Place { platform: self.platform.unwrap_or(0), device: self.device.unwrap_or(0) })
    }
}

#[derive(Args)]
pub struct Live {
    #[command(flatten)]
    place: Where,
    /// Give up on a row that takes longer than this to compile and run
    #[arg(long, default_value = "2m", value_parser = parse_duration, value_name = "TIME")]
    timeout: Duration,
}

impl Live {
    /// The device, and the installed library's release if that can be told.
    pub fn open(&self, seed: u64) -> Result<(Rig, Option<Version>)> {
        let (local, version) = (self.place.find()?, Library::load()?.version());
        let release = version.map_or("an unknown release of CLBlast".into(), |version| format!("CLBlast {version}"));
        note(format!("Measuring on {}, with {release}.", local.device));
        Ok((Rig::new(local, self.timeout, seed), version))
    }
}
