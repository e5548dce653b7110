//! A kernel list: our own file of entries, which may name the tensor-core kernels. It is an object around a table's
//! array, so that nothing takes it for a table of DBCSR's.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::items::{Items, LIST_FORMAT};
use crate::kernel::Device;

/// It has to rise with any change of the keys, or of what an entry's parameters mean.
const VERSION: u32 = 1;

/// The keys that every version has.
#[derive(Deserialize)]
struct Outline {
    #[serde(default)]
    format: Value,
    #[serde(default)]
    version: Value,
}

impl Outline {
    fn of_list(text: &str) -> Option<Self> {
        let is_object = text.trim_start().starts_with('{');
        let outline: Self = is_object.then(|| serde_json::from_str(text).ok())??;
        (outline.format == LIST_FORMAT).then_some(outline)
    }
}

/// Whether JSON is that of a kernel list, of any version.
#[cfg(feature = "report")]
pub(crate) fn is_kernel_list(text: &str) -> bool {
    Outline::of_list(text).is_some()
}

#[derive(Deserialize)]
struct Contents<'a> {
    device: Device,
    #[serde(borrow)]
    kernels: Items<'a>,
}

/// The GPU and the text of each entry; `None` if the file is no kernel list.
pub(super) fn parse<'a>(path: &Path, text: &'a str) -> Result<Option<(Device, Vec<&'a RawValue>)>> {
    let Some(Outline { version, .. }) = Outline::of_list(text) else { return Ok(None) };
    let name = path.display();
    ensure!(!version.is_null(), "{name}: the kernel list has no version");
    ensure!(version == VERSION, "{name}: this kernel list has version {version}, and this kernelseer reads {VERSION}");
    let Contents { device, kernels } =
        serde_json::from_str(text).with_context(|| format!("{name}: a damaged kernel list"))?;
    device.limits.checked().with_context(|| name.to_string())?;
    Ok(Some((device, kernels.0)))
}

/// What comes before the array of entries. A closing brace has to follow that.
pub(super) fn write_opening(out: &mut dyn Write, device: &Device) -> io::Result<()> {
    let device = serde_json::to_string(device)?;
    write!(out, r#"{{"format": "{LIST_FORMAT}", "version": {VERSION}, "device": {device}, "kernels": "#)
}
