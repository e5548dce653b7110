//! The time that a stack takes at the device's peak rates.

use serde::Serialize;

use crate::kernel::{Limits, Shape, Workload};

/// About what an empty kernel takes between two events.
const LAUNCH_US: f32 = 5.0;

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

    /// The resource that takes longest, and its time.
    pub fn bound(self) -> (&'static str, f32) {
        let others = [("FP64 arithmetic", self.arithmetic_us), ("memory traffic", self.memory_us)];
        others.into_iter().fold(("the launch", self.launch_us), |a, b| if b.1 > a.1 { b } else { a })
    }
}

/// What the device's peak rates allow.
pub fn roofline(shape: Shape, workload: Workload, device: &Limits) -> Roofline {
    let Shape { m, n, k } = shape;
    let bytes = 8.0 * ((k * (m + n)) as f32 + 2.0 * (m * n) as f32 / workload.mean_run());
    let us = |each: f32, rate: u32| workload.stack_size as f32 * (each / rate as f32) / 1e3;
    Roofline {
        launch_us: LAUNCH_US,
        arithmetic_us: us(shape.flops() as f32, device.fp64_gflops),
        memory_us: us(bytes, device.bandwidth_gbs),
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
}
