//! `score`: a file's configurations with a model's estimates, as CSV.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::figure::figure;
use crate::inputs::{ask_for_device, read_file, read_model};
use crate::model::{Estimate, Prior};
use crate::results::{Entry, Invalidity, Objective};
use crate::space::Value;

/// The columns before the parameters.
const RUN_COLUMNS: [&str; 2] = ["device", "size"];
/// Those after them, as [`score_cells`] fills them.
const SCORE_COLUMNS: [&str; 5] = ["recorded", "failure", "estimated", "estimated_share_of_best", "failure_risk"];

/// Keeps a spreadsheet from taking text for a formula.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}

fn parameter_cell(value: &Value) -> String {
    if value.number().is_some() { value.to_string() } else { inert(&value.to_string()) }
}

fn score_cells(entry: &Entry, objective: &Objective, estimate: Estimate, prior: &Prior) -> [String; 5] {
    let recorded = if entry.is_predicted() { None } else { entry.value(objective) };
    [
        recorded.map(|value| value.to_string()).unwrap_or_default(),
        entry.failure.map(Invalidity::name).unwrap_or_default().into(),
        prior.value(estimate.merit).map(figure).unwrap_or_default(),
        format!("{:.4}", estimate.merit),
        format!("{:.2}", estimate.risk),
    ]
}

/// The CSV text, with a row for each entry of the file. The estimates are for `device`, or else for the file's own.
pub fn score(file: &Path, model: &Path, device: Option<&str>) -> Result<String> {
    let results = read_file(file)?.results;
    let model = read_model(model, &results.kernel, &results.names, file)?;
    let mut csv = csv::Writer::from_writer(Vec::new());
    let parameters = results.names.iter().map(String::as_str);
    csv.write_record(RUN_COLUMNS.into_iter().chain(parameters).chain(SCORE_COLUMNS).map(inert))?;
    for run in &results.runs {
        ensure!(device.is_some() || run.has_device(), ask_for_device(file));
        let device = device.unwrap_or(&run.device);
        let prior = Prior::new(&model, device, &run.size);
        for (entry, estimate) in run.entries.iter().zip(prior.estimates(&run.configs())?) {
            let mut cells = vec![inert(device), run.size.to_string()];
            cells.extend(entry.config.iter().map(parameter_cell));
            cells.extend(score_cells(entry, &model.about.objective, estimate, &prior));
            csv.write_record(cells)?;
        }
    }
    Ok(String::from_utf8(csv.into_inner()?)?)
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
        let csv = score(&file, &model, None).unwrap();
        let lines: Vec<&str> = csv.lines().collect();
        assert_eq!(lines[0], "device,size,x,recorded,failure,estimated,estimated_share_of_best,failure_risk");
        // Twice the size is expected to take twice the time.
        assert_eq!(lines[1], "'=B,18,-1,5,,4.000,1.0000,0.00");
        assert!(lines[2].starts_with("'=B,18,2,,correctness,"), "{csv}");
    }
}
