//! `kernelseer opencl train` and `describe`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_core::files::{check_output, write_whole};
use kernelseer_dbcsr::opencl::{About, Model, Source};

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "A table cannot mark a row as predicted, so every row counts as tuned.")]
pub struct Flags {
    /// Tuned tune_multiply CSVs, of any devices and precisions
    #[arg(required = true, value_name = "TABLE")]
    files: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

#[derive(Args)]
pub struct DescribeFlags {
    /// A model of OpenCL tables
    model: PathBuf,
}

fn lines(about: &About) -> Vec<String> {
    let cells = |source: &Source| {
        vec![
            format!("  {}", source.device),
            source.precision.to_string(),
            source.shapes.to_string(),
            "tuned shapes".into(),
        ]
    };
    let title = format!("A model of DBCSR's OpenCL back end, from {}:", about.files.join(", "));
    [title].into_iter().chain(console::columns(&Vec::from_iter(about.sources.iter().map(cells)))).collect()
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, &flags.files)?;
    let model = Model::train(&flags.files)?;
    let bytes = model.to_bytes()?;
    write_whole(&flags.output, &bytes)?;
    let wrote =
        format!("Wrote {}. `kernelseer evaluate` on the tables shows its held-out quality.", flags.output.display());
    console::summary(common.json, &model.about, || [lines(&model.about), vec![wrote]].concat())
}

pub fn describe(flags: DescribeFlags, common: Common) -> Result<()> {
    let about = Model::read(&flags.model)?.about;
    console::summary(common.json, &about, || lines(&about))
}
