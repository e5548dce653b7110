//! What runs have beside their shapes, summed as they are read: a file may hold any number of them.

use super::block::{Block, GpuStacks};
use super::settings::Settings;
use super::timing::Timing;

/// The settings, times and stacks of one or more runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    /// Those of the run with the most flops.
    pub settings: Settings,
    /// Whether another run has other settings.
    pub settings_differ: bool,
    /// The runs that had a GPU.
    pub with_gpu: usize,
    /// Those that had none. Of an excerpt, neither may be known.
    pub without_gpu: usize,
    /// The sum of the timing reports; `None` if no run has one.
    pub timing: Option<Timing>,
    /// The products in stacks of mixed shapes. Unlike their flops, this is exact.
    pub mixed_products: u128,
    /// Those of them that a GPU did, which DBCSR's CUDA and HIP kernels never do.
    pub mixed_gpu_products: f64,
    /// Of the run whose settings these are.
    most_flops: Option<f64>,
    gpu_stacks: GpuStacks,
    /// Of the runs that give their threads.
    flops_with_streams: f64,
    streams_times_flops: f64,
}

impl Runs {
    pub(super) fn add(&mut self, block: &Block) {
        let settings = block.settings();
        // A run without flops still counts if it is the only one.
        let flops = block.flops().max(1.0);
        self.settings_differ |= self.most_flops.is_some() && settings != self.settings;
        if self.most_flops.is_none_or(|most| flops > most) {
            self.most_flops = Some(flops);
            self.settings = settings;
        }
        match settings.has_gpu {
            Some(true) => self.with_gpu += 1,
            Some(false) => self.without_gpu += 1,
            None => {}
        }
        if let Some(streams) = settings.streams() {
            self.flops_with_streams += flops;
            self.streams_times_flops += f64::from(streams) * flops;
        }
        if let Some(timing) = block.timing {
            *self.timing.get_or_insert_default() += timing;
        }
        if let Some(mixed) = block.mixed_products() {
            self.mixed_products += mixed.all;
            self.mixed_gpu_products += mixed.gpu;
        }
        if let Some(stacks) = block.gpu_stacks() {
            self.gpu_stacks.count += stacks.count;
            self.gpu_stacks.products += stacks.products;
        }
    }

    pub(super) fn gpu_stack_size(&self) -> Option<f64> {
        let GpuStacks { count, products } = self.gpu_stacks;
        (count > 0.0).then(|| products / count)
    }

    pub(super) fn streams(&self) -> Option<u32> {
        (self.flops_with_streams > 0.0).then(|| (self.streams_times_flops / self.flops_with_streams).round() as u32)
    }
}
