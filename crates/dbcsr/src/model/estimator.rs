//! A model applied to one device.

use super::member::{Features, Member};
use super::{About, Model};
use crate::kernel::features::Kernel;
use crate::kernel::{Blend, Config, Limits, Scope, Shape, Space, Workload, roofline_us};

/// What a model expects of a configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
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

    /// The device as the networks are to see it. A table holds one time a shape, which cannot show
    /// how peak rates act. So a model of tables alone sees the rates of its nearest source, with this
    /// device's multiprocessors, registers and shared memory.
    pub(super) fn seen(&self) -> Limits {
        let About { scope: Scope::Autotuner, .. } = &self.model.about else { return *self.device };
        let Limits { bandwidth_gbs, fp64_gflops, .. } = *self.nearest_source();
        Limits { bandwidth_gbs, fp64_gflops, ..*self.device }
    }

    /// Of the devices that the model has data of, the one most like this.
    pub(super) fn nearest_source(&self) -> &'a Limits {
        let apart = |source: &&Limits| source.distance(self.device);
        let sources = self.model.about.sources.iter().map(|source| &source.limits);
        sources.min_by(|a, b| apart(a).total_cmp(&apart(b))).unwrap_or(self.device)
    }

    /// The microseconds that configurations take on a workload, if they run. They must be able to launch.
    pub fn us(&self, shape: Shape, configs: &[Config], workload: Workload) -> Vec<f64> {
        let seen = self.seen();
        let (kernels, features) = kernels(&seen, shape, configs);
        let [first, second] =
            self.model.learnt.members.each_ref().map(|member| member.log_us(&kernels, &features, &[workload]));
        let scale = f64::from(roofline_us(shape, workload, self.device) / roofline_us(shape, workload, &seen));
        first.iter().zip(second).map(|(first, second)| scale * f64::from((first + second) / 2.0).exp()).collect()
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

    /// Estimates configurations. The second member is not asked about those that the first puts
    /// more than `margin` behind the best of them and behind `best`, which saves most of its work.
    pub(crate) fn estimates_near(
        &self,
        shape: Shape,
        configs: &[Config],
        blend: &Blend,
        best: f32,
        margin: f32,
    ) -> Vec<Estimate> {
        let seen = self.seen();
        let (kernels, features) = kernels(&seen, shape, configs);
        let learnt = &self.model.learnt;
        let mut estimates: Vec<Estimate> = costs(&learnt.members[0], &kernels, &features, blend)
            .into_iter()
            .map(|cost| Estimate { cost, spread: 0.0 })
            .collect();
        for ((estimate, config), features) in estimates.iter_mut().zip(configs).zip(&features) {
            if learnt.fails.predict(features) || learnt.failed.contains(&(shape, *config)) {
                estimate.cost = f32::INFINITY;
            }
        }
        let limit = estimates.iter().fold(best, |best, estimate| best.min(estimate.cost)) + margin;
        let near: Vec<usize> = (0..configs.len()).filter(|&index| estimates[index].cost < limit).collect();
        let (kernels, features): (Vec<_>, Vec<_>) = near.iter().map(|&index| (kernels[index], features[index])).unzip();
        for (index, second) in near.into_iter().zip(costs(&learnt.members[1], &kernels, &features, blend)) {
            let first = estimates[index].cost;
            estimates[index] = Estimate { cost: (first + second) / 2.0, spread: (first - second).abs() / 2.0 };
        }
        estimates
    }

    /// The configurations with `minblocks` at 1 wherever it is not expected to act, so that those
    /// which should compile to the same code are equal.
    pub(crate) fn as_compiled(&self, shape: Shape, configs: &[Config]) -> Vec<Config> {
        let seen = self.seen();
        let (kernels, features) = kernels(&seen, shape, configs);
        let occupancies = self.model.learnt.members[0].occupancies(&kernels, &features);
        configs
            .iter()
            .zip(occupancies)
            .map(|(&config, used)| if used.cap_is_slack() { Config { minblocks: 1, ..config } } else { config })
            .collect()
    }

    pub(crate) fn estimates(&self, shape: Shape, configs: &[Config], blend: &Blend) -> Vec<Estimate> {
        self.estimates_near(shape, configs, blend, f32::INFINITY, f32::INFINITY)
    }
}

pub(super) fn kernels<'a>(device: &'a Limits, shape: Shape, configs: &[Config]) -> (Vec<Kernel<'a>>, Vec<Features>) {
    let kernels: Vec<Kernel> = configs.iter().map(|&config| Kernel { shape, config, device }).collect();
    let features = kernels.iter().map(Kernel::features).collect();
    (kernels, features)
}

fn costs(member: &Member, kernels: &[Kernel], features: &[Features], blend: &Blend) -> Vec<f32> {
    let times = member.log_us(kernels, features, &blend.workloads());
    let blended = |times: &[f32]| times.iter().zip(blend.parts()).map(|(time, (_, weight))| time * weight).sum();
    times.chunks(blend.parts().len()).map(blended).collect()
}
