//! T4 results. The format names no GPU, kernel or size; ours keep them in `metadata`.

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::stats::mean;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::document::Document;
use super::fields::{take_config, take_failure, take_numbers};
use crate::results::{Entry, Invalidity, Objective, RecordedRun, Results, TIME};
use crate::space::{Size, check_names, object};

/// The `invalidity` of a configuration that ran.
const CORRECT: &str = "correct";
/// Members of a record that an entry keeps as they are.
const NOTES: [&str; 2] = ["timestamp", Entry::DETAIL];

/// The two names of a time that was spent on something else than the kernel.
struct Overhead {
    in_t4: &'static str,
    in_cache: &'static str,
}

/// Compiling is there twice: with the schema's word, and with the one that Kernel Tuner writes.
const OVERHEADS: [Overhead; 6] = [
    Overhead { in_t4: "compilation_time", in_cache: "compile_time" },
    Overhead { in_t4: "compilation", in_cache: "compile_time" },
    Overhead { in_t4: "benchmark", in_cache: "benchmark_time" },
    Overhead { in_t4: "framework", in_cache: "framework_time" },
    Overhead { in_t4: "search_algorithm", in_cache: "strategy_time" },
    Overhead { in_t4: "validation", in_cache: "verification_time" },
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

/// An item of `results`.
#[derive(Deserialize)]
struct ResultItem {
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

impl Measurement {
    /// Its name and value, with a time in milliseconds. The file's unit has `file_unit` of those.
    fn into_field(self, file_unit: f64) -> Result<(String, Json)> {
        if self.name != TIME {
            return Ok((self.name, self.value));
        }
        let unit = match self.unit.as_deref() {
            None | Some("") => file_unit,
            Some(unit) => milliseconds_in(unit)?,
        };
        let time = self.value.as_f64().map(|time| json!(time * unit));
        Ok((self.name, time.unwrap_or(self.value)))
    }
}

/// The file's unit of time has `unit` milliseconds.
fn entry(names: &[String], mut item: ResultItem, unit: f64) -> Result<Entry> {
    let config = take_config(names, &mut item.configuration)?;
    ensure!(item.configuration.is_empty(), "it has parameters that the first result lacks");
    let times: Vec<f64> = take_numbers(&mut item.times, "runtimes").iter().map(|time| time * unit).collect();
    let fields = item.measurements.into_iter().map(|measurement| measurement.into_field(unit));
    let mut fields = fields.collect::<Result<Map<String, Json>>>()?;

    let mut failure = take_failure(&mut fields);
    if !item.invalidity.eq_ignore_ascii_case(CORRECT) {
        let stated = item.invalidity.parse().ok();
        failure = Some(stated.with_context(|| format!("unknown invalidity {:?}", item.invalidity))?);
        fields.shift_remove(TIME);
    } else if failure.is_none()
        && let Some(mean) = mean(&times)
    {
        fields.entry(TIME).or_insert(json!(mean));
    }

    for Overhead { in_t4, in_cache } in OVERHEADS {
        if let Some(time) = item.times.get(in_t4).and_then(Json::as_f64) {
            fields.insert(in_cache.into(), json!(time * unit));
        }
    }
    for (name, note) in NOTES.into_iter().zip([item.timestamp, item.detail]) {
        if let Some(note) = note {
            fields.insert(name.into(), note);
        }
    }
    Ok(Entry { config, failure, times, fields })
}

pub(super) fn read(document: &Document) -> Result<Results> {
    let metadata: Metadata = document.optional("metadata")?.unwrap_or_default();
    let unit = milliseconds_in(&metadata.timeunit.unwrap_or_default())?;
    let mut results = Results { kernel: metadata.kernel_name, ..Results::default() };
    let mut entries = Vec::new();
    document.for_each("results", |fields| {
        let item: ResultItem = serde_json::from_value(fields.into())?;
        if entries.is_empty() {
            results.names = item.configuration.keys().cloned().collect();
            results.objective = item.objectives.first().cloned();
            check_names(&results.names)?;
        }
        entries.push(entry(&results.names, item, unit)?);
        Ok(())
    })?;
    ensure!(!entries.is_empty(), "it holds no result");
    results.runs.push(RecordedRun {
        device: metadata.device_name,
        size: metadata.problem_size.as_ref().map(Size::from_json).unwrap_or_default(),
        spelt_size: metadata.problem_size,
        winners_only: false,
        entries,
    });
    Ok(results)
}

/// An entry's overheads and launches.
fn times(entry: &Entry) -> Map<String, Json> {
    let mut times = Map::new();
    for Overhead { in_t4, in_cache } in OVERHEADS {
        if let Some(time) = entry.fields.get(in_cache) {
            times.insert(in_t4.into(), time.clone());
        }
    }
    times.insert("runtimes".into(), json!(entry.times));
    times
}

/// Its other numbers.
fn measurements(entry: &Entry) -> Vec<Json> {
    let is_overhead = |name: &str| OVERHEADS.iter().any(|overhead| overhead.in_cache == name);
    let unit = |name: &str| if name == TIME { "ms" } else { "" };
    let metrics = entry.fields.iter().filter(|(name, value)| value.is_number() && !is_overhead(name));
    metrics.map(|(name, value)| json!({"name": name, "value": value, "unit": unit(name)})).collect()
}

fn item(names: &[String], entry: &Entry, objective: &Objective) -> String {
    let mut item = json!({
        "configuration": object(names, &entry.config),
        "times": times(entry),
        "invalidity": entry.failure.map_or(CORRECT, Invalidity::name),
        "correctness": u8::from(entry.failure != Some(Invalidity::Correctness)),
        "measurements": measurements(entry),
        "objectives": [objective.name],
    });
    for name in NOTES {
        if let Some(note) = entry.fields.get(name) {
            item[name] = note.clone();
        }
    }
    item.to_string()
}

pub(super) fn render(results: &Results, run: &RecordedRun, objective: &Objective) -> String {
    let metadata = json!({
        "timeunit": "milliseconds",
        "device_name": run.device,
        "kernel_name": results.kernel,
        "problem_size": run.size_as_json(),
    });
    let items: Vec<String> = run.entries.iter().map(|entry| item(&results.names, entry, objective)).collect();
    format!("{{\"schema_version\": \"1.0.0\", \"metadata\": {metadata}, \"results\": [\n{}\n]}}\n", items.join(",\n"))
}
