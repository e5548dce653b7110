//! Reading a tuner file of any release of the library, or one of our own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::timing::Timing;
use crate::device::Device;
use crate::formats::Origin;
use crate::space::Parameter::{self, GEMMK, KREG, WGS1, WGS2};
use crate::space::{Family, Row, Slot};

/// The key that marks our own files. Those of the library's tuners lack it.
const ORIGIN_KEY: &str = "kernelseer_origin";
/// The key with the version of our own files.
const FORMAT_KEY: &str = "kernelseer_format";
/// The key that `tune` sets until the fastest row has won a final.
const UNFINISHED_KEY: &str = "kernelseer_unfinished";
/// The version that is written. A key that older readers may pass over does not raise it.
pub(super) const FORMAT: u32 = 1;

type Object = Map<String, Value>;

/// A tuner file whose table, device and origin have been read.
pub(crate) struct Document {
    pub slot: Slot,
    pub device: Device,
    pub origin: Origin,
    keys: Object,
}

/// A string or a number as text: files that passed through other tools have either.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn optional(keys: &Object, key: &str) -> Option<String> {
    keys.get(key).and_then(text)
}

fn required(keys: &Object, key: &str) -> Result<String> {
    optional(keys, key).with_context(|| format!("{key:?} is missing"))
}

fn results(keys: &Object) -> Result<&Vec<Value>> {
    keys.get("results").and_then(Value::as_array).context("the list \"results\" is missing")
}

fn read_origin(keys: &Object) -> Result<Origin> {
    if let Some(format) = optional(keys, FORMAT_KEY) {
        let format: u32 = format.parse().context(FORMAT_KEY)?;
        ensure!(format <= FORMAT, "format {format} is newer than this kernelseer's {FORMAT}; upgrade it");
    }
    match keys.get(ORIGIN_KEY) {
        Some(origin) => Origin::deserialize(origin).context(ORIGIN_KEY),
        None => Ok(Origin::Tuned),
    }
}

fn read_slot(keys: &Object) -> Result<Slot> {
    let results = results(keys)?;
    let mut family: Family = required(keys, "kernel_family")?.parse()?;
    if family == Family::Xgemv {
        // All three were once stages of xgemv.
        let kernel = results.first().and_then(|result| result["kernel"].as_str());
        family = kernel.and_then(|kernel| kernel.parse().ok()).unwrap_or(family);
    }
    Ok(Slot { family, precision: required(keys, "precision")?.parse()? })
}

fn read_device(keys: &Object) -> Result<Device> {
    // Before 1.1.0, files had only the driver's own words.
    let either = |key: &str, old_key: &str| required(keys, key).or_else(|error| optional(keys, old_key).ok_or(error));
    let vendor = either("clblast_device_vendor", "device_vendor")?;
    let device_type = either("clblast_device_type", "device_type")?.parse()?;
    let architecture = optional(keys, "clblast_device_architecture").unwrap_or_default();
    let name = either("clblast_device_name", "device")?;
    Ok(Device::new(&vendor, device_type, &architecture, &name))
}

/// `2.00+0.50i` as `2+0.5i`, and `2.000000` as `2`.
fn plain_scalar(text: &str) -> String {
    let plain = |part: &str| {
        let (number, unit) = part.strip_suffix('i').map_or((part, ""), |number| (number, "i"));
        number.parse::<f64>().map_or(part.into(), |number| format!("{number}{unit}"))
    };
    let parts: Vec<String> = text.split('+').map(plain).collect();
    parts.join("+")
}

/// A row from values by name. Names that the family no longer has are ignored.
fn row_by_name(slot: Slot, given: impl Fn(&str) -> Option<String>) -> Result<Row> {
    let precision = given("PRECISION").map_or(Ok(slot.precision), |text| text.parse())?;
    ensure!(precision == slot.precision, "PRECISION is {precision}, but the file's is {}", slot.precision);
    let value_of = |parameter: Parameter| given(parameter.into());
    let is_stage_of_xdot = || slot.family == Family::Xdot && value_of(WGS1).or(value_of(WGS2)).is_some();
    let value = |parameter| match (value_of(parameter), parameter) {
        (Some(text), _) => text.parse().ok().with_context(|| format!("{parameter} is {text:.40}, not a whole number")),
        // Before 1.4.0 there was one GEMM kernel.
        (None, GEMMK) => Ok(0),
        (None, KREG) => Ok(1),
        (None, _) if is_stage_of_xdot() => Ok(0),
        (None, _) => bail!("{parameter} is missing"),
    };
    slot.family.parameters().map(value).collect()
}

impl Document {
    pub fn parse(json: &str) -> Result<Self> {
        let keys: Object = serde_json::from_str(json).context("not a JSON object")?;
        Ok(Self { origin: read_origin(&keys)?, slot: read_slot(&keys)?, device: read_device(&keys)?, keys })
    }

    pub(super) fn results(&self) -> Result<&Vec<Value>> {
        results(&self.keys)
    }

    pub(super) fn is_unfinished(&self) -> bool {
        self.keys.get(UNFINISHED_KEY) == Some(&Value::Bool(true))
    }

    /// The row that an object of parameters spells.
    pub fn row(&self, parameters: &Value) -> Result<Row> {
        let given = |name: &str| parameters.get(name).map(|value| text(value).unwrap_or_else(|| value.to_string()));
        row_by_name(self.slot, given)
    }

    fn timing(&self, result: &Value) -> Result<Timing> {
        let time = text(&result["time"]).and_then(|time| time.parse::<f64>().ok());
        let milliseconds = time.filter(|time| time.is_finite()).context("its time is missing or not a number")?;
        Ok(Timing { row: self.row(&result["parameters"])?, milliseconds })
    }

    /// The results whose times can be real.
    pub fn timings(&self) -> Result<Vec<Timing>> {
        // The best penalty may well be zero.
        let is_possible = |time: f64| time > 0.0 || (time == 0.0 && self.slot.family.has_penalties());
        let mut timings = Vec::new();
        for (index, result) in self.results()?.iter().enumerate() {
            let timing = self.timing(result).with_context(|| format!("result {}", index + 1))?;
            if is_possible(timing.milliseconds) {
                timings.push(timing);
            }
        }
        Ok(timings)
    }

    /// The row that the benchmark clients take.
    pub(super) fn best_parameters(&self) -> Result<Row> {
        let listed = required(&self.keys, "best_parameters")?;
        let given = |wanted: &str| {
            let mut pairs = listed.split_whitespace().filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
        };
        row_by_name(self.slot, given).context("best_parameters")
    }

    fn texts_of(&self, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
        let wanted = self.keys.iter().filter(move |(key, _)| is_wanted(key));
        wanted.filter_map(|(key, value)| Some((key.clone(), text(value)?)))
    }

    /// The problem that was timed, with each scalar in one spelling.
    pub(super) fn arguments(&self) -> BTreeMap<String, String> {
        self.texts_of(|key| key.starts_with("arg_")).map(|(key, value)| (key, plain_scalar(&value))).collect()
    }

    /// The driver, the clock and the like.
    pub(super) fn circumstances(&self) -> BTreeMap<String, String> {
        self.texts_of(|key| key.starts_with("device") || key.starts_with("platform")).collect()
    }

    /// The keys that a writer added to the usual ones.
    pub fn extra_keys<Extra: DeserializeOwned>(&self) -> Result<Extra> {
        Ok(Extra::deserialize(&self.keys)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scalar_has_one_spelling_whichever_release_printed_it() {
        assert_eq!(["2.000000", "2.00+0.50i", "1024", "on"].map(plain_scalar), ["2", "2+0.5i", "1024", "on"]);
    }
}
