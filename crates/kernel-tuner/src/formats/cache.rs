//! Kernel Tuner's cache: every configuration that was tried on one GPU at one size.

use anyhow::{Context, Result};
use serde_json::{Map, Value as Json, json};

use super::document::{Document, typed};
use super::fields::{mark_failure, take_config, take_failure, take_numbers};
use crate::results::{Entry, Objective, RecordedRun, Results};
use crate::space::{Size, Value, check_names, object};

/// Kernel Tuner takes a file for closed by its last three characters.
pub(super) const CLOSING: &str = "}\n}";
/// Our own member of the file, which says where the entries come from.
pub(super) const ORIGIN: &str = "kernelseer";
/// What the entries follow.
const START_OF_ENTRIES: &str = "\"cache\": {";

fn entry(names: &[String], mut fields: Map<String, Json>) -> Result<Entry> {
    let config = take_config(names, &mut fields)?;
    let times = take_numbers(&mut fields, "times");
    let failure = take_failure(&mut fields);
    Ok(Entry { config, failure, times, fields })
}

/// The values that each parameter could take, or none unless the file has them all.
fn value_lists(document: &Document, names: &[String]) -> Result<Vec<Vec<Value>>> {
    let lists: Map<String, Json> = document.optional("tune_params")?.unwrap_or_default();
    let values_of = |name| Some(lists.get(name)?.as_array()?.iter().map(Value::from).collect());
    Ok(names.iter().map(values_of).collect::<Option<_>>().unwrap_or_default())
}

fn objective_name(document: &Document) -> Result<Option<String>> {
    let objective: Json = document.optional("objective")?.unwrap_or_default();
    // Since Kernel Tuner 1.5 it is a list.
    let first = objective.get(0).unwrap_or(&objective);
    Ok(first.as_str().map(String::from))
}

pub(super) fn read(document: &Document) -> Result<Results> {
    let names: Vec<String> = document.required("tune_params_keys")?;
    check_names(&names)?;
    let values = value_lists(document, &names)?;
    let mut entries = Vec::new();
    for (key, fields) in document.cache.iter().flatten() {
        let read = typed(fields).and_then(|fields| entry(&names, fields));
        entries.push(read.with_context(|| format!("{}: the entry {key:?}", document.place(fields)))?);
    }
    let spelt_size: Option<Json> = document.optional("problem_size")?;
    let size = spelt_size.as_ref().map(Size::from_json).unwrap_or_default();
    let device = document.optional("device_name")?.unwrap_or_default();
    Ok(Results {
        objective: objective_name(document)?,
        kernel: document.optional("kernel_name")?.unwrap_or_default(),
        runs: vec![RecordedRun { device, size, spelt_size, winners_only: false, entries }],
        names,
        values,
        ..Results::default()
    })
}

/// What a cache says before its entries.
#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub kernel: String,
    pub names: Vec<String>,
    /// The values that each parameter could take.
    values: Vec<Vec<Value>>,
    pub device: String,
    pub size: Size,
    /// As [`RecordedRun::size_as_json`] gives it.
    size_as_json: Option<Json>,
    objective: String,
}

impl Heading {
    /// For the kernel of `results`, on the GPU and at the size of `run`.
    pub fn new(results: &Results, run: &RecordedRun, objective: &Objective) -> Self {
        Self {
            kernel: results.kernel.clone(),
            names: results.names.clone(),
            values: results.value_lists(),
            device: run.device.clone(),
            size: run.size.clone(),
            size_as_json: run.size_as_json(),
            objective: objective.name.clone(),
        }
    }

    /// The run that consists of these entries.
    pub fn run(&self, entries: Vec<Entry>) -> RecordedRun {
        RecordedRun { entries, ..RecordedRun::new(&self.device, &self.size) }
    }

    /// All the text before the first entry.
    pub(super) fn opening(&self, origin: Option<Json>) -> String {
        let as_json = |values: &Vec<Value>| values.iter().map(Value::json).collect::<Json>();
        let value_lists: Map<String, Json> = self.names.iter().cloned().zip(self.values.iter().map(as_json)).collect();
        let members = [
            ("device_name", Some(json!(self.device))),
            ("kernel_name", Some(json!(self.kernel))),
            ("problem_size", self.size_as_json.clone()),
            ("tune_params_keys", Some(json!(self.names))),
            ("tune_params", Some(value_lists.into())),
            ("objective", Some(json!(self.objective))),
            (ORIGIN, origin),
        ];
        let line = |(key, value): (&str, Option<Json>)| Some(format!("\"{key}\": {},\n", value?));
        let lines: String = members.into_iter().filter_map(line).collect();
        format!("{{\n{lines}{START_OF_ENTRIES}")
    }
}

/// Whether the text is the start of a [`Heading::opening`], and ends before that does.
pub(super) fn is_within_opening(text: &str) -> bool {
    /// What all openings have in common.
    const START: &str = "{\n\"device_name\"";
    START.starts_with(text) || text.starts_with(START) && !text.contains(START_OF_ENTRIES)
}

/// An entry as it is appended, with its comma.
pub(super) fn line(names: &[String], entry: &Entry) -> String {
    let mut fields = object(names, &entry.config);
    if let Some(failure) = entry.failure {
        mark_failure(&mut fields, failure);
    }
    fields.extend(entry.fields.clone());
    if !entry.times.is_empty() {
        fields.insert("times".into(), json!(entry.times));
    }
    let values: Vec<String> = entry.config.iter().map(Value::to_string).collect();
    format!("\n{}: {},", json!(values.join(",")), Json::from(fields))
}

/// Without an entry it stays open, since Kernel Tuner would spoil a closed one on resuming.
pub(super) fn render(results: &Results, run: &RecordedRun, objective: &Objective) -> String {
    let mut text = Heading::new(results, run, objective).opening(None);
    text.extend(run.entries.iter().map(|entry| line(&results.names, entry)));
    match text.strip_suffix(',') {
        Some(without_comma) => format!("{without_comma}{CLOSING}"),
        None => text,
    }
}
