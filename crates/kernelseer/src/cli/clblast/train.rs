//! `train` and `describe`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_clblast::{Corpus, Model};
use kernelseer_core::files::{check_output, write_whole};
use serde_json::{Map, json};

use crate::cli::console::{columns, summary};
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Train {
    /// Table headers, tuner files, and folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

impl Train {
    pub fn run(self, common: Common) -> Result<()> {
        let corpus = Corpus::from_paths(&self.paths)?;
        check_output(&self.output, &corpus.files)?;
        let model = Model::train(corpus, common.seed)?;
        let bytes = model.encode()?;
        write_whole(&self.output, &bytes)?;
        describe(&model, common)
    }
}

#[derive(Args)]
pub struct Describe {
    /// A model from `train`
    #[arg(value_name = "MODEL", required_unless_present = "model")]
    path: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, value_name = "MODEL", conflicts_with = "path")]
    model: Option<PathBuf>,
}

impl Describe {
    pub fn run(self, common: Common) -> Result<()> {
        describe(&Model::read(&self.path.or(self.model).unwrap_or_default())?, common)
    }
}

fn describe(model: &Model, common: Common) -> Result<()> {
    let (about, kinship) = (model.about(), model.kinship());
    let mut json = json!(about);
    json["library"] = "clblast".into();
    json["kinship"] = Map::from_iter(kinship.iter().map(|&(name, factor)| (name.into(), factor.into()))).into();
    summary(common.json, &json, || {
        let vendors = Vec::from_iter(about.vendors.iter().map(|(vendor, count)| format!("{vendor} {count}")));
        let lines = [
            format!("A model for CLBlast, from {} tables and {} tuner files.", about.tables, about.tuner_files),
            format!("{} devices: {}.", about.devices, vendors.join(", ")),
            format!(
                "{} tuned rows, and {} timings of {} devices.",
                about.tuned_rows, about.timings, about.timed_devices
            ),
            format!("{} predicted rows were not learnt from.", about.predicted_rows),
            "The weight of another device's row is multiplied by up to:".into(),
        ];
        let factors =
            Vec::from_iter(kinship.iter().map(|(name, factor)| vec![format!("  {name}"), format!("{factor:.2}")]));
        lines.into_iter().chain(columns(&factors)).collect()
    })
}
