//! What `tune` makes of its measurements: a model, a table and a summary.

use std::collections::HashMap;

use anyhow::{Context, Result};
use kernelseer_engine::tune::{History, Verdict};
use kernelseer_engine::{Effort, Estimator, Model, Predictor, Training};
use kernelseer_files::write_atomically;
use kernelseer_formats::{Entry, Table};
use kernelseer_learn::stats::geometric_mean;
use kernelseer_smm::{Blend, KernelSet, Setup, Shape, Workload};
use serde_json::{Value, json};

use super::Flags;
use crate::console::{self, note};
use crate::dbcsr::{models, tables};
use crate::recorder::Run;

/// A run whose measuring is over.
pub struct Ending<'a> {
    pub flags: &'a Flags,
    pub setup: &'a Setup,
    pub history: &'a History,
    pub blend: &'a Blend,
    /// Each shape's, if they come from a log.
    pub flops: Option<&'a HashMap<Shape, f64>>,
    pub seed: u64,
}

impl Ending<'_> {
    /// Writes the model and the table if they are asked for. `verdicts` are there after a polish.
    /// Returns the summary as JSON and as lines.
    pub fn write(
        &self,
        run: &Run,
        verdicts: Option<Vec<Verdict>>,
        prior: Option<&Model>,
        mut table: Table,
        shapes: &[Shape],
    ) -> Result<(Value, Vec<String>)> {
        let Self { flags, setup, blend, seed, .. } = *self;
        let (mut summary, mut lines) = (serde_json::to_value(run)?, run.lines(&flags.output));

        // Only a time taken now, of the library's own kernels, is what DBCSR means by "autotuned".
        let why_predicted = match setup.kernel_set.name.as_str() {
            _ if run.replay => Some("a replay measures nothing"),
            KernelSet::BUILTIN => {
                Some("the built-in kernels were measured, and DBCSR's may prefer others; --source names those")
            }
            _ => None,
        };
        if let Some(verdicts) = &verdicts {
            summary["polish"] = enter_verdicts(&mut table, verdicts, why_predicted.is_none(), &mut lines);
            if let Some(gain) = self.flops.and_then(|flops| weighted_gain(verdicts, flops)) {
                lines.push(format!("Weighted by the log's flops: {gain:.3}x."));
                summary["polish"]["gain_by_flops"] = json!(gain);
            }
            if verdicts.len() < shapes.len() {
                lines.push(format!(
                    "{} of the {} shapes were not compared; a larger --budget goes on.",
                    shapes.len() - verdicts.len(),
                    shapes.len()
                ));
            }
        }

        let refitting = flags.save_model.is_some() || flags.table.is_some() && verdicts.is_none();
        let refitted = if refitting { self.refit(prior)? } else { None };
        if let Some((path, model)) = flags.save_model.as_ref().zip(refitted.as_ref()) {
            models::save(model, path)?;
            lines.push(format!("Wrote {}: {}.", path.display(), model.about));
        }
        if let Some((path, model)) = flags.table.as_ref().zip(refitted.as_ref().or(prior)) {
            // After a polish, only shapes that it did not get to and that have no entry are predicted.
            let entered = table.by_shape();
            let open = Vec::from_iter(
                shapes.iter().copied().filter(|shape| verdicts.is_none() || !entered.contains_key(shape)),
            );
            let estimator = Estimator { model, device: &setup.device.limits };
            let predictor = Predictor { estimator, blend, top: 1, effort: 1.0, seed };
            let merged = tables::merge(&mut table, &tables::search(&predictor, &open), &predictor, None);
            write_atomically(path, |out| table.write(out))?;
            lines.extend(merged.lines(None));
            lines.extend(why_predicted.map(|why| format!("All new entries are marked predicted, since {why}.")));
            let file = setup.device.dbcsr_file();
            lines.push(format!(
                "Wrote {} with {} entries; it should replace DBCSR's src/acc/libsmm_acc/parameters/{file}",
                path.display(),
                merged.entries
            ));
            (summary["table"], summary["dbcsr_file"]) = (json!(merged), json!(file));
        }
        Ok((summary, lines))
    }

    /// The model after all measurements; `None` if they are too few and the prior can stand in.
    fn refit(&self, prior: Option<&Model>) -> Result<Option<Model>> {
        let Self { flags, setup, history, seed, .. } = *self;
        note("Fitting the model.");
        let files = vec![crate::flags::file_name(&flags.output)];
        match (Training { setup, observations: history.rows(), winners: &[], prior, files, effort: Effort::Full, seed })
            .fit()
        {
            Err(error) if prior.is_some() && flags.save_model.is_none() => {
                note(format!("The table comes from the starting model, as there is {error}."));
                Ok(None)
            }
            fitted => {
                fitted.map(Some).with_context(|| format!("{} (a larger --budget continues it)", flags.output.display()))
            }
        }
    }
}

/// The geometric mean of the gains, weighted by flops.
fn weighted_gain(verdicts: &[Verdict], flops: &HashMap<Shape, f64>) -> Option<f64> {
    let gains = verdicts.iter().filter_map(|verdict| Some((verdict.gain?, flops.get(&verdict.chosen.shape)?)));
    let (sum, weight) =
        gains.fold((0.0, 0.0), |(sum, weight), (gain, flops)| (sum + flops * gain.ln(), weight + flops));
    (weight > 0.0).then(|| (sum / weight).exp())
}

/// Puts a polish's results into the table and into `lines`, and returns them as JSON.
fn enter_verdicts(table: &mut Table, verdicts: &[Verdict], autotuned: bool, lines: &mut Vec<String>) -> Value {
    let present = table.by_shape();
    let (mut entries, mut listed) = (Vec::new(), Vec::new());
    let mut rows = vec![["shape", "entry", "gain", "GFLOP/s", "configuration"].map(String::from).to_vec()];
    for &Verdict { chosen, kept, gain } in verdicts {
        let (shape, config) = (chosen.shape, chosen.config);
        let gflops = chosen.outcome.us(Workload::TUNING).map(|us| shape.gflops(Workload::TUNING.stack_size, us.into()));
        let old = present.get(&shape);
        // A predicted entry that held its own has now been measured, and so has a generic kernel that did.
        if !kept || old.is_none_or(|old| autotuned && old.perf.is_none()) {
            entries.push(Entry::new(shape, config, gflops.filter(|_| autotuned)));
        }
        let state = old.map_or("new", |_| if kept { "kept" } else { "replaced" });
        let figure =
            |value: Option<f64>, decimals: usize| value.map_or("-".into(), |value| format!("{value:.decimals$}"));
        rows.push(vec![shape.to_string(), state.into(), figure(gain, 3), figure(gflops, 1), config.to_string()]);
        listed.push(json!({ "shape": shape.to_string(), "entry": state, "gain": gain, "gflops": gflops, "configuration": config.to_string() }));
    }
    table.update(entries);
    let gain = geometric_mean(&Vec::from_iter(verdicts.iter().filter_map(|verdict| verdict.gain)));
    lines.splice(0..0, console::columns(&rows));
    lines.extend(
        gain.map(|gain| {
            format!("Gain over the present entry, or else the generic kernel: {gain:.3}x (geometric mean).")
        }),
    );
    json!({ "gain": gain, "shapes": listed })
}
