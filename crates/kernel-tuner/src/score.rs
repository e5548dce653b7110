//! `score`: a file's configurations with a model's estimates, as CSV or JSON.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::figure::figure;
use crate::inputs::{ask_for_device, read_model, read_unscreened};
use crate::model::Prior;
use crate::results::Invalidity;
use crate::space::{NamedConfig, Size, Value};

/// The columns before the parameters.
const RUN_COLUMNS: [&str; 2] = ["device", "size"];
/// Those after them, as [`Score::cells`] fills them.
const SCORE_COLUMNS: [&str; 5] = ["recorded", "failure", "estimated", "estimated_share_of_best", "failure_risk"];

/// Keeps a spreadsheet from taking text for a formula.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

fn parameter_cell(value: &Value) -> String {
    if value.number().is_some() { value.to_string() } else { inert(&value.to_string()) }
}

/// One entry, and what the model expects of it.
#[derive(Debug, Serialize)]
struct Score {
    device: String,
    size: Size,
    configuration: NamedConfig,
    recorded: Option<f64>,
    failure: Option<&'static str>,
    estimated: Option<f64>,
    estimated_share_of_best: f32,
    failure_risk: f32,
}

impl Score {
    fn cells(&self) -> Vec<String> {
        let mut cells = vec![inert(&self.device), self.size.to_string()];
        cells.extend(self.configuration.values().iter().map(parameter_cell));
        cells.extend([
            self.recorded.map(|value| value.to_string()).unwrap_or_default(),
            self.failure.unwrap_or_default().into(),
            self.estimated.map(figure).unwrap_or_default(),
            format!("{:.4}", self.estimated_share_of_best),
            format!("{:.2}", self.failure_risk),
        ]);
        cells
    }
}

/// A score for each entry of a file.
#[derive(Debug, Serialize)]
pub struct Summary {
    objective: String,
    parameters: Vec<String>,
    scores: Vec<Score>,
}

impl Summary {
    /// With a row for each.
    pub fn csv(&self) -> Result<String> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        let parameters = self.parameters.iter().map(String::as_str);
        csv.write_record(RUN_COLUMNS.into_iter().chain(parameters).chain(SCORE_COLUMNS).map(inert))?;
        for score in &self.scores {
            csv.write_record(score.cells())?;
        }
        Ok(String::from_utf8(csv.into_inner()?)?)
    }
}

/// The estimates are for `device`, or else for the file's own.
pub fn score(file: &Path, model: &Path, device: Option<&str>) -> Result<Summary> {
    let mut results = read_unscreened(file)?.results;
    let model = read_model(model, &results.kernel, &results.names, file)?;
    let objective = &model.about.objective;
    results.screen(&objective.into(), file.display());
    let names = results.names.as_slice().into();
    let mut scores = Vec::new();
    for run in &results.runs {
        ensure!(device.is_some() || run.has_device(), ask_for_device(file));
        let device = device.unwrap_or(&run.device);
        let prior = Prior::new(&model, device, &run.size);
        let value_at = prior.values();
        for (entry, estimate) in run.entries.iter().zip(prior.estimates(&run.configs())?) {
            scores.push(Score {
                device: device.into(),
                size: run.size.clone(),
                configuration: NamedConfig::with_shared(&names, &entry.config),
                recorded: entry.value(objective).filter(|_| !entry.is_predicted()),
                failure: entry.failure.map(Invalidity::name),
                estimated: value_at(estimate.merit),
                estimated_share_of_best: estimate.merit,
                failure_risk: estimate.risk,
            });
        }
    }
    Ok(Summary { objective: objective.name.clone(), parameters: results.names, scores })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, failed, results, run, timed};

    #[test]
    fn a_row_has_what_was_recorded_and_what_is_expected_and_is_no_formula() {
        let folder = Folder::new();
        let model = folder.model(&results(vec![run("A", 9, vec![timed(&[-1], 2.0)])]));
        let file = folder.cache("cache", &results(vec![run("=B", 18, vec![timed(&[-1], 5.0), failed(&[2])])]));
        let csv = score(&file, &model, None).unwrap().csv().unwrap();
        let lines: Vec<&str> = csv.lines().collect();
        assert_eq!(lines[0], "device,size,x,recorded,failure,estimated,estimated_share_of_best,failure_risk");
        // Twice the size is expected to take twice the time.
        assert_eq!(lines[1], "'=B,18,-1,5,,4.000,1.0000,0.00");
        assert!(lines[2].starts_with("'=B,18,2,,correctness,"), "{csv}");
    }
}
