//! What Kernel Tuner's `store_results` writes: the best configurations of each GPU and size.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::document::Document;
use super::{add_winner, take_config};
use crate::results::identifier;
use crate::space::check_names;
use crate::{Entry, Objective, Results, Run, Size, object};

const VERSION: &str = "1.0";
/// As `store_results`, keep what is this close to the best.
const MARGIN: f64 = 0.03;

pub(super) fn read(document: &Document) -> Result<Results> {
    let version: String = document.required("version_number")?;
    ensure!(version == VERSION, "version_number is {version}, and only {VERSION} is known");
    let (names, objective): (Vec<String>, String) =
        (document.required("tunable_parameters")?, document.required("objective")?);
    check_names(&names)?;
    let mut runs = Vec::new();
    document.each("data", |mut fields| {
        let mut take = |key: &str| fields.shift_remove(key).with_context(|| format!("it has no {key}"));
        let config = take_config(&names, &mut serde_json::from_value(take("tunable_parameters")?)?)?;
        let (device, size) = (serde_json::from_value(take("device_name")?)?, Size::from_json(&take("problem_size")?));
        ensure!(fields.get(&objective).is_some_and(Json::is_number), "it has no number for {objective}");
        add_winner(&mut runs, device, size, config, fields)
    })?;
    Ok(Results {
        kernel: document.required("kernel_name")?,
        source: document.optional("kernel_string")?.unwrap_or_default(),
        higher_is_better: document.optional("objective_higher_is_better")?,
        objective: Some(objective),
        values: Vec::new(),
        names,
        runs,
    })
}

/// The best entries of a run, with their values. One that holds only winners keeps them all.
pub(super) fn winners<'a>(run: &'a Run, objective: &Objective) -> Vec<(&'a Entry, f64)> {
    let mut ranked = run.ranked(objective);
    if let Some(&(_, best)) = ranked.first().filter(|_| !run.winners_only) {
        ranked.retain(|(_, value)| (value - best).abs() <= MARGIN * best.abs());
    }
    ranked
}

pub(super) fn render(results: &Results, objective: &Objective) -> String {
    let mut data = Vec::new();
    for run in &results.runs {
        for (entry, value) in winners(run, objective) {
            let mut record = json!({
                "device_name": identifier(&run.device),
                "problem_size": run.size.to_string(),
                "tunable_parameters": object(&results.names, &entry.config),
                &objective.name: value,
            });
            if entry.is_predicted() {
                record[Entry::PREDICTED] = true.into();
            }
            data.push(record);
        }
    }
    let file = json!({
        "version_number": VERSION,
        "kernel_name": results.kernel,
        "objective": objective.name,
        "objective_higher_is_better": objective.higher_is_better,
        "tunable_parameters": results.names,
        "kernel_string": results.source,
        "data": data,
    });
    format!("{file:#}\n")
}
