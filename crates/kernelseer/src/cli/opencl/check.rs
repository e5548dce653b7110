//! `kernelseer opencl check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use kernelseer_dbcsr::opencl::{Inspection, Precision, Row};
use serde_json::json;

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A tune_multiply CSV
    table: PathBuf,
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let Inspection { table, problem } = Inspection::of(&flags.table)?;
    let (rows, devices) = (table.rows.len(), table.devices());
    let single = table.rows.iter().filter(|row| row.precision == Precision::Single).count();
    let (repeated, outside) =
        (rows - table.problems().len(), table.rows.iter().map(Row::values_outside_ranges).sum::<usize>());
    let summary = json!({
        "rows": rows, "double": rows - single, "single": single, "devices": devices, "repeated": repeated,
        "values_outside_tuned_ranges": outside, "ok": problem.is_none(), "problems": problem.as_slice(),
    });
    console::summary(common.json, &summary, || {
        if let Some(problem) = &problem {
            return vec![format!("{problem}.")];
        }
        let remarks = [
            (
                outside > 0,
                format!("{outside} values lie outside the ranges that DBCSR's tuner tries, which it accepts."),
            ),
            (repeated > 0, format!("{repeated} rows repeat a shape; DBCSR uses the faster, or else the first.")),
            (
                devices.len() > 1,
                format!("It names {} devices; loaded at run time, all rows apply to any.", devices.len()),
            ),
        ];
        let total = format!(
            "{}: {rows} rows ({} double, {single} single); DBCSR loads all.",
            flags.table.display(),
            rows - single
        );
        remarks.into_iter().filter_map(|(due, remark)| due.then_some(remark)).chain([total]).collect()
    })?;
    Ok(problem.is_none())
}
