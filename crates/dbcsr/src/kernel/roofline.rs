//! The roofline model: the time that a stack takes at the device's peak rates.

use serde::Serialize;

use crate::kernel::{Limits, Shape, StackKind, Workload};

/// About what an empty kernel takes between two events.
const LAUNCH_US: f32 = 5.0;
/// About what one multiprocessor reads from the second-level cache: a sector of 32 bytes in each cycle, at 2 GHz.
const CACHE_GBS: u32 = 64;

/// The least time that each resource allows a stack, in microseconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Roofline {
    launch_us: f32,
    arithmetic_us: f32,
    memory_us: f32,
}

impl Roofline {
    /// The launch, and then the arithmetic or the memory traffic, whichever is longer.
    pub fn us(self) -> f32 {
        self.launch_us + self.arithmetic_us.max(self.memory_us)
    }

    /// The resource that takes longest, in words, and its time.
    pub fn bound(self) -> (&'static str, f32) {
        if self.memory_us > self.launch_us.max(self.arithmetic_us) {
            ("memory traffic", self.memory_us)
        } else if self.arithmetic_us > self.launch_us {
            ("FP64 arithmetic", self.arithmetic_us)
        } else {
            ("the launch", self.launch_us)
        }
    }
}

/// What the device's peak rates allow.
pub fn roofline(shape: Shape, workload: Workload, device: &Limits) -> Roofline {
    let Shape { m, n, k } = shape;
    // Each product reads A and B, and each run reads and writes C.
    let operands = (k * (m + n)) as f32;
    let result = 2.0 * (m * n) as f32 / workload.mean_run();
    let stack_us = |per_product: f32, giga_per_second: u32| {
        let product_ns = per_product / giga_per_second as f32;
        workload.stack_size as f32 * product_ns / 1e3
    };
    let traffic_us = |doubles: f32, gbs: u32| stack_us(size_of::<f64>() as f32 * doubles, gbs);
    let memory_us = if workload.kind == StackKind::Random {
        traffic_us(operands + result, device.bandwidth_gbs)
    } else {
        // A block comes from memory once, and then from the cache.
        let first_uses = workload.distinct_blocks() / workload.stack_size as f32;
        let from_memory = traffic_us(first_uses * operands + result, device.bandwidth_gbs);
        from_memory.max(traffic_us(operands + result, device.multiprocessors.saturating_mul(CACHE_GBS)))
    };
    Roofline {
        launch_us: LAUNCH_US / f32::from(workload.streams),
        arithmetic_us: stack_us(shape.flops() as f32, device.fp64_gflops),
        memory_us,
    }
}

/// The time of [`roofline`].
pub fn roofline_us(shape: Shape, workload: Workload, device: &Limits) -> f32 {
    roofline(shape, workload, device).us()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Device;

    #[test]
    fn the_roofline_is_the_slower_of_arithmetic_and_traffic() {
        let h100 = &Device::named("H100").unwrap().limits;
        // 8 * (80 * 160 + 2 * 6400 / 4) = 128,000 bytes at 3350 GB/s, 30,000 times, and the launch.
        assert!((roofline_us(Shape { m: 80, n: 80, k: 80 }, Workload::LONG, h100) - 1151.3).abs() < 0.1);
    }

    #[test]
    fn the_bound_is_the_resource_that_takes_longest() {
        let bound = |arithmetic_us, memory_us| Roofline { launch_us: 5.0, arithmetic_us, memory_us }.bound();
        assert_eq!(bound(1.0, 2.0), ("the launch", 5.0));
        assert_eq!(bound(7.0, 6.0), ("FP64 arithmetic", 7.0));
        assert_eq!(bound(6.0, 7.0), ("memory traffic", 7.0));
    }
}
