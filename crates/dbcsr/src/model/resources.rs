//! Estimating a kernel's registers, spills and resident blocks without compiling it, by a network's regression.

use kernelseer_learn::Network;
use ndarray::{Array2, ArrayView1};

use super::inputs::{KernelBatch, as_matrix};
use crate::kernel::Resources;
use crate::kernel::features::{EstimatedKernel, Kernel, ResourceEstimate};

/// Brings the logarithm of the spilled bytes to about the range of the other outputs, so that each counts alike.
const SPILL_DIVISOR: f32 = 10.0;
/// Does the same for the logarithm of the resident blocks.
const BLOCKS_DIVISOR: f32 = 2.0;
/// From that output to the feature `spill`, which is about 1 for a spill of 150 bytes.
const SPILL_FEATURE_SCALE: f32 = 2.0;

/// What the network gives. Registers and blocks are relative to those at the register cap, which are known.
pub(crate) struct ResourceOutputs {
    log_registers: f32,
    log_spill: f32,
    log_blocks: f32,
}

impl ResourceOutputs {
    /// One for each field.
    pub const WIDTH: usize = 3;

    /// What it should give for a kernel that was compiled.
    pub fn observed(kernel: &Kernel, resources: Resources) -> Self {
        let cap = kernel.register_cap();
        let blocks = kernel.resident_blocks(resources.registers) as f32 / kernel.resident_blocks(cap) as f32;
        Self {
            log_registers: (resources.registers as f32 / cap as f32).ln(),
            log_spill: (resources.local_bytes as f32).ln_1p() / SPILL_DIVISOR,
            log_blocks: blocks.ln() / BLOCKS_DIVISOR,
        }
    }

    pub fn to_row(&self) -> [f32; Self::WIDTH] {
        [self.log_registers, self.log_spill, self.log_blocks]
    }

    fn from_row(row: ArrayView1<f32>) -> Self {
        Self { log_registers: row[0], log_spill: row[1], log_blocks: row[2] }
    }

    fn estimate(&self, kernel: &Kernel) -> ResourceEstimate {
        let cap = kernel.register_cap();
        ResourceEstimate {
            registers: cap as f32 * self.log_registers.exp(),
            spill: SPILL_FEATURE_SCALE * self.log_spill,
            resident_blocks: kernel.resident_blocks(cap) as f32 * (BLOCKS_DIVISOR * self.log_blocks).exp(),
        }
    }
}

/// For a model whose data name no registers, such as a table's.
fn rule_of_thumb(kernel: &Kernel) -> ResourceEstimate {
    ResourceEstimate {
        registers: kernel.live_registers(),
        spill: 0.0,
        resident_blocks: kernel.resident_blocks(kernel.register_cap()) as f32,
    }
}

/// Each kernel with its resources, as the network estimates them if there is one.
pub(crate) fn estimate<'a>(network: Option<&Network>, batch: &KernelBatch<'a>) -> Vec<EstimatedKernel<'a>> {
    let kernels = batch.kernels.iter();
    let Some(network) = network else {
        return kernels.map(|kernel| EstimatedKernel::new(*kernel, rule_of_thumb(kernel))).collect();
    };
    let no_contexts = Array2::zeros((kernels.len(), 0));
    let outputs = network.predict(as_matrix(&batch.rows), no_contexts.view());
    let outputs = outputs.outer_iter().map(ResourceOutputs::from_row);
    kernels.zip(outputs).map(|(kernel, outputs)| EstimatedKernel::new(*kernel, outputs.estimate(kernel))).collect()
}
