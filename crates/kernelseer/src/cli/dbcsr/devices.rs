//! `kernelseer devices`, and the value of every `--device`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use kernelseer_dbcsr::kernel::Device;
use serde_json::{Map, Value};

use crate::cli::console;
use crate::cli::flags::Common;

#[derive(Args)]
#[command(after_help = "`kernelseer devices A100 --json > mine.json` is a start for describing your own.")]
pub struct Flags {
    /// A GPU, or a file that describes one [default: the whole catalogue]
    #[arg(value_name = "GPU", value_parser = device)]
    device: Option<Device>,
}

/// A name from the catalogue, or a file that describes a GPU.
pub fn device(text: &str) -> Result<Device> {
    let path = Path::new(text);
    // clap shows only the outermost cause.
    let whole = |error: anyhow::Error| anyhow::anyhow!("{error:#}");
    match Device::named(text) {
        Err(_) if path.is_file() || text.contains(['/', '.']) => described(path).map_err(whole),
        named => named,
    }
}

/// Reads a JSON object with a `name`, and limits. `like` names the GPU that fills in the others.
fn described(path: &Path) -> Result<Device> {
    let text = kernelseer_core::files::read_whole(path)?;
    let attempt = || {
        let written: Map<String, Value> = serde_json::from_str(&text).context("this is no JSON object")?;
        let mut fields = Map::from_iter(written.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)));
        let mut word = |key| match fields.remove(key) {
            Some(Value::String(word)) => Ok(Some(word.trim().to_owned())),
            other => other.map(|value| Err(anyhow::anyhow!("{key} is {value}, not a text"))).transpose(),
        };
        let name = word("name")?.context("it lacks the GPU's name")?;
        let plain = name.starts_with(char::is_alphanumeric) && !name.contains(char::is_control);
        ensure!(plain, "the name {name:?} has to start with a letter or digit, and stay on one line");
        let like = word("like")?.map(|name| Device::named(&name)).transpose()?;
        // The first of two values for a limit counts.
        let mut pairs = Vec::new();
        for (key, value) in &fields {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            let number = number.filter(|number| number.fract() == 0.0 && *number >= 0.0);
            let known = Device::named("H100")?.limits.named_values().map(|(name, _)| name);
            ensure!(known.contains(&key.as_str()), "unknown key {key:?}; known are name, like, {}", known.join(", "));
            pairs.push(format!("{key}={}", number.with_context(|| format!("{key} is {value}, not a whole number"))?));
        }
        pairs.extend(like.map(|like| like.limits.to_string()));
        let device = Device { name, limits: pairs.join(" ").parse()? };
        let clash = Device::named(&device.name).is_ok_and(|known| known.limits != device.limits);
        ensure!(!clash, "the catalogue's {} has other limits; give yours a name of its own", device.name);
        Ok(Device::named(&device.name).unwrap_or(device))
    };
    attempt().with_context(|| path.display().to_string())
}

fn to_json(device: &Device) -> Value {
    let limits = device.limits.named_values().map(|(name, value)| (name, Value::from(value)));
    [("name", device.name.as_str().into())].into_iter().chain(limits).collect()
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    let devices = flags.device.clone().map_or_else(|| Device::catalogue().collect(), |device| vec![device]);
    let summary = flags.device.as_ref().map_or_else(|| devices.iter().map(to_json).collect(), to_json);
    console::summary(common.json, &summary, || {
        let names = devices[0].limits.named_values().map(|(name, _)| name);
        let header = Vec::from_iter(["name"].into_iter().chain(names).chain(["DBCSR's file"]).map(String::from));
        let row = |device: &Device| {
            let values = device.limits.named_values().map(|(_, value)| value.to_string());
            Vec::from_iter([device.name.clone()].into_iter().chain(values).chain([device.dbcsr_file()]))
        };
        console::columns(&Vec::from_iter([header].into_iter().chain(devices.iter().map(row))))
    })
}
