//! `kernelseer opencl predict`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use kernelseer_core::files::write_output;
use kernelseer_dbcsr::opencl::{self, Precision, PredictOptions, Prediction, Table};

use crate::cli::console;
use crate::cli::dbcsr::request::ShapeFlags;
use crate::cli::flags::Common;
use crate::cli::next::{Ending, Next};

#[derive(Args)]
#[command(after_help = "Without --shapes, the shapes are 4..45.")]
pub struct Flags {
    /// The table to write [default: standard output]
    #[arg(short, long, value_name = "TABLE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// The model [default: one fitted to the merged table]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Words of a device's name or of its table's, or the name of a new device [default: the merged table's, or the model's]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// double or single [default: each that the device has tuned rows of]
    #[arg(long, value_name = "NAME")]
    precision: Option<Precision>,
    /// Keep this table's rows, and add only shapes that it lacks
    #[arg(long, value_name = "TABLE")]
    merge: Option<PathBuf>,
}

pub fn run(flags: Flags, common: Common) -> Result<Ending> {
    ensure!(flags.output.is_some() || !common.json, "--json prints the summary, so the table needs -o");
    let shapes = flags.shapes.source();
    if let Some(output) = &flags.output {
        shapes.check_output(output, flags.merge.as_deref(), flags.model.as_deref())?;
    }
    let options = PredictOptions {
        shapes: shapes.request()?.or_usual()?,
        model: flags.model,
        merge: flags.merge,
        device: flags.device,
        precision: flags.precision,
    };
    let Prediction { table, summary } = opencl::predict(&options)?;

    let lines = summary.lines(flags.output.as_deref());
    if let Some(output) = &flags.output {
        write_output(output, Table::holdings, |out| table.write(out))?;
        console::summary(common.json, &summary, || lines)?;
        return Ok(Ending::done(Next::command("see that DBCSR loads it", "kernelseer check").files([output])));
    }
    for line in lines {
        log::info!("{line}");
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    table.write(&mut out)?;
    out.flush()?;
    Ok(Ending::done(None))
}
