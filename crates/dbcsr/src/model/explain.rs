//! What limits a kernel, and how much each parameter matters, by varying one at a time. All of it is the model's
//! estimate.

use serde::Serialize;

use super::estimator::Estimator;
use super::inputs::KernelBatch;
use crate::kernel::tensor::{Layout, STEP_DEPTH};
use crate::kernel::{Blend, Config, MAX_DIMENSION, OccupancyLimit, Parameter, Roofline, Shape, roofline};

/// No parameter is searched beyond the largest dimension, where `threads` counts in warps and `grouping` in teams.
const HIGHEST_VALUE: u32 = MAX_DIMENSION;

/// A kernel's use of the GPU.
#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    /// The least time that each resource allows.
    pub roofline: Roofline,
    /// The estimated time in microseconds.
    pub us: f64,
    /// Registers of a thread.
    pub registers: u32,
    /// Shared memory of a block.
    pub shared_bytes: u32,
    /// Blocks resident on a multiprocessor.
    pub resident_blocks: u32,
    /// What a multiprocessor runs out of first.
    pub occupancy_limit: OccupancyLimit,
    /// How often the grid fills the GPU.
    pub waves: f64,
    /// The fraction of the multiplying warps' work that lands in C, the rest being idle lanes and padding.
    pub useful_lanes: f64,
    /// A thread's reads of an operand for each of its multiplications.
    #[serde(skip)]
    pub reads_per_product: f64,
}

/// How a kernel's threads divide a product.
struct Division {
    useful_lanes: f64,
    reads_per_product: f64,
}

impl Division {
    fn of(shape: Shape, config: Config, warp: u32) -> Self {
        let (tile_m, tile_n) = config.tile();
        // A thread's multiplications for each element of its tile and each read of all its operands.
        let (threads, depth, per_read) = if config.algorithm.is_tensor() {
            let layout = Layout { shape, config };
            (layout.team_threads(), layout.steps(), 2 * STEP_DEPTH)
        } else {
            (config.tile_count(shape).next_multiple_of(warp), shape.k, 1)
        };
        let multiplications = f64::from(tile_m * tile_n * per_read);
        Self {
            useful_lanes: f64::from(shape.m * shape.n * shape.k) / (f64::from(threads * depth) * multiplications),
            reads_per_product: f64::from(tile_m + tile_n) / multiplications,
        }
    }
}

/// The speeds, relative to the entry's, of the legal configurations that differ in one parameter.
#[derive(Clone, Debug, Serialize)]
pub struct Sensitivity {
    /// The parameter.
    pub parameter: &'static str,
    /// The entry's value.
    pub value: u32,
    /// The best other value.
    pub next_value: u32,
    /// The speed with that.
    pub next: f64,
    /// The speed with the worst value.
    pub worst: f64,
}

fn with_value(config: Config, changed: Parameter, value: u32) -> Option<Config> {
    let value_of = |parameter| Ok(if parameter == changed { value } else { config.get(parameter) });
    Config::from_fn(config.algorithm, value_of).ok()
}

impl Estimator<'_> {
    /// How a configuration that can launch uses the GPU on the blend's main workload.
    pub fn usage(&self, shape: Shape, config: Config, blend: &Blend) -> Usage {
        let device = self.device;
        let workload = blend.main();
        let batch = KernelBatch::of_shape(shape, &[config], device);
        let registers = self.model.first_member().estimate_resources(&batch)[0].registers();
        let shared_bytes = config.shared_bytes(shape);
        let occupancy = device.occupancy(config.threads, registers, shared_bytes);
        let Division { useful_lanes, reads_per_product } = Division::of(shape, config, device.warp);
        let peaks = if config.algorithm.is_tensor() { device.with_tensor_peak() } else { *device };
        let grid = workload.stack_size.div_ceil(config.grouping);
        Usage {
            roofline: roofline(shape, workload, &peaks),
            us: self.us(shape, &[config], workload)[0],
            registers,
            shared_bytes,
            resident_blocks: occupancy.blocks,
            occupancy_limit: occupancy.limit,
            waves: f64::from(grid) / f64::from(occupancy.blocks * device.multiprocessors),
            useful_lanes,
            reads_per_product,
        }
    }

    /// How much each parameter matters. A changed tile takes as many threads as it needs.
    pub fn sensitivities(&self, shape: Shape, config: Config, blend: &Blend) -> Vec<Sensitivity> {
        config
            .algorithm
            .parameters()
            .filter_map(|parameter| self.sensitivity(shape, config, parameter, blend))
            .collect()
    }

    /// `None` if no other value of the parameter is expected to run.
    fn sensitivity(&self, shape: Shape, config: Config, parameter: Parameter, blend: &Blend) -> Option<Sensitivity> {
        let variants = self.variants(shape, config, parameter).into_iter();
        let mut gains: Vec<(Config, f64)> =
            variants.map(|variant| (variant, self.gain(shape, variant, config, blend))).collect();
        gains.retain(|(_, gain)| gain.is_normal());
        gains.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let &(best, next) = gains.first()?;
        let &(_, worst) = gains.last()?;
        Some(Sensitivity {
            parameter: parameter.name(),
            value: config.get(parameter),
            next_value: best.get(parameter),
            next,
            worst,
        })
    }

    /// The configurations within the model's scope that have another value of one parameter.
    fn variants(&self, shape: Shape, config: Config, parameter: Parameter) -> Vec<Config> {
        let space = self.space(shape);
        let present_value = space.canonical(config).get(parameter);
        let step = match parameter {
            Parameter::Threads => self.device.warp,
            Parameter::Grouping => config.grouping / config.group(shape),
            _ => 1,
        };
        let mut variants: Vec<Config> = (1..=HIGHEST_VALUE)
            .filter_map(|value| with_value(config, parameter, value * step))
            .filter_map(|variant| self.model.about.scope.repair(&space, variant))
            .filter(|variant| variant.get(parameter) != present_value)
            .collect();
        variants.dedup();
        variants
    }
}
