//! `kernelseer opencl predict`

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use kernelseer_core::files::write_atomically;
use kernelseer_dbcsr::opencl::{Model, Outcome, Precision, Table};
use serde_json::json;

use crate::cli::console::{self, note};
use crate::cli::dbcsr::request::ShapeFlags;
use crate::cli::flags::Common;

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

pub fn run(flags: Flags, common: Common) -> Result<()> {
    ensure!(flags.output.is_some() || !common.json, "--json prints the summary, so the table needs -o");
    flags.output.iter().try_for_each(|output| flags.shapes.check_output(output, &flags.merge, &flags.model))?;
    let shapes = flags.shapes.request()?.or_usual()?;
    let mut table = flags.merge.as_deref().map(Table::read).transpose()?.unwrap_or_default();
    let model = match (&flags.model, &flags.merge) {
        (Some(path), _) => Model::read(path)?,
        (None, Some(_)) => Model::train(flags.merge.as_slice())?,
        (None, None) => {
            bail!("no model of OpenCL tables is built in; name one with --model, or a tuned table with --merge")
        }
    };
    let target = match (flags.device.as_deref(), &table.devices()[..]) {
        (None, [device]) => model.target(device),
        (typed, _) => model.find(typed)?,
    };
    if !target.relatives.is_empty() {
        note(format!(
            "warning: the model has no rows of {}, so they are carried over from {}. That is much weaker evidence.",
            target.device,
            target.relatives.join("; ")
        ));
    }

    let (kept, present, mut outcomes) = (table.rows.len(), table.problems(), BTreeMap::new());
    for precision in flags.precision.map_or_else(|| model.precisions(&target), |precision| [precision].into()) {
        let open =
            Vec::from_iter(shapes.iter().copied().filter(|shape| !present.contains(&(precision, (*shape).into()))));
        let (rows, outcome) = model.predict(&target, precision, &open)?;
        table.insert(rows);
        outcomes.insert(precision, outcome);
    }

    let mut lines = Vec::from_iter(outcomes.iter().map(|(precision, outcome)| describe(*precision, outcome)));
    lines.push("DBCSR applies its built-in rules to a shape without a row. No speed was measured.".into());
    if flags.merge.is_none() {
        lines.push(
            "A table that is loaded at run time replaces all built-in rows; --merge keeps the tuned ones.".into(),
        );
    }
    let Some(output) = &flags.output else {
        lines.iter().for_each(note);
        let mut out = BufWriter::new(std::io::stdout().lock());
        return Ok(table.write(&mut out).and_then(|()| out.flush())?);
    };
    write_atomically(output, |out| table.write(out))?;
    let (rows, sum) = (table.rows.len(), |count: fn(&Outcome) -> usize| outcomes.values().map(count).sum::<usize>());
    lines.push(format!(
        "Wrote {0}: {rows} rows for {1}, {kept} of them kept. OPENCL_LIBSMM_SMM_PARAMS={0} loads it.",
        output.display(),
        target.device
    ));
    let summary = json!({
        "device": target.device, "relatives": target.relatives, "rows": rows, "kept": kept,
        "predicted": sum(|outcome| outcome.predicted), "left_out": sum(left_out), "by_precision": outcomes, "speed_measured": false,
    });
    console::summary(common.json, &summary, || lines)
}

fn left_out(outcome: &Outcome) -> usize {
    outcome.no_neighbour + outcome.unclear_vote
}

fn describe(precision: Precision, outcome: &Outcome) -> String {
    let Outcome { predicted, copied, no_neighbour, unclear_vote } = outcome;
    let copied = if *copied > 0 { format!(", copied {copied} tuned ones") } else { String::new() };
    format!(
        "In {precision} precision: predicted {predicted} shapes{copied} and left out {} \
         ({no_neighbour} without enough tuned shapes near them, {unclear_vote} with an unclear vote).",
        left_out(outcome)
    )
}
