//! A model applied to one device: the ensemble's mean, and its members' disagreement.

use super::fitted::Model;
use super::inputs::KernelBatch;
use super::member::Member;
use crate::kernel::features::EstimatedKernel;
use crate::kernel::{Blend, Config, Limits, Scope, Shape, Space, Workload, roofline_us};

/// What a model expects of a configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    /// The logarithm of the blended time, to compare within a shape; infinite if it is expected to fail.
    pub cost: f32,
    /// Half the difference between the members' costs.
    pub spread: f32,
}

/// Estimates times on a device, which need not be the model's own.
#[derive(Clone, Copy, Debug)]
pub struct Estimator<'a> {
    /// The model.
    pub model: &'a Model,
    /// The device.
    pub device: &'a Limits,
}

impl<'a> Estimator<'a> {
    /// The configurations of a shape on this device.
    pub fn space(&self, shape: Shape) -> Space<'a> {
        Space { shape, device: self.device }
    }

    /// The microseconds that configurations take on a workload, if they run. They must be able to launch.
    pub fn us(&self, shape: Shape, configs: &[Config], workload: Workload) -> Vec<f64> {
        let apparent_device = self.apparent_device();
        let batch = KernelBatch::of_shape(shape, configs, &apparent_device);
        let [first, second] = self.model.learnt.members.each_ref().map(|member| member.log_us(&batch, &[workload]));
        let rescaling = roofline_us(shape, workload, self.device) / roofline_us(shape, workload, &apparent_device);
        let means = first.iter().zip(second).map(|(first, second)| (first + second) / 2.0);
        means.map(|log_us| f64::from(rescaling) * f64::from(log_us).exp()).collect()
    }

    /// As [`Self::us`], in GFLOP/s.
    pub fn gflops(&self, shape: Shape, configs: &[Config], workload: Workload) -> Vec<f64> {
        self.us(shape, configs, workload).into_iter().map(|us| shape.gflops(workload.stack_size, us)).collect()
    }

    /// How many times as fast `config` is as `other`, on a blend.
    pub fn gain(&self, shape: Shape, config: Config, other: Config, blend: &Blend) -> f64 {
        let estimates = self.estimates(shape, &[config, other], blend);
        f64::from(estimates[1].cost - estimates[0].cost).exp()
    }

    pub(crate) fn estimates(&self, shape: Shape, configs: &[Config], blend: &Blend) -> Vec<Estimate> {
        self.cascaded_estimates(shape, configs, blend, f32::INFINITY, f32::INFINITY)
    }

    /// As [`Self::estimates`], but the second member is not asked about configurations that the first puts more than
    /// `margin` behind the best of them or behind `best_cost`. That saves most of its work.
    pub(crate) fn cascaded_estimates(
        &self,
        shape: Shape,
        configs: &[Config],
        blend: &Blend,
        best_cost: f32,
        margin: f32,
    ) -> Vec<Estimate> {
        let apparent_device = self.apparent_device();
        let batch = KernelBatch::of_shape(shape, configs, &apparent_device);
        let [first_member, second_member] = &self.model.learnt.members;

        let mut first_costs = costs(first_member, &batch, blend);
        for ((cost, kernel), row) in first_costs.iter_mut().zip(&batch.kernels).zip(&batch.rows) {
            if self.model.learnt.failures.expects(kernel, row) {
                *cost = f32::INFINITY;
            }
        }
        let mut estimates: Vec<Estimate> = first_costs.iter().map(|&cost| Estimate { cost, spread: 0.0 }).collect();

        let limit = first_costs.iter().copied().fold(best_cost, f32::min) + margin;
        let promising: Vec<usize> = (0..configs.len()).filter(|&place| first_costs[place] < limit).collect();
        let second_costs = costs(second_member, &batch.select(&promising), blend);
        for (place, second) in promising.into_iter().zip(second_costs) {
            let first = first_costs[place];
            estimates[place] = Estimate { cost: (first + second) / 2.0, spread: (first - second).abs() / 2.0 };
        }
        estimates
    }

    /// The configurations with `minblocks` at 1 wherever it is not expected to act, so that those which should compile
    /// to the same code are equal.
    pub(crate) fn as_compiled(&self, shape: Shape, configs: &[Config]) -> Vec<Config> {
        let apparent_device = self.apparent_device();
        let batch = KernelBatch::of_shape(shape, configs, &apparent_device);
        let without_slack = |(&config, estimated): (&Config, EstimatedKernel)| {
            if estimated.cap_is_slack() { Config { minblocks: 1, ..config } } else { config }
        };
        configs.iter().zip(self.model.first_member().estimate_resources(&batch)).map(without_slack).collect()
    }

    /// The device as the networks are to see it. A table holds one time a shape, which cannot show how peak rates act.
    /// So a model of tables alone sees the rates of its nearest source, with this device's multiprocessors, registers
    /// and shared memory.
    pub(crate) fn apparent_device(&self) -> Limits {
        let source = self.nearest_source();
        match self.model.about.scope {
            // A driver's rates differ a little from the data sheet's, which must not change a choice.
            Scope::Legal | Scope::TensorCores if source.resembles(self.device) => *source,
            Scope::Legal | Scope::TensorCores => *self.device,
            Scope::Autotuner => {
                let Limits { bandwidth_gbs, fp64_gflops, .. } = *source;
                Limits { bandwidth_gbs, fp64_gflops, ..*self.device }
            }
        }
    }

    /// Of the devices that the model has data of, the one most like this.
    pub(crate) fn nearest_source(&self) -> &'a Limits {
        let sources = self.model.about.sources.iter().map(|source| &source.limits);
        let nearest = sources.min_by(|a, b| a.distance(self.device).total_cmp(&b.distance(self.device)));
        nearest.unwrap_or(self.device)
    }
}

/// One member's logarithm of each kernel's blended time.
fn costs(member: &Member, batch: &KernelBatch, blend: &Blend) -> Vec<f32> {
    let parts = blend.parts();
    let blended = |log_us: &[f32]| log_us.iter().zip(parts).map(|(log_us, (_, weight))| log_us * weight).sum();
    member.log_us(batch, &blend.workloads()).chunks(parts.len()).map(blended).collect()
}
