//! `predict --explain`: what limits a shape's kernel, and what it was chosen over.

use kernelseer_core::table;
use serde::Serialize;

use crate::kernel::{Config, Shape, generic_kernel, obstacle};
use crate::model::{Confidence, Sensitivity, Speed, Usage};
use crate::search::{Choice, Predictor};

/// From this fraction of the roofline's speed on, the roofline itself is called the limit. A lower value would blame
/// it for kernels that have much to gain elsewhere, and a higher one would hardly ever name it.
const NEAR_THE_ROOFLINE: f64 = 0.7;
/// A use of the GPU has to be worse by this factor to be named as a drawback, which keeps the list to what may matter.
const NOTABLE_RATIO: f64 = 1.1;

/// Why a shape has its entry.
#[derive(Debug, Serialize)]
pub struct Explanation {
    shape: String,
    configuration: String,
    workload: String,
    #[serde(flatten)]
    speed: Speed,
    /// What limits it, in words.
    limit: String,
    #[serde(flatten)]
    usage: Usage,
    /// Whether it was chosen among the entries of tuned shapes, and not by a search.
    borrowed: bool,
    #[serde(rename = "rivals")]
    alternatives: Vec<Alternative>,
    parameters: Vec<Sensitivity>,
}

/// A configuration that the entry was chosen over.
#[derive(Debug, Serialize)]
struct Alternative {
    name: String,
    configuration: String,
    /// Its speed over the entry's.
    relative: f64,
    /// How its use of the GPU differs, for the worse.
    drawbacks: Vec<&'static str>,
}

/// The figures by which two kernels' use of the GPU is compared.
#[derive(Clone, Copy)]
struct Efficiency {
    has_tensor_cores: bool,
    useful_lanes: f64,
    /// Of shared memory or the first-level cache, for each multiplication of a thread's tile.
    reads_per_product: f64,
    resident_blocks: f64,
    /// How full the waves are on average, the last one included.
    wave_fill: f64,
    /// The longer a group, the fewer atomic adds.
    grouping: f64,
}

impl Efficiency {
    fn of(shape: Shape, config: Config, usage: &Usage) -> Self {
        Self {
            has_tensor_cores: config.algorithm.is_tensor(),
            useful_lanes: usage.useful_lanes,
            reads_per_product: usage.reads_per_product,
            resident_blocks: usage.resident_blocks.into(),
            wave_fill: usage.waves / usage.waves.ceil(),
            grouping: config.group(shape).into(),
        }
    }

    /// The ways in which it is notably worse than the entry.
    fn drawbacks(&self, entry: &Self) -> Vec<&'static str> {
        let reads = if self.has_tensor_cores { "more loads of fragments" } else { "more reads of shared memory" };
        let ratios = [
            ("more idle lanes", entry.useful_lanes / self.useful_lanes),
            (reads, self.reads_per_product / entry.reads_per_product),
            ("fewer resident blocks", entry.resident_blocks / self.resident_blocks),
            ("emptier waves", entry.wave_fill / self.wave_fill),
            ("more atomic adds", entry.grouping / self.grouping),
        ];
        let notable = ratios.into_iter().filter(|(_, ratio)| *ratio >= NOTABLE_RATIO).map(|(drawback, _)| drawback);
        let idles_them = entry.has_tensor_cores && !self.has_tensor_cores;
        idles_them.then_some("no tensor cores").into_iter().chain(notable).collect()
    }
}

/// What limits a kernel, in words.
fn limit(usage: &Usage) -> String {
    let (resource, least_us) = usage.roofline.bound();
    // The roofline only estimates what stays in the cache, so a kernel can beat it.
    if f64::from(least_us) > usage.us {
        return format!("{resource}, which takes about all of its {:.1} microseconds", usage.us);
    }
    let roofline = format!("{resource}, which alone would take {least_us:.1} of its {:.1} microseconds", usage.us);
    if f64::from(usage.roofline.us()) / usage.us >= NEAR_THE_ROOFLINE {
        return roofline;
    }
    let cause = if usage.waves < 1.0 { "too few blocks to fill the GPU" } else { "latency and shared memory" };
    format!("{cause}, more than by {roofline}")
}

/// The configurations worth comparing with a choice, each with what it is called. All can launch.
fn named_alternatives(choice: &Choice, present: Option<Config>, predictor: &Predictor) -> Vec<(String, Config)> {
    let Predictor { estimator, blend, seed, .. } = *predictor;
    let mut named = Vec::new();
    if let Some(runner_up) = choice.configs.get(1) {
        named.push(("the runner-up".into(), *runner_up));
    }
    if let Some(present) = present {
        named.push(("the table's entry".into(), present));
    }
    if let Some(generic) = generic_kernel(choice.shape) {
        named.push(("the generic kernel".into(), generic));
    }
    for best in estimator.best_of_each_algorithm(choice.shape, blend, seed) {
        if best.algorithm != choice.configs[0].algorithm {
            named.push((format!("the best {} found", best.algorithm.name()), best));
        }
    }
    named.retain(|(_, config)| obstacle(choice.shape, config, estimator.device).is_none());
    named
}

impl Explanation {
    /// `present` is the merged table's entry for the shape.
    pub fn new(choice: &Choice, present: Option<Config>, predictor: &Predictor, confidence: &Confidence) -> Self {
        let Predictor { estimator, blend, .. } = *predictor;
        let shape = choice.shape;
        let entry = choice.configs[0];
        let usage = estimator.usage(shape, entry, blend);
        let entry_efficiency = Efficiency::of(shape, entry, &usage);

        let mut alternatives = Vec::new();
        for (name, config) in named_alternatives(choice, present, predictor) {
            let efficiency = Efficiency::of(shape, config, &estimator.usage(shape, config, blend));
            alternatives.push(Alternative {
                name,
                configuration: config.to_string(),
                relative: estimator.gain(shape, config, entry, blend),
                drawbacks: efficiency.drawbacks(&entry_efficiency),
            });
        }
        Self {
            shape: shape.to_string(),
            configuration: entry.to_string(),
            workload: blend.main().to_string(),
            speed: confidence.speeds(shape, &[entry], blend.main()).remove(0),
            limit: limit(&usage),
            usage,
            borrowed: estimator.nearest_entries(shape).contains(&entry),
            alternatives,
            parameters: estimator.sensitivities(shape, entry, blend),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let opening = [self.estimate_lines(), self.usage_lines()].concat();
        [opening, self.alternatives_table(), self.parameters_table()].join(&String::new())
    }

    fn estimate_lines(&self) -> Vec<String> {
        let Self { shape, configuration, workload, speed, .. } = self;
        let [low, high] = speed.interval;
        let mut lines = vec![
            format!("{shape}: {configuration}"),
            format!(
                "Estimated speed: {:.0} GFLOP/s on the workload \"{workload}\" (90% interval {low:.0}..{high:.0})",
                speed.gflops
            ),
        ];
        if self.borrowed {
            lines.push(
                "Chosen among the nearest tuned shapes' entries: \
                 a table alone is too little to trust a better estimate elsewhere."
                    .into(),
            );
        }
        for mark in &speed.outside {
            lines.push(format!("Outside the model's data: {}", mark.meaning()));
        }
        lines
    }

    fn usage_lines(&self) -> Vec<String> {
        let Usage { registers, shared_bytes, resident_blocks, occupancy_limit, waves, useful_lanes, .. } = &self.usage;
        vec![
            format!("Limited by: {}", self.limit),
            format!(
                "Occupancy: {resident_blocks} blocks on a multiprocessor, held there by {occupancy_limit} \
                 (about {registers} registers, {shared_bytes} bytes of shared memory)"
            ),
            format!(
                "The grid is {waves:.2} waves, and {:.0}% of the multiplying lanes do useful work.",
                100.0 * useful_lanes
            ),
        ]
    }

    fn alternatives_table(&self) -> Vec<String> {
        let rows = self.alternatives.iter().map(|Alternative { name, configuration, relative, drawbacks }| {
            vec![name.clone(), format!("{relative:.3}"), configuration.clone(), drawbacks.join(", ")]
        });
        table::with_header(&["chosen over", "relative", "configuration", "its drawbacks"], rows)
    }

    fn parameters_table(&self) -> Vec<String> {
        let rows = self.parameters.iter().map(|Sensitivity { parameter, value, next_value, next, worst }| {
            vec![
                parameter.to_string(),
                value.to_string(),
                next_value.to_string(),
                format!("{next:.3}"),
                format!("{worst:.3}"),
            ]
        });
        table::with_header(&["parameter", "value", "next best", "relative", "with the worst"], rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::ModelOptions;
    use crate::kernel::Blend;
    use crate::testing::{config, shape};

    fn usage() -> Usage {
        let chosen = ModelOptions::default().choose(None, &[]).unwrap();
        chosen.estimator().usage(shape(4), config(32), &Blend::standard())
    }

    #[test]
    fn only_a_notably_worse_figure_is_a_drawback() {
        let entry = Efficiency::of(shape(4), config(32), &Usage { waves: 1.5, ..usage() });
        // A 2 x 2 tile reads 4 values for 4 products, and 1.5 waves fill 2.
        assert_eq!([entry.reads_per_product, entry.wave_fill], [1.0, 0.75]);
        let other = Efficiency { reads_per_product: 2.0, wave_fill: 0.7, grouping: 15.0, ..entry };
        assert_eq!(other.drawbacks(&entry), ["more reads of shared memory", "more atomic adds"]);
        assert!(entry.drawbacks(&other).is_empty());
    }

    #[test]
    fn the_roofline_is_the_limit_only_for_a_kernel_near_it() {
        let usage = usage();
        let least_us = f64::from(usage.roofline.us());
        let limit_at = |slowdown: f64, waves| limit(&Usage { us: slowdown * least_us, waves, ..usage.clone() });
        assert!(limit_at(0.1, 0.5).starts_with("the launch, which takes about all of its"));
        assert!(limit_at(1.4, 0.5).starts_with("the launch, which alone would take 5.0 of its"));
        assert!(limit_at(1.5, 0.5).starts_with("too few blocks to fill the GPU, more than by the launch"));
        assert!(limit_at(1.5, 2.0).starts_with("latency and shared memory, more than by the launch"));
    }
}
