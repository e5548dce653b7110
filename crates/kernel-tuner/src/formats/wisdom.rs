//! Kernel Launcher's wisdom: a line of JSON for the kernel, then one for each winner.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::fields::take;
use super::winners::{Winner, mark_prediction};
use crate::results::{Objective, Ranked, RecordedRun, Results};
use crate::space::{Size, Value, check_names};

/// The one that Kernel Launcher writes.
const VERSION: &str = "1.0";
/// As many as Kernel Launcher keeps for a GPU and size.
const MAX_WINNERS: usize = 5;

#[derive(Serialize, Deserialize)]
struct FirstLine {
    version: String,
    objective: String,
    tunable_parameters: Vec<String>,
    /// The kernel's name.
    key: String,
}

/// Each line that is neither blank nor a comment, with its number.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
}

/// Whether the text starts as a wisdom file does.
pub(super) fn has_heading(text: &str) -> bool {
    lines(text).next().is_some_and(|(_, line)| serde_json::from_str::<FirstLine>(line).is_ok())
}

fn winner(names: &[String], line: &str) -> Result<Winner> {
    let mut fields: Map<String, Json> = serde_json::from_str(line).context("this is not a JSON object")?;
    let values: Vec<Json> = serde_json::from_value(take(&mut fields, "config")?)?;
    let size = Size::from_json(&take(&mut fields, "problem_size")?);
    ensure!(values.len() == names.len(), "it has {} values for {} parameters", values.len(), names.len());
    let device = fields.get("environment").and_then(|environment| environment["device_name"].as_str());
    let config = values.iter().map(Value::from).collect();
    Ok(Winner { device: device.unwrap_or_default().into(), size, config, fields })
}

pub(super) fn read(text: &str) -> Result<Results> {
    let mut lines = lines(text);
    let (_, first_line) = lines.next().unwrap_or_default();
    let FirstLine { version, objective, tunable_parameters: names, key } = serde_json::from_str(first_line)?;
    ensure!(version == VERSION, "its version is {version}, and only {VERSION} is known");
    check_names(&names)?;
    let objective = Objective { name: objective, higher_is_better: false };
    let mut results = Results::new(&key, &names, &objective);
    for (number, line) in lines {
        let added = winner(&names, line).and_then(|winner| winner.add_to(&mut results.runs, &objective.name));
        added.with_context(|| format!("line {number}"))?;
    }
    Ok(results)
}

fn record(run: &RecordedRun, Ranked { entry, value }: Ranked, objective: &Objective) -> Json {
    let mut environment = entry.fields.get("environment").and_then(Json::as_object).cloned().unwrap_or_default();
    environment.insert("device_name".into(), json!(run.device));
    let values: Json = entry.config.iter().map(Value::json).collect();
    let mut record = json!({
        "config": values,
        "problem_size": run.size,
        &objective.name: value,
        "environment": environment,
    });
    mark_prediction(&mut record, entry);
    record
}

pub(super) fn render(results: &Results, objective: &Objective) -> Result<String> {
    let name = &objective.name;
    ensure!(!objective.higher_is_better, "Kernel Launcher takes the lowest value, so {name} cannot be its objective");
    let first_line = FirstLine {
        version: VERSION.into(),
        objective: name.clone(),
        tunable_parameters: results.names.clone(),
        key: results.kernel.clone(),
    };
    let mut text = format!("{}\n", json!(first_line));
    for run in &results.runs {
        let mut winners = run.ranked(objective);
        if !run.winners_only {
            winners.truncate(MAX_WINNERS);
        }
        for winner in winners {
            text += &format!("{}\n", record(run, winner, objective));
        }
    }
    Ok(text)
}
