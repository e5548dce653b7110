//! The JSON that the library's tuners write, and that its benchmark clients read.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Device, Family, Origin, Row, Slot};

/// The key that marks our own files. Those of the library's tuners lack it.
const ORIGIN_KEY: &str = "kernelseer_origin";
const VERSION_KEY: &str = "kernelseer_format";
const VERSION: u32 = 1;

/// Rows and their times in milliseconds.
pub type Trials = Vec<(Row, f64)>;

/// One tuner file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub(crate) slot: Slot,
    pub(crate) device: Device,
    pub(crate) origin: Origin,
    /// The problem that was timed, with each scalar in one spelling.
    pub(crate) arguments: BTreeMap<String, String>,
    /// The driver, the clock and the like.
    pub(crate) circumstances: BTreeMap<String, String>,
    /// The two kernels of `xdot` are timed apart, each with 0 for the other's parameter.
    pub(crate) trials: Trials,
    /// The fastest row, or the predicted one.
    pub(crate) best: Row,
}

/// The fastest of some trials; on a tie the first, as in the library's script.
pub(crate) fn fastest(trials: &[(Row, f64)]) -> Option<&(Row, f64)> {
    trials.iter().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// A string or a number as text: files that passed through other tools have either.
fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string))
}

/// `2.00+0.50i` as `2+0.5i`, and `2.000000` as `2`.
fn plain_scalar(text: &str) -> String {
    let plain = |part: &str| {
        let (number, unit) = part.strip_suffix('i').map_or((part, ""), |number| (number, "i"));
        number.parse::<f64>().map_or(part.into(), |number| format!("{number}{unit}"))
    };
    Vec::from_iter(text.split('+').map(plain)).join("+")
}

/// A row from values by name. Names that the family no longer has are ignored.
fn row(slot: Slot, given: impl Fn(&str) -> Option<String>) -> Result<Row> {
    let precision = given("PRECISION").map_or(Ok(slot.precision), |text| text.parse())?;
    ensure!(precision == slot.precision, "PRECISION is {precision}, but the file's is {}", slot.precision);
    let value = |name| match (given(name), name) {
        (Some(text), _) => text.parse().ok().with_context(|| format!("{name} is {text:.40}, not a whole number")),
        // Before 1.4.0 there was one GEMM kernel.
        (None, "GEMMK") => Ok(0),
        (None, "KREG") => Ok(1),
        (None, _) if slot.family == Family::Xdot && given("WGS1").or(given("WGS2")).is_some() => Ok(0),
        (None, _) => bail!("{name} is missing"),
    };
    slot.family.names().map(value).collect()
}

impl Run {
    /// A row with the trials that found it, or with none if it is predicted.
    pub fn new(slot: Slot, device: &Device, best: Row, trials: Trials) -> Self {
        let origin = if trials.is_empty() { Origin::Predicted } else { Origin::Measured };
        let (device, arguments, circumstances) = (device.clone(), BTreeMap::new(), BTreeMap::new());
        Self { slot, device, origin, arguments, circumstances, trials, best }
    }

    /// Reads a file; `None` if none of its results can be used. What is skipped goes to `warn`.
    pub fn parse(json: &str, warn: &mut dyn FnMut(String)) -> Result<Option<Self>> {
        let file: Map<String, Value> = serde_json::from_str(json).context("not a JSON object")?;
        let optional = |key: &str| file.get(key).and_then(text);
        let required = |key: &str| optional(key).with_context(|| format!("{key:?} is missing"));
        let format = optional(VERSION_KEY).map_or(Ok(VERSION), |text| text.parse()).context(VERSION_KEY)?;
        ensure!(format <= VERSION, "format {format} is newer than this kernelseer's {VERSION}; upgrade it");
        let origin = file.get(ORIGIN_KEY).map_or(Ok(Origin::Tuned), Origin::deserialize).context(ORIGIN_KEY)?;
        let results = file.get("results").and_then(Value::as_array).context("the list \"results\" is missing")?;

        let mut family: Family = required("kernel_family")?.parse()?;
        if family == Family::Xgemv {
            // All three were once stages of xgemv.
            let kernel = results.first().and_then(|result| result["kernel"].as_str()?.parse().ok());
            family = kernel.unwrap_or(family);
        }
        let slot = Slot { family, precision: required("precision")?.parse()? };
        // Before 1.1.0, files had only the driver's own words.
        let either = |key: &str, old: &str| required(key).or_else(|error| optional(old).ok_or(error));
        let device = Device::new(
            &either("clblast_device_vendor", "device_vendor")?,
            either("clblast_device_type", "device_type")?.parse()?,
            &optional("clblast_device_architecture").unwrap_or_default(),
            &either("clblast_device_name", "device")?,
        );

        let mut trials = Trials::new();
        for (index, result) in results.iter().enumerate() {
            let place = || format!("result {}", index + 1);
            let time = text(&result["time"]).and_then(|time| time.parse::<f64>().ok()).filter(|time| time.is_finite());
            let time = time.context("its time is missing or not a number").with_context(place)?;
            let row = row(slot, |name| result["parameters"].get(name).map(|v| text(v).unwrap_or(v.to_string())));
            let row = row.with_context(place)?;
            // The times of gemm_routine are penalties, and the best one may well be zero.
            if time > 0.0 || (time == 0.0 && family == Family::GemmRoutine) {
                trials.push((row, time));
            }
        }
        if trials.len() < results.len() {
            warn(format!(
                "skipped {} of {} results with a time of zero or less",
                results.len() - trials.len(),
                results.len()
            ));
        }
        let best = if origin == Origin::Predicted {
            trials.clear();
            let listed = required("best_parameters")?;
            let given = |name: &str| {
                listed.split_whitespace().find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
            };
            row(slot, given).context("best_parameters")?
        } else if let Some((row, _)) = fastest(&trials) {
            row.clone()
        } else {
            warn("skipped the file, which has no usable result".into());
            return Ok(None);
        };
        let fields = |prefixes: &[&str], plain: fn(&str) -> String| {
            let wanted = file.iter().filter(|(key, _)| prefixes.iter().any(|prefix| key.starts_with(prefix)));
            wanted.filter_map(|(key, value)| Some((key.clone(), plain(&text(value)?)))).collect()
        };
        let (arguments, circumstances) =
            (fields(&["arg_"], plain_scalar), fields(&["device", "platform"], str::to_owned));
        Ok(Some(Self { slot, device, origin, arguments, circumstances, trials, best }))
    }

    /// The name under which the library's tuners would look for it.
    pub fn file_name(slot: Slot) -> String {
        let stage = if matches!(slot.family, Family::Xgemm | Family::XgemmDirect) { "_1" } else { "" };
        format!("clblast_{}{stage}_{}.json", slot.family, slot.precision)
    }

    /// The file's text. The benchmark clients read it line by line, and need this indentation.
    pub fn text(&self) -> String {
        let Slot { family, precision } = self.slot;
        // The clients drop underscores and capitalise only the first letter, which loses these kernels.
        let spelt = match family {
            Family::XgemvFast => "xgemv_Fast",
            Family::XgemvFastRot => "xgemv_Fast_Rot",
            Family::GemmRoutine => "gemm_Routine",
            Family::TrsvRoutine => "trsv_Routine",
            _ => family.name(),
        };
        let values = |row: &Row| {
            BTreeMap::from_iter(family.names().zip(row.iter().copied()).chain([("PRECISION", precision.into())]))
        };
        let best = Vec::from_iter(values(&self.best).iter().map(|(name, value)| format!("{name}={value}")));
        let result =
            |(row, time): &(Row, f64)| json!({"kernel": family.kernel(), "time": time, "parameters": values(row)});
        let file = json!({
            "kernel_family": spelt,
            "precision": precision.to_string(),
            "best_kernel": family.kernel(),
            "best_time": format!("{:.2}", fastest(&self.trials).map_or(0.0, |best| best.1)),
            "best_parameters": best.join(" "),
            ORIGIN_KEY: self.origin,
            VERSION_KEY: VERSION.to_string(),
            "clblast_device_type": self.device.kind,
            "clblast_device_vendor": self.device.vendor,
            "clblast_device_architecture": self.device.architecture,
            "clblast_device_name": self.device.name,
            "results": Vec::from_iter(self.trials.iter().map(result)),
        });
        format!("{file:#}\n")
    }
}
