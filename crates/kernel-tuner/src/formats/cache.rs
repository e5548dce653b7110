//! Kernel Tuner's cache: every configuration that was tried on one GPU at one size.

use anyhow::{Context, Result};
use serde_json::{Map, Value as Json, json};

use super::document::{Document, typed};
use super::{numbers, take_config};
use crate::space::check_names;
use crate::{Entry, Failure, Objective, Results, Run, Size, Value, object};

/// Kernel Tuner before 0.4.3 gave a failure this time.
const FAILED_TIME: f64 = 1e20;
/// Kernel Tuner takes a file for closed by its last three characters.
pub(super) const CLOSING: &str = "}\n}";

/// Takes the marks of a failure out of an entry's fields.
pub(super) fn take_failure(fields: &mut Map<String, Json>) -> Option<Failure> {
    let exact = fields.shift_remove("invalidity").and_then(|name| Failure::from_name(name.as_str()?));
    let class = |value: &Json| value.as_str().and_then(Failure::from_class);
    let mut failure = exact.or_else(|| fields.values().find_map(class));
    let marked = fields.shift_remove("__error__").is_some_and(|error| !error.is_null());
    if marked || fields.get("time").and_then(Json::as_f64).is_some_and(|time| time >= FAILED_TIME) {
        failure = failure.or(Some(Failure::Runtime));
    }
    fields.retain(|name, value| class(value).is_none() && (failure.is_none() || name != "time"));
    failure
}

fn entry(names: &[String], mut fields: Map<String, Json>) -> Result<Entry> {
    let (config, times) = (take_config(names, &mut fields)?, numbers(fields.shift_remove("times")));
    Ok(Entry { config, failure: take_failure(&mut fields), times, fields })
}

pub(super) fn read(document: &Document) -> Result<Results> {
    let names: Vec<String> = document.required("tune_params_keys")?;
    check_names(&names)?;
    let lists: Map<String, Json> = document.optional("tune_params")?.unwrap_or_default();
    let values = names.iter().map(|name| Some(lists.get(name)?.as_array()?.iter().map(Value::from).collect()));
    let mut entries = Vec::new();
    for (key, fields) in document.cache.iter().flatten() {
        let read = typed(fields).and_then(|fields| entry(&names, fields));
        entries.push(read.with_context(|| format!("{}: the entry {key:?}", document.place(fields)))?);
    }
    let spelt_size: Option<Json> = document.optional("problem_size")?;
    let size = spelt_size.as_ref().map(Size::from_json).unwrap_or_default();
    let device = document.optional("device_name")?.unwrap_or_default();
    // Since 1.5 it is a list.
    let objective: Json = document.optional("objective")?.unwrap_or_default();
    Ok(Results {
        kernel: document.optional("kernel_name")?.unwrap_or_default(),
        values: values.collect::<Option<_>>().unwrap_or_default(),
        objective: objective.get(0).unwrap_or(&objective).as_str().map(String::from),
        runs: vec![Run { device, size, spelt_size, winners_only: false, entries }],
        names,
        ..Results::default()
    })
}

/// All before the first entry. `own` says where the entries come from.
pub(super) fn opening(results: &Results, objective: &Objective, own: Option<Json>) -> String {
    let run = &results.runs[0];
    let lists = results.value_lists().into_iter().map(|values| Json::from_iter(values.iter().map(Value::json)));
    let size = run.spelt_size.clone().or(run.size.is_known().then(|| json!(run.size.0)));
    let members = [
        ("device_name", Some(json!(run.device))),
        ("kernel_name", Some(json!(results.kernel))),
        ("problem_size", size),
        ("tune_params_keys", Some(json!(results.names))),
        ("tune_params", Some(Map::from_iter(results.names.iter().cloned().zip(lists)).into())),
        ("objective", Some(json!(objective.name))),
        ("kernelseer", own),
    ];
    let lines = members.into_iter().filter_map(|(key, value)| Some(format!("\"{key}\": {},\n", value?)));
    format!("{{\n{}\"cache\": {{", String::from_iter(lines))
}

/// Whether the text is the start of an [`opening`], and ends before that does.
pub(super) fn is_within_opening(text: &str) -> bool {
    const START: &str = "{\n\"device_name\"";
    START.starts_with(text) || text.starts_with(START) && !text.contains("\"cache\": {")
}

/// An entry as it is appended, with its comma.
pub(super) fn line(names: &[String], entry: &Entry) -> String {
    let mut fields = object(names, &entry.config);
    if let Some(failure) = entry.failure {
        // Both spellings, for Kernel Tuner before and since 1.4, and the exact cause in T4's word.
        let marks = [("time", failure.class()), ("__error__", failure.class()), ("invalidity", failure.name())];
        fields.extend(marks.map(|(key, mark)| (key.into(), mark.into())));
    }
    fields.extend(entry.fields.clone());
    fields.extend((!entry.times.is_empty()).then(|| ("times".into(), json!(entry.times))));
    let key = Vec::from_iter(entry.config.iter().map(Value::to_string)).join(",");
    format!("\n{}: {},", json!(key), Json::from(fields))
}

/// Without an entry it stays open, since Kernel Tuner would spoil a closed one on resuming.
pub(super) fn render(results: &Results, objective: &Objective) -> String {
    let mut text = opening(results, objective, None);
    text.extend(results.entries().map(|entry| line(&results.names, entry)));
    text.strip_suffix(',').map_or_else(|| text.clone(), |open| open.to_owned() + CLOSING)
}
