//! What limits a kernel, and why it was chosen over its rivals. All of it is the model's estimate.

use serde::Serialize;

use super::Estimator;
use super::estimator::kernels;
use crate::kernel::{Blend, Config, PARAMETERS, Roofline, Shape, Space, roofline};
use crate::search::Search;

const SEARCH_EVALUATIONS: usize = 1500;
/// No parameter but `threads` is searched beyond this.
const HIGHEST_VALUE: u32 = 80;

/// A kernel's use of the GPU.
#[derive(Clone, Debug, Serialize)]
pub struct Use {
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
    pub occupancy_limit: &'static str,
    /// How often the grid fills the GPU.
    pub waves: f64,
    /// The share of the multiplying warps' work that lands in C, the rest being idle lanes and padding.
    pub useful_lanes: f64,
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

fn with(config: Config, parameter: &str, value: u32) -> Option<Config> {
    let own = |name| config.parameters().find(|(own, _)| *own == name).map_or(0, |(_, own)| own);
    Config::read(config.algorithm, |name| Ok(if name == parameter { value } else { own(name) })).ok()
}

impl Estimator<'_> {
    /// How a configuration that can launch uses the GPU on the blend's main workload.
    pub fn usage(&self, shape: Shape, config: Config, blend: &Blend) -> Use {
        let (device, workload, (kernels, features)) =
            (self.device, blend.main(), kernels(self.device, shape, &[config]));
        let registers = self.model.learnt.members[0].occupancies(&kernels, &features)[0].registers();
        let (shared_bytes, (rows, columns), (tile_m, tile_n)) =
            (config.shared_bytes(shape), config.grid(shape), config.tile());
        let (occupancy_limit, resident_blocks) = device.occupancy_limit(config.threads, registers, shared_bytes);
        let places = (rows * columns).next_multiple_of(device.warp) * tile_m * tile_n;
        let grid = workload.stack_size.div_ceil(config.grouping);
        Use {
            roofline: roofline(shape, workload, device),
            us: self.us(shape, &[config], workload)[0],
            registers,
            shared_bytes,
            resident_blocks,
            occupancy_limit,
            waves: f64::from(grid) / f64::from(resident_blocks * device.multiprocessors),
            useful_lanes: f64::from(shape.m * shape.n) / f64::from(places),
        }
    }

    /// How much each parameter matters. A changed tile takes as many threads as it needs.
    pub fn sensitivities(&self, shape: Shape, config: Config, blend: &Blend) -> Vec<Sensitivity> {
        let (space, scope): (Space, _) = (self.space(shape), self.model.about.scope);
        let of_parameter = |(index, parameter): (usize, &'static str)| {
            let step = if parameter == "threads" { self.device.warp } else { 1 };
            let variant = |value| scope.repair(&space, with(config, parameter, value * step)?);
            let mut variants = Vec::from_iter((1..=HIGHEST_VALUE).filter_map(variant));
            variants.retain(|variant| variant.values()[index] != space.canonical(config).values()[index]);
            variants.dedup();
            let speeds = variants.iter().map(|variant| (variant, self.gain(shape, *variant, config, blend)));
            let mut speeds = Vec::from_iter(speeds.filter(|(_, speed)| speed.is_normal()));
            speeds.sort_by(|a, b| b.1.total_cmp(&a.1));
            let ((best, next), (_, worst)) = (*speeds.first()?, *speeds.last()?);
            Some(Sensitivity {
                parameter,
                value: config.values()[index],
                next_value: best.values()[index],
                next,
                worst,
            })
        };
        PARAMETERS
            .into_iter()
            .enumerate()
            .filter(|(_, name)| config.algorithm.uses(name))
            .filter_map(of_parameter)
            .collect()
    }

    /// The best configuration of each algorithm that a search comes across, the best first.
    pub fn best_of_each_algorithm(&self, shape: Shape, blend: &Blend, seed: u64) -> Vec<Config> {
        let mut search = Search::new(*self, shape, blend, seed);
        search.start(SEARCH_EVALUATIONS);
        let mut best: Vec<Config> = Vec::new();
        for leader in search.leaders(usize::MAX).into_iter().filter(|leader| leader.cost.is_finite()) {
            if best.iter().all(|config| config.algorithm != leader.config.algorithm) {
                best.push(leader.config);
            }
        }
        best
    }
}
