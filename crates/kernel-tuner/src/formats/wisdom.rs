//! Kernel Launcher's wisdom: a line of JSON for the kernel, then one for each winner.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::add_winner;
use crate::space::check_names;
use crate::{Entry, Objective, Results, Size, Value};

const VERSION: &str = "1.0";
/// As Kernel Launcher keeps for a GPU and size.
const WINNERS: usize = 5;

#[derive(Serialize, Deserialize)]
struct Heading {
    version: String,
    objective: String,
    tunable_parameters: Vec<String>,
    key: String,
}

/// Each line that is neither blank nor a comment, with its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
}

/// Whether the text starts as a wisdom file does.
pub(super) fn starts(text: &str) -> bool {
    lines(text).next().is_some_and(|(_, line)| serde_json::from_str::<Heading>(line).is_ok())
}

fn record(results: &mut Results, objective: &str, line: &str) -> Result<()> {
    let mut fields: Map<String, Json> = serde_json::from_str(line).context("this is not a JSON object")?;
    let mut take = |key: &str| fields.shift_remove(key).with_context(|| format!("it has no {key}"));
    let (config, size) =
        (serde_json::from_value::<Vec<Json>>(take("config")?)?, Size::from_json(&take("problem_size")?));
    ensure!(
        config.len() == results.names.len(),
        "it has {} values for {} parameters",
        config.len(),
        results.names.len()
    );
    ensure!(fields.get(objective).is_some_and(Json::is_number), "it has no number for {objective}");
    let device = fields.get("environment").and_then(|about| about["device_name"].as_str()).unwrap_or_default().into();
    add_winner(&mut results.runs, device, size, config.iter().map(Value::from).collect(), fields)
}

pub(super) fn read(text: &str) -> Result<Results> {
    let mut lines = lines(text);
    let Heading { version, objective, tunable_parameters: names, key } =
        serde_json::from_str(lines.next().unwrap_or_default().1)?;
    ensure!(version == VERSION, "its version is {version}, and only {VERSION} is known");
    check_names(&names)?;
    let mut results = Results::new(&key, &names, &Objective { name: objective.clone(), higher_is_better: false });
    for (number, line) in lines {
        record(&mut results, &objective, line).with_context(|| format!("line {number}"))?;
    }
    Ok(results)
}

pub(super) fn render(results: &Results, objective: &Objective) -> Result<String> {
    ensure!(
        !objective.higher_is_better,
        "Kernel Launcher takes the lowest value, so {} cannot be its objective",
        objective.name
    );
    let (tunable_parameters, key) = (results.names.clone(), results.kernel.clone());
    let heading = Heading { version: VERSION.into(), objective: objective.name.clone(), tunable_parameters, key };
    let mut text = format!("{}\n", json!(heading));
    for run in &results.runs {
        for (entry, value) in
            run.ranked(objective).into_iter().take(if run.winners_only { usize::MAX } else { WINNERS })
        {
            let mut environment =
                entry.fields.get("environment").and_then(Json::as_object).cloned().unwrap_or_default();
            environment.insert("device_name".into(), json!(run.device));
            let mut record = json!({
                "config": Vec::from_iter(entry.config.iter().map(Value::json)),
                "problem_size": run.size.0,
                &objective.name: value,
                "environment": environment,
            });
            if entry.is_predicted() {
                record[Entry::PREDICTED] = true.into();
            }
            text += &format!("{record}\n");
        }
    }
    Ok(text)
}
