//! How many passes through shared memory one step of the multiplication takes.
//!
//! Shared memory serves 16 different doubles in a pass, one from each pair of banks. A warp's 8-byte loads are served
//! by half warps, and its 16-byte loads by quarters. Two such groups merge if every thread has the same address as its
//! neighbour at distance 1, or every thread as the one at distance 2. So an even number of tile rows halves the cost
//! of reading B, which a learner cannot work out from the parameters.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::kernel::MAX_DIMENSION;
use crate::kernel::space::MAX_TILE;

/// The rules above are NVIDIA's, and are applied to every device.
const WARP: usize = 32;
/// 32 banks of four bytes.
const BANK_PAIRS: usize = 16;
/// The most tiles along a side of C.
const MAX_TILES: usize = MAX_DIMENSION as usize;
/// A slot for either operand of each tiling that is searched.
const CACHE_SLOTS: usize = MAX_TILE as usize * MAX_TILES * MAX_TILES * 2;

/// The search asks for the same few thousand tilings millions of times. A slot holds 0 until it is worked out.
static CACHE: [AtomicU64; CACHE_SLOTS] = [const { AtomicU64::new(0) }; _];

/// One of the two factors.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    A,
    B,
}

/// Passes of a whole block for one load instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Passes {
    /// Of one double a thread.
    single: u32,
    /// Of two doubles a thread.
    paired: u32,
}

impl Passes {
    /// The mean passes for one element a thread, if this fraction of the elements is read in pairs.
    #[inline]
    pub fn per_element(self, paired_fraction: f32) -> f32 {
        (1.0 - paired_fraction) * self.single as f32 + paired_fraction * self.paired as f32 / 2.0
    }

    fn to_bits(self) -> u64 {
        u64::from(self.single) << 32 | u64::from(self.paired)
    }

    fn from_bits(bits: u64) -> Self {
        Self { single: (bits >> 32) as u32, paired: bits as u32 }
    }
}

/// How C is divided among threads, which take the tiles column by column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// Tiles down C.
    pub rows: u32,
    /// Tiles across C.
    pub columns: u32,
    pub tile_m: u32,
    pub tile_n: u32,
}

impl Tiling {
    /// The passes for reading an operand.
    #[inline]
    pub fn passes(self, operand: Operand) -> Passes {
        let Some(slot) = CACHE.get(self.cache_slot(operand)) else { return self.count_passes(operand) };
        let cached = slot.load(Ordering::Relaxed);
        if cached != 0 {
            return Passes::from_bits(cached);
        }
        let passes = self.count_passes(operand);
        slot.store(passes.to_bits(), Ordering::Relaxed);
        passes
    }

    /// It lies beyond the cache for a tile that is longer than the searched ones.
    fn cache_slot(self, operand: Operand) -> usize {
        let stride = match operand {
            Operand::A => self.tile_m,
            Operand::B => self.tile_n,
        };
        let [stride, rows, columns] = [stride, self.rows, self.columns].map(|count| count as usize - 1);
        ((stride * MAX_TILES + rows) * MAX_TILES + columns) * 2 + operand as usize
    }

    /// Where a thread starts to read an operand, in doubles.
    fn address(self, operand: Operand, thread: u32) -> u32 {
        match operand {
            Operand::A => self.tile_m * (thread % self.rows),
            Operand::B => self.tile_n * (thread / self.rows),
        }
    }

    #[cold]
    fn count_passes(self, operand: Operand) -> Passes {
        let addresses: Vec<u32> = (0..self.rows * self.columns).map(|thread| self.address(operand, thread)).collect();
        let of_block = |doubles| addresses.chunks(WARP).map(|warp| warp_passes(warp, doubles)).sum();
        Passes { single: of_block(1), paired: of_block(2) }
    }
}

/// The passes of a warp whose lanes each load this many doubles from these addresses.
fn warp_passes(addresses: &[u32], doubles: usize) -> u32 {
    let neighbours_agree = |distance: usize| {
        let agrees = |lane: usize| addresses.get(lane ^ distance).is_none_or(|address| *address == addresses[lane]);
        (0..addresses.len()).all(agrees)
    };
    let groups_merge = neighbours_agree(1) || neighbours_agree(2);
    let lanes_for_singles = if groups_merge { WARP } else { WARP / 2 };
    addresses.chunks(lanes_for_singles / doubles).map(bank_conflicts).sum()
}

/// The most different addresses that fall into one pair of banks. Equal addresses are broadcast.
fn bank_conflicts(addresses: &[u32]) -> u32 {
    let mut counts = [0; BANK_PAIRS];
    for (lane, address) in addresses.iter().enumerate() {
        if !addresses[..lane].contains(address) {
            counts[*address as usize % BANK_PAIRS] += 1;
        }
    }
    counts.into_iter().max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_and_broadcasts_are_counted() {
        // Each half warp reads A at 16 addresses in 4 banks, so 2 * 4 passes.
        let tiling = Tiling { rows: 16, columns: 2, tile_m: 4, tile_n: 3 };
        assert_eq!(tiling.passes(Operand::A).single, 8);
        // All pairs of neighbours have the same column of B, so the halves merge into one pass.
        assert_eq!(tiling.passes(Operand::B), Passes { single: 1, paired: 2 });
        // With 15 rows, threads 14 and 15 read different columns, and nothing merges.
        assert_eq!(Tiling { rows: 15, tile_m: 1, ..tiling }.passes(Operand::B).single, 2);
    }

    #[test]
    fn a_tile_beyond_the_cache_is_worked_out_each_time() {
        assert_eq!(Tiling { rows: 2, columns: 1, tile_m: 32, tile_n: 1 }.passes(Operand::A).single, 2);
    }
}
