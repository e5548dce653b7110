//! The OpenCL devices of this machine. The OpenCL library is loaded when it is first needed.

use anyhow::{Context, Result, anyhow, bail};
use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use serde::{Deserialize, Serialize};

use crate::{Device, DeviceType, Limits, Precision};

const DRIVERS: &str =
    "your GPU vendor's OpenCL driver, or PoCL for the CPU (Debian, Ubuntu: apt install pocl-opencl-icd)";

/// A device by its numbers, as `clinfo -l` and the library's tuners count them.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DeviceIndex {
    pub platform: usize,
    pub device: usize,
}

impl DeviceIndex {
    pub(super) fn open(self) -> Result<opencl3::device::Device> {
        let platforms = match opencl3::platform::get_platforms() {
            Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => {
                bail!("the OpenCL library (libOpenCL.so.1) was not found; install ocl-icd-libopencl1 and {DRIVERS}")
            }
            // With no driver, the loader reports an error and not an empty list.
            platforms => platforms.unwrap_or_default(),
        };
        let mut found = Vec::new();
        for (platform, own) in platforms.iter().enumerate() {
            for (device, id) in own.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().enumerate() {
                let handle = opencl3::device::Device::new(id);
                if (platform, device) == (self.platform, self.device) {
                    return Ok(handle);
                }
                found.push(format!("--platform {platform} --device {device} ({})", handle.name().unwrap_or_default()));
            }
        }
        Err(match found.is_empty() {
            true => anyhow!("there is no OpenCL device; install {DRIVERS}"),
            false => {
                anyhow!("platform {} has no device {}; there are: {}", self.platform, self.device, found.join(", "))
            }
        })
    }
}

/// What a device of this machine says about itself.
#[derive(Clone, Debug)]
pub struct LocalDevice {
    /// The keys that the library looks it up by.
    pub device: Device,
    /// Its real limits.
    pub limits: Limits,
    /// The precisions that it computes in.
    pub precisions: Vec<Precision>,
}

impl LocalDevice {
    /// Asks the driver, as the library does.
    pub fn find(place: DeviceIndex) -> Result<Self> {
        let handle = place.open()?;
        let ask = || -> Result<Self> {
            let extensions = handle.extensions()?;
            let kind = match handle.dev_type()? {
                CL_DEVICE_TYPE_CPU => DeviceType::Cpu,
                CL_DEVICE_TYPE_GPU => DeviceType::Gpu,
                CL_DEVICE_TYPE_ACCELERATOR => DeviceType::Accelerator,
                _ => DeviceType::Other,
            };
            let (vendor, name) = (handle.vendor()?, handle.name()?);
            let (architecture, name) = if extensions.contains("cl_nv_device_attribute_query") {
                (format!("SM{}.{}", handle.compute_capability_major_nv()?, handle.compute_capability_minor_nv()?), name)
            } else if extensions.contains("cl_amd_device_attribute_query") {
                (name, handle.board_name_amd()?)
            } else if vendor == "QUALCOMM" && kind == DeviceType::Gpu {
                (handle.opencl_c_version()?, name)
            } else {
                (String::new(), name)
            };
            let sizes = handle.max_work_item_sizes()?;
            let limits = Limits {
                work_group: handle.max_work_group_size()? as u64,
                work_items: [0, 1].map(|dimension| sizes.get(dimension).map_or(1, |&size| size as u64)),
                local_bytes: handle.local_mem_size()?,
            };
            let supported = |precision: &Precision| match precision {
                Precision::Half => extensions.contains("cl_khr_fp16"),
                Precision::Double | Precision::ComplexDouble => extensions.contains("cl_khr_fp64"),
                Precision::Single | Precision::ComplexSingle => true,
            };
            let precisions = Precision::ALL.into_iter().filter(supported).collect();
            Ok(Self { device: Device::new(&vendor, kind, &architecture, &name), limits, precisions })
        };
        ask().context("the OpenCL driver does not describe its device")
    }
}
