//! Reading a tuner file of any release of the library, or one of our own.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use kernelseer_core::files::count_line_ends;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::json::{Object, first_item, for_each_item, spells_non_finite, text};
use super::timing::Timing;
use crate::device::Device;
use crate::formats::Origin;
use crate::space::Parameter::{self, GEMMK, KREG, WGS1, WGS2};
use crate::space::{Family, Row, Slot};

/// The key that marks our own files. Those of the library's tuners lack it.
const ORIGIN_KEY: &str = "kernelseer_origin";
/// The key with the version of our own files.
const FORMAT_KEY: &str = "kernelseer_format";
/// The key that `tune` sets until the fastest row has been through a final.
pub(crate) const UNFINISHED_KEY: &str = "kernelseer_unfinished";
/// The key that `tune` sets if the library's own row won that final.
pub(crate) const DEFAULT_KEPT_KEY: &str = "kernelseer_default_kept";
/// The key that marks a predicted row which is not meant to replace the library's.
pub(super) const KEPT_KEY: &str = "kernelseer_kept";
/// The key with the rows in which `tune` found a fault.
pub(crate) const REJECTED_KEY: &str = "kernelseer_rejected";
/// The user's workload. Like the library's `arg_` keys, it keeps readers from comparing times of different problems.
pub(crate) const SIZES_KEY: &str = "arg_sizes";
/// The key that tells apart devices of one name.
pub(crate) const COMPUTE_UNITS_KEY: &str = "device_compute_units";
/// The version that is written. A key that older readers may pass over does not raise it.
pub(super) const FORMAT: u32 = 1;

/// A tuner file whose table, device and origin have been read.
pub(crate) struct Document<'a> {
    pub slot: Slot,
    pub device: Device,
    pub origin: Origin,
    pub keys: Keys<'a>,
}

/// The keys of a whole file.
pub(crate) struct Keys<'a> {
    json: &'a str,
    pub object: Object<'a>,
}

impl<'a> Keys<'a> {
    /// The line on which a part of the file begins.
    pub fn line_of(&self, part: &RawValue) -> usize {
        let offset = part.get().as_ptr().addr() - self.json.as_ptr().addr();
        1 + count_line_ends(&self.json.as_bytes()[..offset])
    }

    /// What an error about a key's value begins with.
    pub fn place_of(&self, key: &str) -> String {
        match self.object.get(key) {
            Some(value) => format!("line {}: {key}", self.line_of(value)),
            None => key.into(),
        }
    }

    fn required(&self, key: &str) -> Result<Cow<'a, str>> {
        self.object.text(key).with_context(|| format!("{key:?} is missing"))
    }

    fn parsed<T: FromStr<Err: Into<Error>>>(&self, key: &str) -> Result<T> {
        self.required(key)?.parse().map_err(Into::into).with_context(|| self.place_of(key))
    }

    /// A key's value, if the file has the key.
    pub fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.object.get(key) else { return Ok(None) };
        serde_json::from_str(value.get()).map_err(|_| anyhow!("{} cannot be {:.40}", self.place_of(key), value.get()))
    }

    fn results(&self) -> Result<&'a RawValue> {
        ensure!(
            self.object.get("results").is_some() || self.object.get("sections").is_none(),
            "this is the library's database of timings; name its table headers or the tuners' files"
        );
        let list = self.object.get("results").filter(|value| value.get().starts_with('['));
        list.context("the list \"results\" is missing")
    }

    fn origin(&self) -> Result<Origin> {
        if self.object.get(FORMAT_KEY).is_some() {
            let format: u32 = self.parsed(FORMAT_KEY)?;
            ensure!(format <= FORMAT, "format {format} is newer than this kernelseer's {FORMAT}; upgrade it");
        }
        Ok(self.value(ORIGIN_KEY)?.unwrap_or(Origin::Tuned))
    }

    fn slot(&self) -> Result<Slot> {
        let results = self.results()?;
        let mut family: Family = self.parsed("kernel_family")?;
        if family == Family::Xgemv {
            // All three were once stages of xgemv.
            let kernel = first_item(results).and_then(|result| Object::of(result).ok()?.text("kernel"));
            family = kernel.and_then(|kernel| kernel.parse().ok()).unwrap_or(family);
        }
        Ok(Slot { family, precision: self.parsed("precision")? })
    }

    fn device(&self) -> Result<Device> {
        // Before 1.1.0, files had only the driver's own words.
        let either = |key, old_key| match [key, old_key].map(|key| self.object.text(key)) {
            [None, Some(_)] => old_key,
            _ => key,
        };
        let vendor = self.required(either("clblast_device_vendor", "device_vendor"))?;
        let device_type = self.parsed(either("clblast_device_type", "device_type"))?;
        let architecture = self.object.text("clblast_device_architecture").unwrap_or_default();
        let name = self.required(either("clblast_device_name", "device"))?;
        Ok(Device::new(&vendor, device_type, &architecture, &name))
    }

    /// Fails if an object has a key twice, since all but its last value would be lost.
    pub fn check_repetition(&self, object: &Object) -> Result<()> {
        let Some((key, value)) = object.repetition() else { return Ok(()) };
        bail!("line {}: {key:.40} is there twice", self.line_of(value))
    }
}

/// `2.00+0.50i` as `2+0.5i`, and `2.000000` as `2`.
fn plain_scalar(text: &str) -> String {
    let plain = |part: &str| -> String {
        let (number, unit) = part.strip_suffix('i').map_or((part, ""), |number| (number, "i"));
        number.parse::<f64>().map_or(part.into(), |number| format!("{number}{unit}"))
    };
    match text.split_once('+') {
        Some((real, imaginary)) => format!("{}+{}", plain(real), plain(imaginary)),
        None => plain(text),
    }
}

/// Tools that pass a file through a table print 32 as 32.0.
fn whole_number(text: &str) -> Option<u32> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// A row from values by name. Names that the family no longer has are ignored.
fn row_by_name<'t>(slot: Slot, given: impl Fn(&str) -> Option<Cow<'t, str>>) -> Result<Row> {
    if let Some(text) = given("PRECISION").filter(|text| whole_number(text) != Some(slot.precision.into())) {
        let is_its_name = text.parse().is_ok_and(|precision| slot.precision == precision);
        ensure!(is_its_name, "PRECISION is {text:.40}, but the file's is {}", slot.precision);
    }
    let value_of = |parameter: Parameter| given(parameter.into());
    let is_stage_of_xdot = || slot.family == Family::Xdot && value_of(WGS1).or(value_of(WGS2)).is_some();
    let value = |parameter| match (value_of(parameter), parameter) {
        (Some(text), _) => {
            whole_number(&text).with_context(|| format!("{parameter} is {text:.40}, not a whole number"))
        }
        // Before 1.4.0 there was one GEMM kernel.
        (None, GEMMK) => Ok(0),
        (None, KREG) => Ok(1),
        (None, _) if is_stage_of_xdot() => Ok(0),
        (None, _) => bail!("{parameter} is missing"),
    };
    slot.family.parameters().map(value).collect()
}

/// The time of a result, which need not be a possible one.
fn milliseconds(result: &Object) -> Result<f64> {
    let parse = |time: Cow<str>| if spells_non_finite(&time) { Some(f64::NAN) } else { time.parse().ok() };
    result.text("time").and_then(parse).context("its time is missing or not a number")
}

impl<'a> Document<'a> {
    /// A tuner's own text has to pass through [`super::as_json`] first.
    pub fn parse(json: &'a str) -> Result<Self> {
        let keys = Keys { json, object: Object::parse(json).context("not a JSON object")? };
        Ok(Self { origin: keys.origin()?, slot: keys.slot()?, device: keys.device()?, keys })
    }

    /// Whether a key of ours that is true or false is there, and true.
    pub fn has_flag(&self, key: &str) -> Result<bool> {
        Ok(self.keys.value(key)?.unwrap_or(false))
    }

    fn row(&self, item: &Object) -> Result<Row> {
        let parameters = Object::of(item.get("parameters").context("it has no parameters")?).context("parameters")?;
        let given = |name: &str| parameters.get(name).map(|value| text(value).unwrap_or(value.get().into()));
        row_by_name(self.slot, given)
    }

    /// Visits the objects of a list, each with its row. An error gets the line, and what such an item is `called`.
    fn for_each_row(
        &self,
        list: &'a RawValue,
        called: &str,
        mut visit: impl FnMut(Row, Object<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut number = 0;
        for_each_item(list, |item| {
            number += 1;
            let outcome = Object::of(item).and_then(|object| visit(self.row(&object)?, object));
            outcome.with_context(|| format!("line {}: {called} {number}", self.keys.line_of(item)))
        })
    }

    /// Visits all results, whatever their times.
    pub fn for_each_result(&self, mut visit: impl FnMut(Timing, Object<'a>) -> Result<()>) -> Result<()> {
        self.for_each_row(self.keys.results()?, "result", |row, result| {
            visit(Timing { row, milliseconds: milliseconds(&result)? }, result)
        })
    }

    /// Visits the rows in which `tune` found a fault.
    pub fn for_each_rejection(&self, visit: impl FnMut(Row, Object<'a>) -> Result<()>) -> Result<()> {
        let Some(list) = self.keys.object.get(REJECTED_KEY) else { return Ok(()) };
        ensure!(list.get().starts_with('['), "{} is not a list", self.keys.place_of(REJECTED_KEY));
        self.for_each_row(list, "rejected row", visit)
    }

    /// The row that the benchmark clients take.
    pub(super) fn best_parameters(&self) -> Result<Row> {
        let listed = self.keys.required("best_parameters")?;
        let given = |wanted: &str| {
            let mut pairs = listed.split_whitespace().filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
        };
        row_by_name(self.slot, given).with_context(|| self.keys.place_of("best_parameters"))
    }

    fn texts_of(&self, is_wanted: fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
        let wanted = self.keys.object.members().filter(move |(key, _)| is_wanted(key));
        wanted.filter_map(|(key, value)| Some((key.into(), text(value)?.into())))
    }

    /// The problem that was timed, with each scalar in one spelling.
    pub fn arguments(&self) -> BTreeMap<String, String> {
        self.texts_of(|key| key.starts_with("arg_")).map(|(key, value)| (key, plain_scalar(&value))).collect()
    }

    /// The driver, the clock and the like.
    pub fn circumstances(&self) -> BTreeMap<String, String> {
        self.texts_of(|key| key.starts_with("device") || key.starts_with("platform")).collect()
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
