//! What a driver says of a device, whether it is asked here or `clinfo` has asked it elsewhere.

use std::fmt::{self, Display};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::device::{Device, DeviceType};
use crate::space::{GemmSize, Limits, Precision, Workload};

/// The library's kernels index their buffers with `int`.
const MAX_ELEMENTS: u64 = i32::MAX as u64;
/// Every result is compared with the CPU's, which takes a core about a minute at this many multiplications.
const MAX_VOLUME: f64 = (1u64 << 40) as f64;
/// Longer sums of the inputs leave the whole numbers that half precision has, so that no result would be exact.
const MAX_HALF_SUM: usize = 1 << 15;

/// A device by its numbers, as `clinfo -l` and the library's tuners count them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceIndex {
    /// Among the machine's platforms.
    pub platform: usize,
    /// Among that platform's devices.
    pub device: usize,
}

/// As the flags that choose it.
impl Display for DeviceIndex {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "--platform {} --device {}", self.platform, self.device)
    }
}

/// A device's global memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    pub total: u64,
    pub largest_buffer: u64,
}

/// A driver's answers that the keys of the lookup are made from.
pub(crate) struct Identity {
    pub vendor: String,
    pub device_type: DeviceType,
    pub name: String,
    pub opencl_c_version: String,
    /// `9.0`, with NVIDIA's extension.
    pub compute_capability: Option<String>,
    /// With AMD's extension.
    pub board_name: Option<String>,
}

impl Identity {
    /// The keys, as the library finds them.
    pub fn keys(self) -> Device {
        let Self { vendor, device_type, name, opencl_c_version, compute_capability, board_name } = self;
        let (architecture, name) = match (compute_capability, board_name) {
            (Some(capability), _) => (format!("SM{capability}"), name),
            (None, Some(board_name)) => (name, board_name),
            (None, None) if vendor == "QUALCOMM" && device_type == DeviceType::Gpu => (opencl_c_version, name),
            (None, None) => (String::new(), name),
        };
        Device::new(&vendor, device_type, &architecture, &name)
    }
}

/// What a device says about itself.
#[derive(Clone, Debug)]
pub struct Description {
    /// The keys that the library looks it up by.
    pub device: Device,
    pub(crate) index: DeviceIndex,
    pub(crate) limits: Limits,
    pub(crate) memory: Memory,
    /// They tell apart some devices that have the same keys.
    pub(crate) compute_units: u32,
    /// The precisions that it computes in.
    pub(crate) precisions: Vec<Precision>,
}

/// Those of a device with these extensions.
pub(crate) fn precisions_with(extensions: &str) -> Vec<Precision> {
    let is_supported = |precision: &Precision| match precision {
        Precision::Half => extensions.contains("cl_khr_fp16"),
        Precision::Double | Precision::ComplexDouble => extensions.contains("cl_khr_fp64"),
        Precision::Single | Precision::ComplexSingle => true,
    };
    Precision::all().filter(is_supported).collect()
}

/// The bytes of a GEMM's three matrices, and of the library's copies of them.
fn bytes_with_copies(size: GemmSize, precision: Precision) -> f64 {
    2.0 * size.elements().iter().map(|&elements| elements as f64).sum::<f64>() * f64::from(precision.bytes())
}

/// The same for all sizes together, which are all on the device while rivals take turns.
pub(crate) fn bytes_of(workload: &Workload, precision: Precision) -> f64 {
    workload.sizes.iter().map(|weighted| bytes_with_copies(weighted.size, precision)).sum()
}

fn gibibytes(bytes: f64) -> String {
    format!("{:.2} GiB", bytes / f64::from(1 << 30))
}

impl Description {
    /// Refuses a size that cannot be run and checked on it.
    pub(crate) fn admit_size(&self, size: GemmSize, precision: Precision) -> Result<()> {
        let Self { device, memory, .. } = self;
        let needed = bytes_with_copies(size, precision);
        ensure!(
            needed <= memory.total as f64,
            "{size} is beyond the memory of {device}: in precision {precision}, its matrices and the library's copies \
             of them take {}, of {}",
            gibibytes(needed),
            gibibytes(memory.total as f64)
        );
        let largest = size.elements().into_iter().max().unwrap_or(0);
        let largest_bytes = largest as f64 * f64::from(precision.bytes());
        ensure!(
            largest_bytes <= memory.largest_buffer as f64,
            "{size} is beyond the memory of {device}: in precision {precision}, one matrix takes {}, and a buffer can \
             have {}",
            gibibytes(largest_bytes),
            gibibytes(memory.largest_buffer as f64)
        );
        ensure!(largest <= MAX_ELEMENTS, "{size}: CLBlast's kernels cannot index a matrix of 2^31 elements or more");
        ensure!(
            size.volume() <= MAX_VOLUME,
            "{size}: M times N times K is beyond the limit of 2^40; give a part of it"
        );
        ensure!(
            precision != Precision::Half || size.k <= MAX_HALF_SUM,
            "{size}: in precision 16, results can only be checked up to a K of {MAX_HALF_SUM}"
        );
        Ok(())
    }

    /// The same for a whole workload.
    pub(crate) fn admit(&self, workload: &Workload, precision: Precision) -> Result<()> {
        for weighted in &workload.sizes {
            self.admit_size(weighted.size, precision)?;
        }
        let needed = bytes_of(workload, precision);
        ensure!(
            needed <= self.memory.total as f64,
            "together, the sizes are beyond the memory of {}: they take {}, of {}; give fewer",
            self.device,
            gibibytes(needed),
            gibibytes(self.memory.total as f64)
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{maple, workload};

    #[test]
    fn a_size_is_refused_for_the_first_limit_that_it_passes() {
        // The device has 1 GiB, in buffers of up to a quarter.
        let refusal = |sizes| maple().admit(&workload(sizes), Precision::Single).unwrap_err().to_string();
        maple().admit(&workload("4096x4096x4096"), Precision::Single).unwrap();
        // 2 * 3 * 8192² * 4 bytes.
        assert!(refusal("8192x8192x8192").ends_with("take 1.50 GiB, of 1.00 GiB"));
        assert!(refusal("16384x6144x1").ends_with("one matrix takes 0.38 GiB, and a buffer can have 0.25 GiB"));
        assert!(refusal("5000x5000x5000,5001x5000x5000").starts_with("together"));
        assert!(refusal("4294967295x4294967295x4294967295").contains("beyond the memory"));
    }
}
