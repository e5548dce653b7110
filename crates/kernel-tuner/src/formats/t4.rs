//! T4 results. The format names no GPU, kernel or size; ours keep them in `metadata`.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::cache::take_failure;
use super::document::Document;
use super::{numbers, take_config};
use crate::space::check_names;
use crate::{Entry, Failure, Objective, Results, Run, Size, object};

/// Each kind of bookkeeping as T4 and as a cache call it. The first is the schema's word, the second Kernel Tuner's.
const BOOKKEEPING: [(&str, &str); 6] = [
    ("compilation_time", "compile_time"),
    ("compilation", "compile_time"),
    ("benchmark", "benchmark_time"),
    ("framework", "framework_time"),
    ("search_algorithm", "strategy_time"),
    ("validation", "verification_time"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    timeunit: Option<String>,
    device_name: String,
    kernel_name: String,
    problem_size: Option<Json>,
}

#[derive(Deserialize)]
struct Measurement {
    name: String,
    value: Json,
    unit: Option<String>,
}

#[derive(Deserialize)]
struct Record {
    configuration: Map<String, Json>,
    invalidity: String,
    timestamp: Option<Json>,
    detail: Option<Json>,
    #[serde(default)]
    times: Map<String, Json>,
    #[serde(default)]
    measurements: Vec<Measurement>,
    #[serde(default)]
    objectives: Vec<String>,
}

fn milliseconds_in(unit: &str) -> Result<f64> {
    Ok(match unit.to_lowercase().as_str() {
        "" | "ms" | "milliseconds" | "miliseconds" => 1.0,
        "s" | "seconds" => 1e3,
        "us" | "µs" | "microseconds" => 1e-3,
        "ns" | "nanoseconds" => 1e-6,
        _ => bail!("unknown unit of time {unit:?}"),
    })
}

fn entry(names: &[String], mut record: Record, unit: f64) -> Result<Entry> {
    let config = take_config(names, &mut record.configuration)?;
    ensure!(record.configuration.is_empty(), "it has parameters that the first result lacks");
    let times = Vec::from_iter(numbers(record.times.shift_remove("runtimes")).iter().map(|time| time * unit));
    let mut fields = Map::new();
    for Measurement { name, value, unit: own } in record.measurements {
        let own = own.filter(|own| !own.is_empty() && name == "time").map(|own| milliseconds_in(&own)).transpose()?;
        let time = value.as_f64().filter(|_| name == "time").map(|time| json!(time * own.unwrap_or(unit)));
        fields.insert(name, time.unwrap_or(value));
    }
    let mut failure = take_failure(&mut fields);
    if !record.invalidity.eq_ignore_ascii_case("correct") {
        let named = Failure::from_name(&record.invalidity);
        failure = Some(named.with_context(|| format!("unknown invalidity {:?}", record.invalidity))?);
        fields.shift_remove("time");
    } else if failure.is_none() && !times.is_empty() {
        fields.entry("time").or_insert(json!(times.iter().sum::<f64>() / times.len() as f64));
    }
    for (key, name) in BOOKKEEPING {
        fields.extend(record.times.get(key).and_then(Json::as_f64).map(|time| (name.into(), json!(time * unit))));
    }
    let notes = [("timestamp", record.timestamp), ("detail", record.detail)];
    fields.extend(notes.into_iter().filter_map(|(name, note)| Some((name.into(), note?))));
    Ok(Entry { config, failure, times, fields })
}

pub(super) fn read(document: &Document) -> Result<Results> {
    let metadata: Metadata = document.optional("metadata")?.unwrap_or_default();
    let unit = milliseconds_in(&metadata.timeunit.unwrap_or_default())?;
    let (mut results, mut entries) = (Results { kernel: metadata.kernel_name, ..Results::default() }, Vec::new());
    document.each("results", |fields| {
        let record: Record = serde_json::from_value(fields.into())?;
        if entries.is_empty() {
            results.names = record.configuration.keys().cloned().collect();
            results.objective = record.objectives.first().cloned();
            check_names(&results.names)?;
        }
        entries.push(entry(&results.names, record, unit)?);
        Ok(())
    })?;
    ensure!(!entries.is_empty(), "it holds no result");
    let size = metadata.problem_size.as_ref().map(Size::from_json).unwrap_or_default();
    let run =
        Run { device: metadata.device_name, size, spelt_size: metadata.problem_size, winners_only: false, entries };
    Ok(Results { runs: vec![run], ..results })
}

fn record(names: &[String], entry: &Entry, objective: &Objective) -> String {
    let is_bookkeeping = |name: &str| BOOKKEEPING.iter().any(|(_, own)| *own == name);
    let times =
        BOOKKEEPING.iter().filter_map(|(key, name)| Some(((*key).to_owned(), entry.fields.get(*name)?.clone())));
    let metrics = entry.fields.iter().filter(|(name, value)| value.is_number() && !is_bookkeeping(name));
    let unit = |name: &str| if name == "time" { "ms" } else { "" };
    let mut record = json!({
        "configuration": object(names, &entry.config),
        "times": Map::from_iter(times.chain([("runtimes".into(), json!(entry.times))])),
        "invalidity": entry.failure.map_or("correct", Failure::name),
        "correctness": u8::from(entry.failure != Some(Failure::Correctness)),
        "measurements": Vec::from_iter(metrics.map(|(name, value)| json!({"name": name, "value": value, "unit": unit(name)}))),
        "objectives": [objective.name],
    });
    for note in ["timestamp", "detail"].into_iter().filter(|note| entry.fields.contains_key(*note)) {
        record[note] = entry.fields[note].clone();
    }
    record.to_string()
}

pub(super) fn render(results: &Results, objective: &Objective) -> String {
    let run = &results.runs[0];
    let size = run.spelt_size.clone().or(run.size.is_known().then(|| json!(run.size.0)));
    let metadata = json!({"timeunit": "milliseconds", "device_name": run.device, "kernel_name": results.kernel, "problem_size": size});
    let records = Vec::from_iter(run.entries.iter().map(|entry| record(&results.names, entry, objective)));
    format!("{{\"schema_version\": \"1.0.0\", \"metadata\": {metadata}, \"results\": [\n{}\n]}}\n", records.join(",\n"))
}
