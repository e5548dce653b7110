//! `check`: whether DBCSR would load a table, and whether each entry can launch.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::formats::{Entry, Fault, Table, TableProblem};
use crate::gpu::{Hints, Stated};
use crate::kernel::Device;

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The table.
    pub table: PathBuf,
    /// The GPU that it is for; `None` leaves that to the other [`Hints`].
    pub device: Option<Device>,
}

/// What a table holds, and what is wrong with it.
#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(skip)]
    table: PathBuf,
    #[serde(skip)]
    is_list: bool,
    /// The GPU that it was checked for.
    #[serde(serialize_with = "serialize_name")]
    pub device: Device,
    entries: usize,
    autotuned: usize,
    predicted: usize,
    ok: bool,
    #[serde(serialize_with = "serialize_problems")]
    problems: Vec<TableProblem>,
}

/// Reads what it can of the table, and lists everything that DBCSR or the GPU would not take.
pub fn check(options: &Options) -> Result<Summary> {
    let (table, mut problems) = Table::inspect(&options.table)?;
    let stated = Stated::by_list(table.list_for.as_ref(), &options.table);
    let hints = Hints { flag: options.device.as_ref(), stated: stated.as_ref(), model: None, files: &[&options.table] };
    let device = hints.announce()?.device;
    problems.extend(table.illegal(&device.limits));
    problems.sort_by_key(|problem| problem.line);
    warn_of_ignored_bounds(&options.table, &table, &device);
    let entries = table.entries.len();
    let autotuned = table.entries.iter().filter(|entry| entry.perf.is_some()).count();
    Ok(Summary {
        table: options.table.clone(),
        is_list: table.is_list(),
        device,
        entries,
        autotuned,
        predicted: entries - autotuned,
        ok: problems.is_empty(),
        problems,
    })
}

/// Says so if an entry is illegal, which makes any account of the table doubtful. Returns how many rules are broken.
pub(crate) fn warn_if_illegal(path: &Path, table: &Table, device: &Device) -> usize {
    let mut problems = table.illegal(&device.limits);
    let Some(first) = problems.next() else { return 0 };
    log::warn!("{}, {first} (`kernelseer check` lists all such entries)", path.display());
    1 + problems.count()
}

/// Says so if entries have a `minblocks` that the compiler ignores on this GPU. They run all the same.
pub(crate) fn warn_of_ignored_bounds(path: &Path, table: &Table, device: &Device) {
    let is_ignored =
        |entry: &&Entry| entry.config.minblocks > device.limits.most_minblocks(entry.config.threads).max(1);
    let mut ignored = table.entries.iter().filter(is_ignored);
    // AMD's tables were tuned with such values, so there they are no sign of another GPU.
    if !device.limits.is_amd()
        && let Some(first) = ignored.next()
    {
        log::warn!(
            "{}, line {}: {}: minblocks ({}) is more than a multiprocessor of the {} holds. The kernel launches, but \
             the compiler ignores the bound. Such entries: {}.",
            path.display(),
            first.line(),
            first.shape,
            first.config.minblocks,
            device.name,
            1 + ignored.count()
        );
    }
}

impl Summary {
    /// Whether the table passes. An entry that is none of these kernels is an error, and not a plain no.
    pub fn passes(&self) -> Result<bool> {
        if let Some(problem) = self.problems.iter().find(|problem| problem.fault == Fault::Foreign) {
            bail!("{}, {problem}", self.table.display());
        }
        Ok(self.ok)
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { entries, autotuned, predicted, .. } = self;
        let table = self.table.display();
        let verdict = self.verdict();
        let mut lines: Vec<String> = self.problems.iter().map(|problem| format!("{table}, {problem}")).collect();
        lines.push(format!("{table}: {entries} entries ({autotuned} autotuned, {predicted} predicted); {verdict}."));
        lines
    }

    fn verdict(&self) -> String {
        let gpu = &self.device.name;
        let stops_the_loader = |problem: &TableProblem| matches!(problem.fault, Fault::Refused | Fault::Foreign);
        match self.problems.len() {
            0 if self.is_list => format!("a kernel list, which is not for DBCSR's build; each can launch on the {gpu}"),
            0 => format!("DBCSR loads all, and each can launch on the {gpu}"),
            count if !self.is_list && self.problems.iter().any(stops_the_loader) => {
                format!("problems: {count}. Over one refused entry, DBCSR silently builds with an empty table")
            }
            count => format!("problems: {count}"),
        }
    }
}

fn serialize_name<S: Serializer>(device: &Device, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&device.name)
}

fn serialize_problems<S: Serializer>(problems: &[TableProblem], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(problems.iter().map(|problem| {
        let shape = problem.shape.map(|shape| shape.to_string());
        json!({ "line": problem.line, "shape": shape, "fault": problem.fault, "cause": problem.cause })
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, predicted, tuned};

    #[test]
    fn the_same_entries_pass_or_fail_by_the_gpu_in_the_tables_name() {
        let folder = Folder::new();
        let entries = [tuned(4, 64), predicted(5, 96), predicted(6, 64)];
        let check_as = |name| check(&Options { table: folder.write_table(name, &entries), device: None }).unwrap();

        let nvidia = check_as("parameters_V100.json");
        assert!(nvidia.passes().unwrap());
        let total = "3 entries (1 autotuned, 2 predicted); DBCSR loads all, and each can launch on the V100.";
        assert!(nvidia.lines()[0].ends_with(total));

        // 96 threads are no whole number of AMD's wavefronts.
        let amd = check_as("parameters_Mi250.json");
        assert!(!amd.passes().unwrap());
        assert!(amd.lines()[1].ends_with("problems: 1."));
        assert_eq!(json!(amd)["device"], "Mi250");
        let problem = &json!(amd)["problems"][0];
        assert!(problem["line"] == 3 && problem["shape"] == "4x4x5" && problem["fault"] == "cannot_launch");
    }

    #[test]
    fn an_entry_of_other_kernels_is_an_error() {
        let folder = Folder::new();
        let table = folder.write("t.json", format!("[{}]", tuned(4, 32)).replace("medium", "huge"));
        let summary = check(&Options { table, device: None }).unwrap();
        assert!(summary.lines()[1].ends_with("DBCSR silently builds with an empty table."));
        assert!(summary.passes().unwrap_err().to_string().contains("unknown algorithm"));
    }
}
