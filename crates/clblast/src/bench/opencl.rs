//! The OpenCL devices of this machine. The OpenCL library is loaded when it is first needed.

use anyhow::{Context, Result, bail, ensure};
use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device as Handle,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use crate::description::{Description, DeviceIndex, Identity, Memory, precisions_with};
use crate::device::DeviceType;
use crate::space::Limits;

/// What to install where there is no device.
const DRIVERS: &str =
    "your GPU vendor's OpenCL driver, or PoCL for the CPU (Debian, Ubuntu: apt install pocl-opencl-icd)";
/// What PoCL calls its platform.
const POCL: &str = "Portable Computing Language";

fn platforms() -> Result<Vec<Platform>> {
    match get_platforms() {
        Ok(platforms) => Ok(platforms),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            bail!("the OpenCL library (libOpenCL.so.1) was not found; install ocl-icd-libopencl1 and {DRIVERS}")
        }
        // With no driver, the loader reports an error and not an empty list.
        Err(_) => Ok(Vec::new()),
    }
}

pub(super) fn open(wanted: DeviceIndex) -> Result<Handle> {
    let mut others = Vec::new();
    for (platform, driver) in platforms()?.iter().enumerate() {
        let ids = driver.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for (device, id) in ids.into_iter().enumerate() {
            let handle = Handle::new(id);
            let index = DeviceIndex { platform, device };
            if index == wanted {
                return Ok(handle);
            }
            others.push(format!("{index} ({})", handle.name().unwrap_or_default()));
        }
    }
    ensure!(!others.is_empty(), "there is no OpenCL device; install {DRIVERS}");
    bail!("platform {} has no device {}; there are: {}", wanted.platform, wanted.device, others.join(", "))
}

/// Whether PoCL is its driver.
pub(super) fn is_pocls(handle: &Handle) -> Result<bool> {
    Ok(Platform::new(handle.platform()?).name()? == POCL)
}

fn identity_of(handle: &Handle, extensions: &str) -> Result<Identity> {
    let capability =
        || anyhow::Ok(format!("{}.{}", handle.compute_capability_major_nv()?, handle.compute_capability_minor_nv()?));
    Ok(Identity {
        vendor: handle.vendor()?,
        device_type: match handle.dev_type()? {
            CL_DEVICE_TYPE_CPU => DeviceType::Cpu,
            CL_DEVICE_TYPE_GPU => DeviceType::Gpu,
            CL_DEVICE_TYPE_ACCELERATOR => DeviceType::Accelerator,
            _ => DeviceType::Other,
        },
        name: handle.name()?,
        // OpenCL 1.0 has none.
        opencl_c_version: handle.opencl_c_version().unwrap_or_default(),
        compute_capability: extensions.contains("cl_nv_device_attribute_query").then(capability).transpose()?,
        board_name: extensions
            .contains("cl_amd_device_attribute_query")
            .then(|| handle.board_name_amd())
            .transpose()?,
    })
}

fn limits_of(handle: &Handle) -> Result<Limits> {
    let sizes = handle.max_work_item_sizes()?;
    Ok(Limits {
        work_group: handle.max_work_group_size()? as u64,
        work_items: [0, 1].map(|dimension| sizes.get(dimension).map_or(1, |&size| size as u64)),
        local_bytes: handle.local_mem_size()?,
    })
}

fn describe(handle: &Handle, index: DeviceIndex) -> Result<Description> {
    let extensions = handle.extensions()?;
    Ok(Description {
        device: identity_of(handle, &extensions)?.keys(),
        index,
        limits: limits_of(handle)?,
        memory: Memory { total: handle.global_mem_size()?, largest_buffer: handle.max_mem_alloc_size()? },
        compute_units: handle.max_compute_units()?,
        precisions: precisions_with(&extensions),
    })
}

/// Asks this machine's driver.
pub fn local_device(index: DeviceIndex) -> Result<Description> {
    describe(&open(index)?, index).context("the OpenCL driver does not describe its device")
}
