//! `kernelseer evaluate`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use kernelseer_core::stats::geometric_mean;
use kernelseer_kernel_tuner::evaluate::{Case, Method, Plan, evaluate, replayable};
use kernelseer_kernel_tuner::same_device;
use serde::Serialize;

use super::inputs::{Inputs, model_for};
use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LeaveOut {
    Gpu,
    Size,
}

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// Score this model, in place of one trained on the other files
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Numbers of measurements
    #[arg(long, value_name = "N,..", value_delimiter = ',', default_value = "1,10,20,50", value_parser = clap::value_parser!(u32).range(1..))]
    budgets: Vec<u32>,
    /// How many seeds, from --seed on
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    seeds: u16,
    /// What a model is not shown [default: gpu, or size if the files are of one GPU]
    #[arg(long, value_name = "WHAT")]
    leave_out: Option<LeaveOut>,
    /// The ways of choosing to compare [default: all]
    #[arg(long, value_name = "METHOD,..", value_delimiter = ',', value_parser = method_parser())]
    methods: Vec<Method>,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name))
        .try_map(|name| Method::ALL.into_iter().find(|method| method.name() == name).context("no such method"))
}

#[derive(Serialize)]
struct Summary {
    replay: bool,
    budgets: Vec<usize>,
    seeds: u16,
    /// For each method and budget, the geometric mean over the cases.
    merits: BTreeMap<Method, Vec<f64>>,
    cases: Vec<Case>,
}

fn lines(summary: &Summary) -> Vec<String> {
    let row = |label: String, merits: &[f64]| {
        [vec![label], merits.iter().map(|merit| format!("{merit:.3}")).collect()].concat()
    };
    let mut rows = vec![[vec!["measurements".into()], summary.budgets.iter().map(usize::to_string).collect()].concat()];
    for (index, (method, merits)) in summary.merits.iter().enumerate() {
        rows.push(row(method.name().into(), merits));
        let own = summary.cases.iter().filter(|case| index == 0 && case.method == *method);
        rows.extend(own.map(|case| row(format!("  {}, {}, {}", case.kernel, case.device, case.size), &case.merits)));
    }
    let title = format!(
        "Replayed, not measured: the best speed found over the optimum, geometric mean of {} seeds.",
        summary.seeds
    );
    [vec![title], console::columns(&rows)].concat()
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let kernels = flags.inputs.read_by_kernel()?;
    let count = kernels.iter().map(|(results, objective)| replayable(results, objective).len()).sum();
    ensure!(count > 0, "there is nothing to replay; that takes a cache or a T4 file with a configuration that ran");
    let (bar, mut cases) = (console::bar(count, "runs"), Vec::new());
    let budgets = Vec::from_iter(flags.budgets.iter().map(|&budget| budget as usize));
    for (results, objective) in &kernels {
        let one_gpu = results.runs.iter().all(|run| same_device(&run.device, &results.runs[0].device));
        let plan = Plan {
            budgets: budgets.clone(),
            seeds: (0..flags.seeds).map(|step| common.seed.wrapping_add(step.into())).collect(),
            by_size: flags.leave_out.map_or(one_gpu, |what| what == LeaveOut::Size),
            methods: Method::ALL
                .into_iter()
                .filter(|it| flags.methods.is_empty() || flags.methods.contains(it))
                .collect(),
        };
        let model =
            flags.model.as_ref().map(|path| model_for(path, &results.kernel, &results.names, &flags.inputs.files[0]));
        cases.extend(evaluate(results, objective, model.transpose()?.as_ref(), &plan, &|| bar.inc(1))?);
    }
    drop(bar);
    let mean = |method: Method| {
        let own = |budget: usize| {
            Vec::from_iter(cases.iter().filter(|case| case.method == method).map(|case| case.merits[budget]))
        };
        Some((method, (0..budgets.len()).map(|budget| geometric_mean(&own(budget))).collect::<Option<_>>()?))
    };
    let merits = Method::ALL.into_iter().filter_map(mean).collect();
    let summary = Summary { replay: true, budgets, seeds: flags.seeds, merits, cases };
    console::summary(common.json, &summary, || lines(&summary))
}
