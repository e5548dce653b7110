//! What follows from a workload for one shape, whatever the kernel.

use num_integer::gcd;

use super::column::flag;
use super::definitions::StreamFeatures;
use super::kernel::Kernel;
use crate::kernel::binning::{BIN_SIZE, BINS, is_binned, reachable_bins};
use crate::kernel::occupancy::SCHEDULERS;
use crate::kernel::roofline::roofline_us;
use crate::kernel::{Limits, Shape, StackKind, Workload};

/// A random stack draws from this many blocks of A and of B, as in DBCSR's autotuner.
pub const OPERAND_BLOCKS: u32 = 10_000;
/// Binning breaks a run after about so many products: a bin holds 16, and other blocks share it.
const BINNED_RUN: f32 = 10.0;

/// A workload's stacks for one shape on one device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stacks {
    pub workload: Workload,
    pub roofline_us: f32,
    /// As the kernel gets them.
    pub(super) mean_run: f32,
    /// Those of A that a stack reads, and as many of B.
    pub(super) operand_blocks: f32,
    /// `None` unless the stacks are binned.
    reachable_bins: Option<u32>,
    /// A run ends at each multiple of this many entries, if there is such a number.
    period: Option<u32>,
    tuning_roofline_us: f32,
}

impl Stacks {
    pub fn new(shape: Shape, workload: Workload, device: &Limits) -> Self {
        let is_random = workload.kind == StackKind::Random;
        let reachable_bins = (!is_random && is_binned(shape)).then(|| reachable_bins(shape));
        let mean_run = match reachable_bins {
            Some(_) => (1.0 / workload.mean_run() + 1.0 / BINNED_RUN).recip().max(1.0),
            None => workload.mean_run(),
        };
        let random_blocks = workload.stack_size.min(OPERAND_BLOCKS) as f32;
        let has_equal_runs = workload.fill_percent == 100 && workload.run_min == workload.run_max;
        let period = reachable_bins.map(|_| BIN_SIZE as u32).or(has_equal_runs.then_some(workload.run_min));
        Self {
            workload,
            period,
            roofline_us: roofline_us(shape, workload, device),
            mean_run,
            operand_blocks: if is_random { random_blocks } else { workload.distinct_blocks() },
            reachable_bins,
            tuning_roofline_us: roofline_us(shape, Workload::TUNING, device),
        }
    }

    /// For a kernel whose grid fills the GPU `waves` times.
    #[inline]
    pub(super) fn stream_features(&self, kernel: &Kernel, waves: f32) -> StreamFeatures {
        let Kernel { shape, config, device } = kernel;
        let group = config.group(*shape);
        let Workload { stack_size, streams, fill_percent, kind, .. } = self.workload;
        let relative_size = stack_size as f32 / Workload::TUNING.stack_size as f32;
        let warps = stack_size.div_ceil(config.grouping) * config.threads.div_ceil(device.warp);
        let aligned_groups = self.period.map_or(0.0, |period| gcd(group, period) as f32 / period as f32);
        let run_ends = 1.0 / self.mean_run;
        let cut_runs = (1.0 - aligned_groups.max(run_ends)) * kernel.unmoved_ends(self.mean_run);
        let flushes_per_entry = run_ends + cut_runs / group as f32;
        StreamFeatures {
            streams: streams.into(),
            reuse: stack_size as f32 / self.operand_blocks,
            fill: f32::from(fill_percent) / 100.0,
            reachable_bins: self.reachable_bins.unwrap_or(BINS) as f32 / BINS as f32,
            relative_roofline: self.roofline_us / (relative_size * self.tuning_roofline_us),
            concurrent_waves: waves * f32::from(streams),
            runs_per_group: group as f32 / self.mean_run,
            scheduler_imbalance: warps.next_multiple_of(device.multiprocessors * SCHEDULERS) as f32 / warps as f32,
            aligned_atomic_cost: flushes_per_entry * (shape.m * shape.n) as f32 * stack_size as f32 / self.roofline_us,
            aligned_groups,
            is_binned: flag(self.reachable_bins.is_some()),
            is_concurrent: flag(streams > 1),
            is_like_dbcsrs: flag(kind != StackKind::Random),
        }
    }
}
