//! Which cards the driver has, and what they offer.

use std::fmt;

use anyhow::{Context, Result, ensure};
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use kernelseer_core::worker::{Service, Steps};
use serde::{Deserialize, Serialize};

/// How every reason for having no card begins.
pub(crate) const NO_GPU: &str = "no NVIDIA GPU can be used";

/// What a card offers a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Properties {
    /// Compute capability times ten.
    pub capability: u32,
    /// Threads in a warp.
    pub warp: u32,
    /// Multiprocessors.
    pub multiprocessors: u32,
    /// Resident threads on one multiprocessor.
    pub threads: u32,
    /// Resident blocks on one multiprocessor.
    pub blocks: u32,
    /// 32-bit registers of one multiprocessor.
    pub registers: u32,
    /// Shared memory of one multiprocessor.
    pub shared_bytes: u32,
    /// Peak memory bandwidth.
    pub bandwidth_gbs: u32,
    /// Peak double-precision rate without tensor cores.
    pub fp64_gflops: u32,
}

/// One GPU of this node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub(crate) ordinal: usize,
    /// As the driver spells it.
    pub name: String,
    /// What it offers.
    pub properties: Properties,
    /// All of its memory, used or not.
    pub memory_bytes: usize,
    /// As NVML spells it.
    pub(crate) pci_address: String,
    /// Whether its compute mode keeps this program out, as when another process has it to itself.
    pub(crate) is_taken: bool,
}

/// Single-precision lanes of a multiprocessor, which the driver does not report. They are from the table of
/// arithmetic throughput in the CUDA programming guide.
fn fp32_lanes(capability: u32) -> f64 {
    if matches!(capability, 60 | 70..=80) { 64.0 } else { 128.0 }
}

impl Properties {
    /// The attributes of the driver's that they follow from.
    const ATTRIBUTES: [Attribute; 12] = [
        Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
        Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
    ];

    /// The numbers of those attributes, for a process that asks the driver itself.
    pub fn attribute_numbers() -> Vec<i32> {
        Self::ATTRIBUTES.map(|attribute| attribute as i32).into()
    }

    /// From the value of each of [`Self::attribute_numbers`].
    pub fn of_attributes(values: &[i32]) -> Result<Self> {
        Self::read(|wanted| {
            let found = Self::ATTRIBUTES.iter().zip(values).find(|(attribute, _)| **attribute == wanted);
            found.map(|(_, value)| value.cast_unsigned()).with_context(|| format!("{wanted:?} is missing"))
        })
    }

    fn read(get: impl Fn(Attribute) -> Result<u32>) -> Result<Self> {
        let gigahertz = |attribute| get(attribute).map(|kilohertz| f64::from(kilohertz) / 1e6);

        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let capability = 10 * major + minor;
        let multiprocessors = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;

        // A lane does a multiplication and an addition in each cycle.
        let fp32_per_fp64 = get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        let fp64_lanes = fp32_lanes(capability) / f64::from(fp32_per_fp64);
        let clock = gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?;
        let fp64_gflops = 2.0 * clock * fp64_lanes * f64::from(multiprocessors);

        // Memory transfers on both edges of its clock.
        let bus_bytes = f64::from(get(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?) / 8.0;
        let memory_clock = gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        let bandwidth_gbs = 2.0 * memory_clock * bus_bytes;

        Ok(Self {
            capability,
            warp: get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            multiprocessors,
            threads: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            bandwidth_gbs: bandwidth_gbs as u32,
            fp64_gflops: fp64_gflops as u32,
        })
    }
}

/// Whether the driver refuses a context. Only a card that is not shared is tried, since that takes a second.
fn is_taken(handle: sys::CUdevice, compute_mode: u32) -> bool {
    if compute_mode == sys::CUcomputemode::CU_COMPUTEMODE_DEFAULT as u32 {
        return false;
    }
    // SAFETY: the handle is the driver's own, and the context is released unused.
    unsafe { result::primary_ctx::retain(handle).and_then(|_| result::primary_ctx::release(handle)) }.is_err()
}

impl Card {
    /// Whether times on the two may be pooled. A board's clock is its maker's choice, so the rates do not count.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.properties.capability == other.properties.capability
            && self.properties.multiprocessors == other.properties.multiprocessors
    }

    fn query(ordinal: i32) -> Result<Self> {
        let handle = result::device::get(ordinal)?;
        // SAFETY: the handle is the driver's own.
        let get = |attribute| Ok(unsafe { result::device::get_attribute(handle, attribute) }? as u32);
        let properties = Properties::read(get)?;
        let pci_address = format!(
            "{:08x}:{:02x}:{:02x}.0",
            get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?
        );
        let is_taken = is_taken(handle, get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?);
        Ok(Self {
            ordinal: ordinal as usize,
            name: result::device::get_name(handle)?,
            properties,
            // SAFETY: the handle is the driver's own.
            memory_bytes: unsafe { result::device::total_mem(handle) }?,
            pci_address,
            is_taken,
        })
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {} ({})", self.ordinal, self.name)
    }
}

/// Asks the driver for its cards. There is at least one.
pub(crate) struct Survey;

impl Service for Survey {
    const NAME: &str = "cuda-cards";
    type Setup = ();
    type Request = ();
    type Reply = Vec<Card>;

    fn start((): (), _: &mut Steps) -> Result<Self> {
        // SAFETY: loading the driver runs only its own initialisers.
        ensure!(unsafe { sys::is_culib_present() }, "{NO_GPU}: the driver (libcuda.so) was not found");
        result::init().with_context(|| format!("{NO_GPU}: the driver did not start"))?;
        Ok(Self)
    }

    fn answer(&mut self, (): (), _: &mut Steps) -> Result<Vec<Card>> {
        let count = result::device::get_count()?;
        ensure!(count > 0, "{NO_GPU}: the driver shows none; is CUDA_VISIBLE_DEVICES set?");
        (0..count).map(Card::query).collect()
    }
}
