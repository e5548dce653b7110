//! Where a run's products ran.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::formats::Log;

/// Where a product of two blocks can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    #[strum(to_string = "on the GPU, with an entry")]
    GpuEntry,
    #[strum(to_string = "on the GPU, with the generic kernel")]
    GpuGeneric,
    /// A shape that is too large for an entry.
    #[strum(to_string = "on the GPU, with BLAS")]
    GpuBlas,
    /// In a stack of one shape.
    #[strum(to_string = "on the CPU")]
    Cpu,
    #[strum(to_string = "in mixed stacks")]
    Mixed,
}

/// The fractions of all products that ran in each place. Products are counted, since the flops of mixed stacks are
/// not known.
#[derive(Debug, Serialize)]
pub struct Placement {
    pub products: u128,
    #[serde(rename = "shares")]
    fractions: BTreeMap<Place, f64>,
}

impl Placement {
    pub fn of(log: &Log) -> Self {
        let mixed = log.runs.mixed_products;
        let products = log.shapes.values().fold(mixed, |sum, usage| sum.saturating_add(usage.products));
        let mut counts: BTreeMap<Place, f64> = Place::VARIANTS.iter().map(|place| (*place, 0.0)).collect();
        let mut add = |place, count: f64| *counts.entry(place).or_default() += count;
        add(Place::Mixed, mixed as f64);
        for (dimensions, usage) in &log.shapes {
            let gpu_place = match dimensions.shape() {
                None => Place::GpuBlas,
                Some(_) if usage.generic => Place::GpuGeneric,
                Some(_) => Place::GpuEntry,
            };
            add(gpu_place, usage.products as f64 * usage.gpu_fraction());
            add(Place::Cpu, usage.products as f64 * (1.0 - usage.gpu_fraction()));
        }
        let fractions = counts.into_iter().map(|(place, count)| (place, count / products.max(1) as f64));
        Self { products, fractions: fractions.collect() }
    }

    pub fn fraction(&self, place: Place) -> f64 {
        self.fractions[&place]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::log_of;

    #[test]
    fn each_shapes_products_are_split_by_its_share_on_the_gpu() {
        let log = log_of(
            "flops 1 x 1 x 1 80 0.0% 25.0% 75.0%\n\
             flops 1 x 1 x 2 80 0.0% 0.0% 100.0% (*)\n\
             flops 1 x 1 x 100 3000 0.0% 0.0% 100.0%\n\
             matmuls inhomo. stacks 25 100.0% 0.0% 0.0%\n",
        );
        let placement = Placement::of(&log);
        assert_eq!(placement.products, 40 + 20 + 15 + 25);
        assert!(Place::VARIANTS.iter().map(|place| placement.fraction(*place)).eq([0.3, 0.2, 0.15, 0.1, 0.25]));
    }
}
