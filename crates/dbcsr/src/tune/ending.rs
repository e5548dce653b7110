//! From the model and the table that `tune` starts with to those that it writes.

use std::collections::HashMap;

use anyhow::{Context, Result};
use kernelseer_core::files::write_atomically;
use kernelseer_core::stats::geometric_mean;
use kernelseer_dbcsr::formats::{Entry, Table};
use kernelseer_dbcsr::kernel::{KernelSet, Setup, Shape, Workload};
use kernelseer_dbcsr::model::{Effort, Estimator, Model, Training};
use kernelseer_dbcsr::origin;
use kernelseer_dbcsr::search::Predictor;
use kernelseer_dbcsr::tune::{History, Polishing, Verdict};
use serde_json::{Value, json};

use super::Strategy;
use super::plan::Plan;
use crate::cli::console::{
    note, {self},
};
use crate::cli::dbcsr::{models, tables};

/// What a run ends with. It is made first, so that a bad table or model is found before any measuring.
pub struct Ending<'a> {
    pub plan: &'a Plan<'a>,
    pub setup: &'a Setup,
    pub strategy: Strategy,
    pub prior: Option<Model>,
    table: Table,
}

impl<'a> Ending<'a> {
    pub fn new(plan: &'a Plan, setup: &'a Setup, strategy: Strategy) -> Result<Self> {
        let flags = plan.flags;
        let table = tables::read_for_merging(flags.merge.as_deref(), &plan.shapes, &setup.device)?;
        let prior =
            (!flags.from_nothing).then(|| models::choose(flags.model.as_deref(), Some(&setup.device))).transpose()?;
        if let Some(prior) = prior.as_ref().filter(|prior| !prior.about.kernel_set.matches(&setup.kernel_set)) {
            note(format!(
                "The model is of the kernel set {}, and serves as the prior for {}.",
                prior.about.kernel_set, setup.kernel_set
            ));
        }
        Ok(Self { plan, setup, strategy, prior, table })
    }

    /// The polish of these shapes, if that is the strategy.
    pub fn polishing(&self, shapes: &[Shape]) -> Option<Polishing<'_>> {
        let Self { plan, setup, .. } = self;
        let model = self.prior.as_ref().filter(|_| self.strategy == Strategy::Polish)?;
        let present = self.table.entries.iter().map(|entry| (entry.shape, entry.config)).collect();
        let mut polishing =
            Polishing::new(model, setup.device.limits, shapes.into(), present, plan.blend.clone(), plan.common.seed);
        plan.flops.iter().for_each(|flops| polishing.weigh(flops));
        Some(polishing)
    }

    /// Writes the model and the table of these shapes if they are asked for, and prints the summary,
    /// which so far tells where the rows came from.
    pub fn end(&self, history: &History, shapes: &[Shape], mut summary: Value, mut lines: Vec<String>) -> Result<()> {
        let (Plan { flags, blend, flops, common, .. }, setup) = (self.plan, self.setup);
        let (prior, mut table, seed) = (self.prior.as_ref(), self.table.clone(), common.seed);
        let verdicts = (self.polishing(shapes))
            .map(|polishing| Vec::from_iter(shapes.iter().filter_map(|shape| polishing.verdict(history, *shape))));

        // Only a time taken now, of the library's own kernels, is what DBCSR means by "autotuned".
        let why_predicted = match setup.kernel_set.name.as_str() {
            _ if flags.replay.is_some() || history.rows().iter().any(|row| row.has_origin(origin::REPLAY)) => {
                Some("a replay measures nothing")
            }
            KernelSet::BUILTIN => {
                Some("the built-in kernels were measured, and DBCSR's may prefer others; --source names those")
            }
            _ => None,
        };
        if let Some(verdicts) = &verdicts {
            summary["polish"] = enter_verdicts(&mut table, verdicts, why_predicted.is_none(), &mut lines);
            if let Some(gain) = flops.as_ref().and_then(|flops| weighted_gain(verdicts, flops)) {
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
        let refitted = if refitting { self.refit(history)? } else { None };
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
        console::summary(common.json, &summary, || lines)
    }

    /// The model after all measurements; `None` if they are too few and the prior can stand in.
    fn refit(&self, history: &History) -> Result<Option<Model>> {
        let (flags, setup, prior, seed) = (self.plan.flags, self.setup, self.prior.as_ref(), self.plan.common.seed);
        note("Fitting the model.");
        let files = vec![crate::cli::flags::file_name(&flags.output)];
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
