//! CLBlast.

mod backups;
mod devices;
mod elsewhere;
mod emit;
mod folders;
mod harm;
mod live;
mod predict;
mod published;
mod read;
mod replay;
mod report;
mod results;
mod shipping;
mod tune;

use std::collections::BTreeSet;
use std::path::Path;

use kernelseer_clblast::formats::Table;
use kernelseer_clblast::{Device, DeviceType};
use serde_json::{Value, json};

use crate::faults::finish;
use crate::support::*;

/// Three tables of six invented devices, and one tuner file of a seventh.
const TABLES: &str = "@tests/fixtures/clblast/tables";
const TUNER_FILE: &str = "tests/fixtures/clblast/tuner/clblast_xgemv_32.json";
/// Invented tables and files, after what users have reported.
const CASES: &str = "@tests/fixtures/clblast/cases";

fn fixture(family: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/fixtures/clblast/tables/{family}_32.hpp"))).unwrap()
}

/// A tuner file of an ARM GPU, with a time for each set of values.
fn tuner_file(family: &str, device: &str, results: impl IntoIterator<Item = (Value, f64)>) -> String {
    let result = |(values, time)| json!({"time": time, "parameters": values});
    let results: Vec<Value> = results.into_iter().map(result).collect();
    let file = json!({
        "kernel_family": family, "precision": "32", "clblast_device_type": "GPU", "clblast_device_vendor": "ARM",
        "clblast_device_architecture": "", "clblast_device_name": device, "results": results,
    });
    format!("{file:#}")
}

/// All twelve rows of xgemv, with the times that `time` gives their two values.
fn gemv_file(device: &str, time: impl Fn(u32, u32) -> f64) -> String {
    let rows = [32, 64, 128, 256].into_iter().flat_map(|size| [1, 2, 4].map(|work| (size, work)));
    tuner_file("xgemv", device, rows.map(|(size, work)| (json!({"WGS1": size, "WPT1": work}), time(size, work))))
}

/// Three rows of copy, of which the one with COPY_DIMX=16 is the fastest by far.
fn few_timings(device: &str) -> String {
    let row = |size| json!({"COPY_DIMX": size, "COPY_DIMY": 8, "COPY_VW": 8, "COPY_WPT": 1});
    tuner_file("copy", device, [(row(8), 3.0), (row(16), 1.0), (row(32), 2.0)])
}

/// The row of a family in precision 32, from the JSON of `predict`.
fn row_of(summary: &Value, family: &str) -> Value {
    let mut rows = summary["rows"].as_array().unwrap().iter();
    rows.find(|row| row["family"] == family && row["precision"] == 32).unwrap().clone()
}

fn values(parameters: &Value) -> Vec<u64> {
    parameters.as_object().unwrap().values().map(|value| value.as_u64().unwrap()).collect()
}

/// Runs a command for a device whose name may have blanks.
fn with_name(scratch: &Scratch, arguments: &str, name: &str) -> Done {
    let mut command = scratch.command(arguments);
    command.args(["--name", name]);
    finish(command)
}

/// Runs another program than ours, which must succeed.
#[track_caller]
fn run_program(scratch: &Scratch, program: &str, arguments: &[&str]) -> Done {
    let mut command = scratch.program(program);
    command.args(arguments);
    finish(command).succeeds()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The rows among a tuner file's results, which has none twice.
#[track_caller]
fn timed_rows(scratch: &Scratch, name: &str) -> BTreeSet<Vec<u64>> {
    let file = read_json(&scratch.path(name));
    let results = file["results"].as_array().unwrap();
    let rows: BTreeSet<_> = results.iter().map(|result| values(&result["parameters"])).collect();
    assert_eq!(rows.len(), results.len(), "a row was measured twice");
    rows
}
