//! Kernel Tuner's and Kernel Launcher's files. Every error names the file and the place.

mod cache;
mod document;
mod header;
mod journal;
mod store;
pub mod t1;
mod t4;
mod wisdom;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use document::Document;
pub(crate) use document::without_nan;
pub use journal::{Journal, Origin, Recorded};
use kernelseer_core::files::{read_whole, write_whole};
use serde_json::{Map, Value as Json};

use crate::{Config, Entry, MODEL_FORMAT, Objective, Results, Run, Size, Value, same_device};

/// The formats of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Kernel Tuner's cache.
    Cache,
    /// The T4 results of the auto-tuning community.
    T4,
    /// What `store_results` writes.
    Results,
    /// The `#define`s of `create_device_targets`. It is only written.
    Header,
    /// Kernel Launcher's wisdom.
    Wisdom,
}

impl Format {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::Cache, Self::T4, Self::Results, Self::Header, Self::Wisdom];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["cache", "t4", "results", "header", "wisdom"][self as usize]
    }

    /// The one that a file's extension leaves no doubt about.
    pub fn of_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "h" | "hpp" | "cuh" => Some(Self::Header),
            "wisdom" => Some(Self::Wisdom),
            _ => None,
        }
    }

    /// Whether it holds only the best configurations, for any number of GPUs and sizes.
    pub fn is_table(self) -> bool {
        !matches!(self, Self::Cache | Self::T4)
    }
}

fn has_key(start: &[u8], keys: &[&str]) -> bool {
    let start = String::from_utf8_lossy(start);
    keys.iter().any(|key| start.contains(&format!("\"{key}\"")))
}

/// Whether a file that starts like this is a T1 problem description.
pub fn is_problem(start: &[u8]) -> bool {
    has_key(start, &["ConfigurationSpace", "KernelSpecification"])
}

/// Whether a file that starts like this is one of this library's, its models included.
pub fn is_ours(start: &[u8]) -> bool {
    let keys = [
        "tune_params_keys",
        "cache",
        "tunable_parameters",
        "version_number",
        "invalidity",
        "timeunit",
        "configuration",
    ];
    let is_text = !kernelseer_core::files::is_model(start);
    MODEL_FORMAT.matches(start) || is_text && (is_problem(start) || has_key(start, &keys))
}

/// What a file holds.
#[derive(Debug)]
pub struct Contents {
    /// Its format.
    pub format: Format,
    /// Its results.
    pub results: Results,
    /// Whether it is a cache whose run did not end.
    pub unfinished: bool,
    /// Whether it ends within an entry, which is left out.
    pub torn: bool,
}

/// Reads a file of results in any format, plain or gzipped.
pub fn read(path: &Path) -> Result<Contents> {
    parse(&read_whole(path)?).with_context(|| path.display().to_string())
}

/// As [`read`], from the file's text.
pub fn parse(text: &str) -> Result<Contents> {
    let text = without_nan(text);
    ensure!(!text.trim().is_empty(), "the file is empty");
    let whole = |format, results| Contents { format, results, unfinished: false, torn: false };
    if wisdom::starts(&text) {
        return Ok(whole(Format::Wisdom, wisdom::read(&text)?));
    }
    let document = Document::parse(&text)?;
    Ok(if document.has("cache") {
        Contents {
            unfinished: document.unfinished,
            torn: document.torn(),
            ..whole(Format::Cache, cache::read(&document)?)
        }
    } else if document.has("results") {
        whole(Format::T4, t4::read(&document)?)
    } else if document.has("data") {
        whole(Format::Results, store::read(&document)?)
    } else if document.has("ConfigurationSpace") {
        bail!("this is a T1 problem description, which holds no results; it goes after --problem")
    } else {
        bail!("this is no Kernel Tuner cache, T4 file, store_results file or wisdom file")
    })
}

/// The text of a file of this format.
pub fn render(format: Format, results: &Results, objective: &Objective) -> Result<String> {
    let name = format.name();
    if !format.is_table() {
        ensure!(!results.entries().any(Entry::is_predicted), "a {name} file holds measurements, not predictions");
        ensure!(
            results.runs.len() == 1,
            "a {name} file holds one GPU and one size, and here are {}",
            results.runs.len()
        );
    }
    ensure!(
        !format.is_table() || results.entries().any(|entry| entry.value(objective).is_some()),
        "no configuration ran"
    );
    ensure!(format == Format::T4 || !results.kernel.is_empty(), "the kernel has no name; give one with --kernel");
    let needs_size = matches!(format, Format::Results | Format::Wisdom);
    ensure!(
        !needs_size || results.runs.iter().all(|run| run.size.is_known()),
        "the problem size is unknown; give it with --size"
    );
    match format {
        Format::Cache => Ok(cache::render(results, objective)),
        Format::T4 => Ok(t4::render(results, objective)),
        Format::Results => Ok(store::render(results, objective)),
        Format::Header => header::render(results, objective),
        Format::Wisdom => wisdom::render(results, objective),
    }
}

/// Writes a file of this format, whole or not at all.
pub fn write(path: &Path, format: Format, results: &Results, objective: &Objective) -> Result<()> {
    let text = render(format, results, objective).with_context(|| path.display().to_string())?;
    write_whole(path, text)
}

/// Takes the parameters' values out of an object.
fn take_config(names: &[String], object: &mut Map<String, Json>) -> Result<Config> {
    let take = |name: &String| object.shift_remove(name).with_context(|| format!("it lacks the parameter {name}"));
    names.iter().map(take).map(|json| json.map(|json| Value::from(&json))).collect()
}

fn numbers(json: Option<Json>) -> Vec<f64> {
    json.iter().filter_map(Json::as_array).flatten().filter_map(Json::as_f64).collect()
}

/// Files a winner under its GPU and size.
fn add_winner(
    runs: &mut Vec<Run>,
    device: String,
    size: Size,
    config: Config,
    fields: Map<String, Json>,
) -> Result<()> {
    const MOST_RUNS: usize = 10_000;
    let entry = Entry { config, failure: None, times: Vec::new(), fields };
    match runs.iter_mut().rfind(|run| run.size == size && same_device(&run.device, &device)) {
        Some(run) => run.entries.push(entry),
        None => runs.push(Run { device, size, spelt_size: None, winners_only: true, entries: vec![entry] }),
    }
    ensure!(runs.len() <= MOST_RUNS, "more than the limit of {MOST_RUNS} pairs of GPU and size");
    Ok(())
}
