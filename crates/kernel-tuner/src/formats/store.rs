//! What Kernel Tuner's `store_results` writes: the best configurations of each GPU and size.

use anyhow::{Result, ensure};
use serde_json::{Map, Value as Json, from_value, json};

use super::document::Document;
use super::fields::{take, take_config};
use super::winners::{Winner, mark_prediction, near_best};
use crate::results::{Objective, Ranked, Results, identifier};
use crate::space::{Size, check_names, object};

/// The one that `store_results` writes.
const VERSION: &str = "1.0";

fn winner(names: &[String], mut fields: Map<String, Json>) -> Result<Winner> {
    let mut parameters = from_value(take(&mut fields, "tunable_parameters")?)?;
    let config = take_config(names, &mut parameters)?;
    let device = from_value(take(&mut fields, "device_name")?)?;
    let size = Size::from_json(&take(&mut fields, "problem_size")?);
    Ok(Winner { device, size, config, fields })
}

pub(super) fn read(document: &Document) -> Result<Results> {
    let version: String = document.required("version_number")?;
    ensure!(version == VERSION, "version_number is {version}, and only {VERSION} is known");
    let names: Vec<String> = document.required("tunable_parameters")?;
    let objective: String = document.required("objective")?;
    check_names(&names)?;
    let mut runs = Vec::new();
    document.for_each("data", |fields| winner(&names, fields)?.add_to(&mut runs, &objective))?;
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

pub(super) fn render(results: &Results, objective: &Objective) -> String {
    let mut data = Vec::new();
    for run in &results.runs {
        for Ranked { entry, value } in near_best(run, objective) {
            let mut record = json!({
                "device_name": identifier(&run.device),
                "problem_size": run.size.to_string(),
                "tunable_parameters": object(&results.names, &entry.config),
                &objective.name: value,
            });
            mark_prediction(&mut record, entry);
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
