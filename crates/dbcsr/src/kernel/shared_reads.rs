//! How many passes through shared memory one step of the multiplication takes.
//!
//! Shared memory serves 16 different doubles in a pass, one from each pair of banks. A warp's
//! 8-byte loads are served by half warps, and its 16-byte loads by quarters. Two such groups
//! merge if every thread shares its address with the neighbour at distance 1, or every thread
//! with the one at distance 2. So an even number of tile rows halves the cost of reading B,
//! which a learner cannot work out from the parameters.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::kernel::MAX_DIMENSION;
use crate::kernel::space::MAX_TILE;

const SIDE: usize = MAX_DIMENSION as usize;

/// Passes of a whole block for one load instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Passes {
    /// Of 8 bytes a thread.
    pub narrow: f32,
    /// Of 16 bytes a thread.
    pub wide: f32,
}

/// The passes for reading A, whose tiles are `tile_m` apart, and B, whose tiles are `tile_n` apart.
pub(crate) fn passes(rows: u32, columns: u32, tile_m: u32, tile_n: u32) -> [Passes; 2] {
    // The search asks for the same few thousand tilings millions of times.
    static KNOWN: [AtomicU64; 2 * SIDE * SIDE * MAX_TILE as usize] = [const { AtomicU64::new(0) }; _];
    [(0, tile_m), (1, tile_n)].map(|(operand, tile)| {
        let address = |thread: u32| tile * if operand == 0 { thread % rows } else { thread / rows };
        let work_out =
            || u64::from(count(rows * columns, 1, address)) << 32 | u64::from(count(rows * columns, 2, address));
        let index = (((tile as usize - 1) * SIDE + rows as usize - 1) * SIDE + columns as usize - 1) * 2 + operand;
        let packed = KNOWN.get(index).map_or_else(work_out, |slot| {
            if slot.load(Ordering::Relaxed) == 0 {
                slot.store(work_out(), Ordering::Relaxed);
            }
            slot.load(Ordering::Relaxed)
        });
        Passes { narrow: (packed >> 32) as f32, wide: packed as u32 as f32 }
    })
}

fn count(threads: u32, doubles: usize, address: impl Fn(u32) -> u32) -> u32 {
    let addresses: Vec<u32> = (0..threads).map(address).collect();
    let mut total = 0;
    for warp in addresses.chunks(32) {
        let shared_at =
            |distance| (0..warp.len()).all(|lane| warp.get(lane ^ distance).is_none_or(|a| *a == warp[lane]));
        let lanes = if shared_at(1) || shared_at(2) { 32 } else { 16 } / doubles;
        for group in warp.chunks(lanes) {
            let mut in_bank = [0; 16];
            for (lane, address) in group.iter().enumerate() {
                in_bank[*address as usize % 16] += u32::from(!group[..lane].contains(address));
            }
            total += in_bank.into_iter().max().unwrap_or(0);
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_and_broadcasts_are_counted() {
        // 16 x 2 tiles of 4 rows: each half warp reads A at 16 addresses in 4 banks, so 2 * 4 passes.
        // All pairs of neighbours share their column of B, so the halves merge into one pass.
        let [a, b] = passes(16, 2, 4, 3);
        assert_eq!((a.narrow, b.narrow, b.wide), (8.0, 1.0, 2.0));
        // With 15 rows, threads 14 and 15 read different columns, and nothing merges.
        assert_eq!(passes(15, 2, 1, 3)[1].narrow, 2.0);
        // A tile beyond the remembered ones is worked out each time.
        assert_eq!(passes(2, 1, 32, 1)[0].narrow, 2.0);
    }
}
