//! What follows from a tensor-core kernel's parameters by arithmetic. The kernels' source has the same sums.

use crate::kernel::config::DOUBLE_BYTES;
use crate::kernel::{Algorithm, Config, Shape};

/// The rows and the columns of a tile of C.
pub(crate) const TILE_SIDE: u32 = 8;
/// The depths of k that one instruction multiplies.
pub(crate) const STEP_DEPTH: u32 = 4;
/// Only NVIDIA's cards run these kernels.
pub(super) const WARP: u32 = 32;
/// The columns of C in a strip.
const STRIP_COLUMNS: u32 = 16;
/// The depths that all slabs in shared memory hold together, as far as two to four slabs allow.
const DEPTHS_IN_SLABS: u32 = 32;
/// The least that a thread needs for addresses, predicates and its entries of the stack.
const ADDRESS_REGISTERS: u32 = 18;
/// And for each further product that is loaded ahead.
const REGISTERS_PER_PRODUCT: u32 = 6;

/// A tensor-core configuration on one shape.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub config: Config,
}

impl Layout {
    /// The warps down and across a block of C, which together are a team.
    pub fn team(&self) -> (u32, u32) {
        let Self { shape, config } = self;
        (shape.m.div_ceil(TILE_SIDE * config.tile_m), shape.n.div_ceil(TILE_SIDE * config.tile_n))
    }

    pub fn team_threads(&self) -> u32 {
        let (down, across) = self.team();
        WARP * down * across
    }

    /// In a thread block.
    pub fn teams(&self) -> u32 {
        (self.config.threads / self.team_threads()).max(1)
    }

    /// The entries of the stack that one team multiplies.
    pub fn group(&self) -> u32 {
        self.config.grouping.div_ceil(self.teams())
    }

    /// The instructions that take one tile through a product.
    pub fn steps(&self) -> u32 {
        self.shape.k.div_ceil(STEP_DEPTH)
    }

    pub fn has_slabs(&self) -> bool {
        self.config.algorithm == Algorithm::MmaSlabs
    }

    /// The slabs that shared memory holds.
    pub fn stages(&self) -> u32 {
        (DEPTHS_IN_SLABS / self.config.w).clamp(2, 4)
    }

    /// How many products a warp loads at once, if it loads its own fragments.
    pub fn products_ahead(&self) -> u32 {
        (self.config.w / STEP_DEPTH / self.steps()).max(1)
    }

    /// The steps whose operands are under way while one is multiplied.
    pub fn steps_in_flight(&self) -> u32 {
        let steps = (self.config.w / STEP_DEPTH).min(self.steps());
        steps * if self.has_slabs() { self.stages() - 1 } else { self.products_ahead() }
    }

    /// Static shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        let Self { shape, config } = self;
        let doubles = match config.algorithm {
            Algorithm::MmaStrips => {
                let strip = shape.m.min(TILE_SIDE * config.tile_m) * STRIP_COLUMNS.min(TILE_SIDE * config.tile_n);
                config.threads / WARP * strip
            }
            Algorithm::MmaSlabs => {
                let pitch = |length: u32| (length + 3) / 8 * 8 + 4;
                self.stages() * config.w * (pitch(shape.m) + pitch(shape.n))
            }
            _ => 0,
        };
        DOUBLE_BYTES * doubles
    }

    /// The registers that a thread needs at least: for its sums, its fragments, and addresses.
    pub fn live_registers(&self) -> u32 {
        let Config { tile_m, tile_n, .. } = self.config;
        let (steps, products) = if self.has_slabs() { (1, 1) } else { (self.steps_in_flight(), self.products_ahead()) };
        let doubles = 2 * tile_m * tile_n + steps * (tile_m + tile_n);
        2 * doubles + ADDRESS_REGISTERS + REGISTERS_PER_PRODUCT * (products - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::config::tests::config;

    #[test]
    fn shared_memory_is_what_the_compiler_reports() {
        // It reports a kilobyte more, which the driver keeps.
        let cube = |side| Shape { m: side, n: side, k: side };
        assert_eq!(config(Algorithm::MmaStrips, &[3, 3, 12, 8, 128, 64, 4]).shared_bytes(cube(23)), 12_800 - 1024);
        assert_eq!(config(Algorithm::MmaSlabs, &[4, 4, 16, 32, 128, 12, 4]).shared_bytes(cube(64)), 35_840 - 1024);
        assert_eq!(config(Algorithm::MmaDirect, &[4, 4, 24, 32, 128, 12, 2]).shared_bytes(cube(64)), 0);
    }

    #[test]
    fn teams_divide_a_blocks_warps_and_entries() {
        let config = config(Algorithm::MmaDirect, &[3, 2, 20, 1, 384, 50, 1]);
        let layout = Layout { shape: Shape { m: 45, n: 26, k: 7 }, config };
        // 6 x 4 tiles take 2 x 2 warps, and 20 depths hold two products of two steps.
        assert_eq!((layout.team(), layout.teams(), layout.group()), ((2, 2), 3, 17));
        assert_eq!([layout.products_ahead(), layout.steps_in_flight()], [2, 4]);
    }
}
