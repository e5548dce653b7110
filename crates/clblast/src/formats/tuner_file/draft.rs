//! Writing a tuner file that the library's benchmark clients can read.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::document::FORMAT;
use super::timing::{Timing, fastest};
use crate::device::{Device, DeviceType};
use crate::formats::Origin;
use crate::space::{Family, Row, Slot};

/// A tuner file to be written.
pub(crate) struct Draft<'a> {
    pub slot: Slot,
    pub device: &'a Device,
    pub origin: Origin,
    /// Without one, the clients leave the library's row in place.
    pub best: Option<&'a Row>,
    pub timings: &'a [Timing],
}

#[derive(Serialize)]
struct TimedRow {
    kernel: String,
    time: f64,
    parameters: BTreeMap<&'static str, u32>,
}

/// In the order of the file. The clients need the family before the parameters.
#[derive(Serialize)]
struct Keys<'a, Extra> {
    kernel_family: &'static str,
    precision: String,
    best_kernel: String,
    best_time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    best_parameters: Option<String>,
    kernelseer_origin: Origin,
    kernelseer_format: String,
    #[serde(flatten)]
    extra: Extra,
    clblast_device_type: DeviceType,
    clblast_device_vendor: &'a str,
    clblast_device_architecture: &'a str,
    clblast_device_name: &'a str,
    results: Vec<TimedRow>,
}

/// The clients drop underscores and capitalise only the first letter, which would lose these four kernels.
fn name_for_clients(family: Family) -> &'static str {
    match family {
        Family::XgemvFast => "xgemv_Fast",
        Family::XgemvFastRot => "xgemv_Fast_Rot",
        Family::GemmRoutine => "gemm_Routine",
        Family::TrsvRoutine => "trsv_Routine",
        _ => family.name(),
    }
}

impl Draft<'_> {
    fn parameters(&self, row: &Row) -> BTreeMap<&'static str, u32> {
        let mut parameters = self.slot.family.by_name(row);
        parameters.insert("PRECISION", self.slot.precision.into());
        parameters
    }

    fn listed(&self, row: &Row) -> String {
        let pairs: Vec<String> = self.parameters(row).iter().map(|(name, value)| format!("{name}={value}")).collect();
        pairs.join(" ")
    }

    /// The file's text, with the keys of `extra` among the usual ones.
    pub fn text(&self, extra: impl Serialize) -> String {
        let Slot { family, precision } = self.slot;
        let result = |timing: &Timing| TimedRow {
            kernel: family.kernel(),
            time: timing.milliseconds,
            parameters: self.parameters(&timing.row),
        };
        let best_time = fastest(self.timings).map_or(0.0, |timing| timing.milliseconds);
        let keys = Keys {
            kernel_family: name_for_clients(family),
            precision: precision.to_string(),
            best_kernel: family.kernel(),
            best_time: format!("{best_time:.2}"),
            best_parameters: self.best.map(|row| self.listed(row)),
            kernelseer_origin: self.origin,
            kernelseer_format: FORMAT.to_string(),
            extra,
            clblast_device_type: self.device.device_type,
            clblast_device_vendor: &self.device.vendor,
            clblast_device_architecture: &self.device.architecture,
            clblast_device_name: &self.device.name,
            results: self.timings.iter().map(result).collect(),
        };
        // The clients read it line by line, and need this indentation.
        format!("{:#}\n", json!(keys))
    }
}
