//! From the model and the table that `tune` starts with to those that it writes.

use anyhow::{Context, Result};
use kernelseer_core::files::{file_name, write_model};

use super::history::{History, comparable_blend};
use super::plan::{Method, Options};
use super::polish_summary::PolishSummary;
use super::summary::{Rows, Summary, WrittenModel, WrittenTable};
use super::verdict::{Incumbents, Verdict};
use crate::bench::cuda::Kernels;
use crate::dataset::thinning::{MOST_TIMED, thin_out};
use crate::formats::Table;
use crate::install::Destination;
use crate::kernel::{KernelSet, Observation, Setup, Shape};
use crate::merge;
use crate::model::{Estimator, Model, shipped};
use crate::search::Predictor;
use crate::training::{Effort, Start, Training};

/// What a run ends with. It is made first, so that a bad table or model is found before any measuring.
pub(super) struct Ending<'a> {
    options: &'a Options,
    setup: &'a Setup,
    /// Those that the command names.
    kernels: &'a Kernels,
    method: Method,
    pub prior: Option<Model>,
    table: Table,
    destination: Destination,
}

fn read_prior(start: &Start, setup: &Setup) -> Result<Option<Model>> {
    let is_tensor = setup.kernel_set.is_tensor();
    let (prior, path) = match start {
        Start::Nothing => return Ok(None),
        Start::BuiltIn => (shipped::for_job(&setup.device, is_tensor)?, None),
        Start::Model(path) => (Model::read(path)?, Some(path.as_path())),
    };
    prior.announce(path, &setup.device);
    let own = &prior.about.kernel_set;
    if !own.matches(&setup.kernel_set) {
        log::info!("The model is of the kernel set {own}, and serves as the prior for {}.", setup.kernel_set);
    }
    Ok(Some(if is_tensor { prior } else { prior.without_tensor_kernels() }))
}

impl<'a> Ending<'a> {
    pub fn new(options: &'a Options, setup: &'a Setup, kernels: &'a Kernels, method: Method) -> Result<Self> {
        let is_tensor = setup.kernel_set.is_tensor();
        if is_tensor {
            setup.device.announce_tensor_cores()?;
        }
        let table = merge::read_for_merging(options.merge.as_deref(), &options.shapes, &setup.device, is_tensor)?;
        let prior = read_prior(&options.start, setup)?;
        let destination = Destination::open(options.table.as_deref(), options.patch.as_ref(), &table, &setup.device)?;
        Ok(Self { options, setup, kernels, method, prior, table, destination })
    }

    pub fn incumbents(&self) -> Incumbents {
        let present = self.table.entries.iter().map(|entry| (entry.shape, entry.config)).collect();
        Incumbents::new(self.setup.device.limits, present)
    }

    /// Only a time taken now, of the library's own kernels, is what DBCSR means by "autotuned". A kernel list's
    /// library is this program.
    fn why_predicted(&self, rows: &[Observation]) -> Option<&'static str> {
        if self.options.replay.is_some() || rows.iter().any(Observation::is_replayed) {
            Some("a replay measures nothing")
        } else if self.table.is_list() {
            None
        } else if self.setup.kernel_set.name == KernelSet::BUILTIN {
            Some("the built-in kernels were measured, and DBCSR's may prefer others; --source names those")
        } else if !self.kernels.gave_rows_of(&self.setup.kernel_set) {
            Some(
                "nothing shows that DBCSR's kernels were measured; gather with the shards' --source, --entry and --define",
            )
        } else if !self.kernels.are_dbcsrs() {
            Some("the kernels of --source are not DBCSR's, which may prefer others")
        } else {
            None
        }
    }

    /// Writes the model, and the table of these shapes or its patch, if they are asked for.
    pub fn finish(mut self, history: History, shapes: &[Shape], rows: Rows) -> Result<Summary> {
        let options = self.options;
        let mut summary = Summary::new(&options.output, rows);
        let why_predicted = self.why_predicted(history.rows());
        let mut to_predict = shapes.to_vec();
        if self.method == Method::Polish {
            let incumbents = self.incumbents();
            let blend = comparable_blend(&options.blend, history.rows());
            let verdict = |shape: &Shape| incumbents.verdict(&history, *shape, &blend);
            let verdicts: Vec<Verdict> = shapes.iter().filter_map(verdict).collect();
            let flops = options.flops.as_ref();
            let are_autotuned = why_predicted.is_none();
            summary.polish = Some(PolishSummary::enter(&mut self.table, &verdicts, shapes.len(), flops, are_autotuned));
            // Only shapes that it did not get to and that have no entry are left.
            let entered = self.table.by_shape();
            to_predict.retain(|shape| !entered.contains_key(shape));
        }

        if !options.shapes_are_named && options.replay.is_none() {
            to_predict = self.destination.with_old_shapes(&to_predict, &self.table);
        }

        let needs_table = self.destination.is_named();
        let needs_fit = options.save_model.is_some() || needs_table && self.method != Method::Polish;
        let refitted = if needs_fit { self.refit(history.into_rows())? } else { None };
        if let (Some(path), Some(model)) = (&options.save_model, &refitted) {
            write_model(path, &model.to_bytes()?)?;
            summary.model = Some(WrittenModel { path: path.clone(), about: model.about.to_string() });
        }
        if needs_table && let Some(model) = refitted.or(self.prior.take()) {
            let merged = self.predict(&model, &to_predict);
            let patch = self.destination.write(&self.table)?;
            let dbcsr_file = (!self.table.is_list()).then(|| self.setup.device.dbcsr_file());
            summary.table = Some(WrittenTable {
                merged,
                dbcsr_file,
                patch,
                path: options.table.clone(),
                has_merged: options.merge.is_some(),
                why_predicted,
            });
        }
        Ok(summary)
    }

    /// The model after all measurements; `None` if they are too few and the prior can stand in.
    fn refit(&self, mut rows: Vec<Observation>) -> Result<Option<Model>> {
        log::info!("Fitting the model.");
        thin_out(&mut rows, MOST_TIMED);
        let output = &self.options.output;
        let training = Training {
            setup: self.setup,
            observations: &rows,
            winners: &[],
            prior: self.prior.as_ref(),
            files: vec![file_name(output)],
            effort: Effort::Full,
            seed: self.options.seed,
        };
        match training.fit() {
            Ok(model) => Ok(Some(model)),
            Err(error) if self.prior.is_some() && self.options.save_model.is_none() => {
                log::info!("The table comes from the starting model, as there is {error}.");
                Ok(None)
            }
            Err(error) => Err(error).with_context(|| format!("{} (a larger --budget continues it)", output.display())),
        }
    }

    fn predict(&mut self, model: &Model, shapes: &[Shape]) -> merge::Merged {
        let estimator = Estimator { model, device: &self.setup.device.limits };
        let predictor =
            Predictor { estimator, blend: &self.options.blend, top: 1, effort: 1.0, seed: self.options.seed };
        let choices = merge::search(&predictor, shapes);
        merge::merge(&mut self.table, &choices, &predictor, None)
    }
}
