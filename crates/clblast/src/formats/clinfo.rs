//! The output of `clinfo`, as it prints by default or with `--raw`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use kernelseer_core::files::{read_whole, with_line_feeds};

use crate::description::{Description, DeviceIndex, Identity, Memory, precisions_with};
use crate::device::DeviceType;
use crate::space::Limits;

/// A screenful.
const MAX_LISTED: usize = 20;

/// What a line can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Property {
    /// It begins a platform's devices.
    DeviceCount,
    /// It begins a device.
    Name,
    Vendor,
    Type,
    CVersion,
    Extensions,
    Capability,
    MinorCapability,
    BoardName,
    ComputeUnits,
    WorkItems,
    WorkGroup,
    LocalMemory,
    GlobalMemory,
    LargestBuffer,
    /// It follows the last device, and names some again.
    End,
}

/// Each property's labels, of which the default output's is first. Where one label begins another, as `Device Vendor`
/// does `Device Vendor ID`, the shorter one's line comes first and counts.
const LABELS: [(Property, &[&str]); 16] = [
    (Property::DeviceCount, &["Number of devices", "#DEVICES"]),
    (Property::Name, &["Device Name", "CL_DEVICE_NAME"]),
    (Property::Vendor, &["Device Vendor", "CL_DEVICE_VENDOR"]),
    (Property::Type, &["Device Type", "CL_DEVICE_TYPE"]),
    (Property::CVersion, &["Device OpenCL C Version", "CL_DEVICE_OPENCL_C_VERSION"]),
    (Property::Extensions, &["Device Extensions", "CL_DEVICE_EXTENSIONS"]),
    (Property::Capability, &["Compute Capability (NV)", "CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV"]),
    (Property::MinorCapability, &["CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV"]),
    (Property::BoardName, &["Device Board Name (AMD)", "CL_DEVICE_BOARD_NAME_AMD"]),
    (Property::ComputeUnits, &["Max compute units", "CL_DEVICE_MAX_COMPUTE_UNITS"]),
    (Property::WorkItems, &["Max work item sizes", "CL_DEVICE_MAX_WORK_ITEM_SIZES"]),
    (Property::WorkGroup, &["Max work group size", "CL_DEVICE_MAX_WORK_GROUP_SIZE"]),
    (Property::LocalMemory, &["Local memory size", "CL_DEVICE_LOCAL_MEM_SIZE"]),
    (Property::GlobalMemory, &["Global memory size", "CL_DEVICE_GLOBAL_MEM_SIZE"]),
    (Property::LargestBuffer, &["Max memory allocation", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"]),
    (Property::End, &["NULL platform behavior"]),
];

/// The property that a line gives, and its value.
fn property_of(line: &str) -> Option<(Property, &str)> {
    let line = line.trim();
    // With --raw, a line begins with its platform and device, as in [NV/0].
    let line = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |(_, rest)| rest.trim_start());
    let after = |label: &&str| {
        let (start, rest) = line.split_at_checked(label.len())?;
        (start.eq_ignore_ascii_case(label) && (rest.is_empty() || rest.starts_with(char::is_whitespace)))
            .then_some(rest)
    };
    LABELS.iter().find_map(|(property, labels)| Some((*property, labels.iter().find_map(after)?.trim())))
}

struct Line<'a> {
    number: usize,
    value: &'a str,
}

/// The lines of one device.
struct Section<'a> {
    index: DeviceIndex,
    lines: BTreeMap<Property, Line<'a>>,
}

fn label_of(wanted: Property) -> &'static str {
    LABELS.iter().find(|(property, _)| *property == wanted).map_or("", |(_, labels)| labels[0])
}

impl Section<'_> {
    fn name(&self) -> &Line<'_> {
        &self.lines[&Property::Name]
    }

    fn optional(&self, property: Property) -> Option<&str> {
        self.lines.get(&property).map(|line| line.value)
    }

    fn line(&self, property: Property) -> Result<&Line<'_>> {
        let Line { number, value: name } = self.name();
        self.lines.get(&property).with_context(|| {
            format!("line {number}: {name:.80} has no {:?}; give all that clinfo prints", label_of(property))
        })
    }

    /// The numbers that a value begins with, as in `49152 (48KiB)` and `1024x1024x64`.
    fn numbers<T: FromStr, const COUNT: usize>(&self, property: Property) -> Result<[T; COUNT]> {
        let Line { number, value } = self.line(property)?;
        let words = value.split(|character: char| character.is_whitespace() || "xX".contains(character));
        let numbers: Vec<T> =
            words.filter(|word| !word.is_empty()).map_while(|word| word.parse().ok()).take(COUNT).collect();
        numbers
            .try_into()
            .ok()
            .with_context(|| format!("line {number}: {:?} cannot be {value:.40}", label_of(property)))
    }

    fn identity(&self, extensions: &str) -> Result<Identity> {
        let with = |extension, property| extensions.contains(extension).then(|| self.line(property)).transpose();
        let capability = |major: &Line| match self.optional(Property::MinorCapability) {
            Some(minor) => format!("{}.{minor}", major.value),
            None => major.value.into(),
        };
        let device_type = self.line(Property::Type)?.value;
        Ok(Identity {
            vendor: self.line(Property::Vendor)?.value.into(),
            // The library takes a device of several types for none of them.
            device_type: device_type.trim_start_matches("CL_DEVICE_TYPE_").parse().unwrap_or(DeviceType::Other),
            name: self.name().value.into(),
            opencl_c_version: self.optional(Property::CVersion).unwrap_or_default().into(),
            compute_capability: with("cl_nv_device_attribute_query", Property::Capability)?.map(capability),
            board_name: with("cl_amd_device_attribute_query", Property::BoardName)?.map(|line| line.value.into()),
        })
    }

    fn description(&self) -> Result<Description> {
        let number = |property| self.numbers::<u64, 1>(property).map(|[number]| number);
        let limits = Limits {
            work_group: number(Property::WorkGroup)?,
            work_items: self.numbers(Property::WorkItems)?,
            local_bytes: number(Property::LocalMemory)?,
        };
        let memory =
            Memory { total: number(Property::GlobalMemory)?, largest_buffer: number(Property::LargestBuffer)? };
        let [compute_units] = self.numbers(Property::ComputeUnits)?;
        let extensions = self.line(Property::Extensions)?.value;
        let device = self.identity(extensions)?.keys();
        Ok(Description {
            device,
            index: self.index,
            limits,
            memory,
            compute_units,
            precisions: precisions_with(extensions),
        })
    }
}

fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut platforms = 0usize;
    for (number, line) in (1..).zip(text.lines()) {
        let Some((property, value)) = property_of(line) else { continue };
        match property {
            Property::End => break,
            Property::DeviceCount => platforms += 1,
            Property::Name => {
                let platform = platforms.saturating_sub(1);
                let before = sections.last().map(|last| last.index).filter(|last| last.platform == platform);
                let index = DeviceIndex { platform, device: before.map_or(0, |before| before.device + 1) };
                sections.push(Section { index, lines: BTreeMap::new() });
            }
            _ => {}
        }
        if let Some(section) = sections.last_mut() {
            section.lines.entry(property).or_insert(Line { number, value });
        }
    }
    sections
}

fn parse(text: &str, wanted: Option<DeviceIndex>) -> Result<Description> {
    let sections = sections(text);
    let listed = || {
        let choice = |section: &Section| format!("{} ({:.80})", section.index, section.name().value);
        sections.iter().take(MAX_LISTED).map(choice).collect::<Vec<_>>().join(", ")
    };
    match (wanted, sections.as_slice()) {
        (_, []) => bail!(
            "it describes no OpenCL device; give all that clinfo prints without flags, on a machine where `clinfo -l` \
             lists one"
        ),
        (None, [only]) => only.description(),
        (None, all) => bail!("it describes {} devices; choose one: {}", all.len(), listed()),
        (Some(wanted), all) => {
            let section = all.iter().find(|section| section.index == wanted);
            section.with_context(|| format!("it has no {wanted}; there are: {}", listed()))?.description()
        }
    }
}

/// A device of another machine.
#[derive(Clone, Debug)]
pub struct Clinfo {
    /// What `clinfo` printed there.
    pub path: PathBuf,
    /// Which device is meant, where there are several.
    pub index: Option<DeviceIndex>,
}

impl Clinfo {
    /// The device that is meant.
    pub fn read(&self) -> Result<Description> {
        let text = with_line_feeds(&read_whole(&self.path)?);
        parse(&text, self.index).with_context(|| self.path.display().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, vendor: &str, more: &str) -> String {
        format!(
            "  Device Name   {name}\n  Device Vendor   {vendor}\n  Device Vendor ID   0x1\n\
               Device OpenCL C Version   OpenCL C 2.0 Adreno(TM) 999\n  Device Type   GPU\n  Max compute units   3\n\
               Max work item sizes   512x256x64\n  Max work group size   512\n  Max work group size (AMD)   1024\n\
               Global memory size   4000 (4KiB)\n  Max memory allocation   1000\n  Local memory size   32768 (32KiB)\n\
             {more}\n"
        )
    }

    fn machine() -> String {
        let amd = "Device Board Name (AMD)  Alder 2\nDevice Extensions  cl_amd_device_attribute_query cl_khr_fp64";
        [
            "Number of devices  0\nNumber of devices  2\n",
            &device("Phone", "QUALCOMM", "Device Extensions  cl_khr_fp16"),
            &device("gfx900", "Advanced Micro Devices, Inc.", amd),
            "NULL platform behavior\n    Device Name  Phone\n",
        ]
        .concat()
    }

    #[test]
    fn each_vendors_device_gets_the_keys_of_the_lookup() {
        let at = |device| parse(&machine(), Some(DeviceIndex { platform: 1, device })).unwrap();
        assert_eq!(at(0).device.to_string(), "Phone (QUALCOMM GPU, OpenCL C 2.0 Adreno(TM) 999)");
        assert_eq!(at(1).device.to_string(), "Alder 2 (AMD GPU, Vega)");
        assert_eq!(at(1).limits, Limits { work_group: 512, work_items: [512, 256], local_bytes: 32768 });
        assert_eq!([at(0).precisions.len(), at(1).precisions.len()], [3, 4]);
    }

    #[test]
    fn several_devices_none_and_a_damaged_one_are_each_named() {
        let refusal = |text: &str, wanted| parse(text, wanted).unwrap_err().to_string();
        let choices = "--platform 1 --device 0 (Phone), --platform 1 --device 1 (gfx900)";
        assert_eq!(refusal(&machine(), None), format!("it describes 2 devices; choose one: {choices}"));
        assert!(refusal(&machine(), Some(DeviceIndex::default())).starts_with("it has no --platform 0 --device 0"));
        assert!(refusal("Number of platforms  0\n", None).starts_with("it describes no OpenCL device"));
        assert!(refusal(&device("Phone", "ARM", ""), None).starts_with("line 1: Phone has no \"Device Extensions\""));
        let damaged = device("Phone", "ARM", "").replace("32768 ", "<error -30> ");
        assert!(refusal(&damaged, None).starts_with("line 12: \"Local memory size\" cannot be <error"));
    }
}
