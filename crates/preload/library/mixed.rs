//! A mixed stack in the form that the general kernel takes.
//!
//! DBCSR's stack on the device lacks the sides, and may be in another order than the host's. So all is taken from that.

use crate::call::{HostEntry, flops};
use crate::kernels::{MIXED_WIDTH, packed};

/// What packing has found.
#[derive(Debug, PartialEq)]
pub struct Packed {
    /// The entries that were written.
    pub size: usize,
    /// The elements of the smallest C block.
    pub least_c_length: u32,
    /// The elements of C that the entries add to, counted for each.
    pub c_elements: usize,
    pub flops: u64,
}

/// Writes the entries to `out`, but for those with a side of 0, which add nothing. `None` if a side is too long.
pub fn pack(entries: &[HostEntry], max_side: u32, out: &mut [i32]) -> Option<Packed> {
    let (out, _) = out.as_chunks_mut::<MIXED_WIDTH>();
    let mut found = Packed { size: 0, least_c_length: u32::MAX, c_elements: 0, flops: 0 };
    for &HostEntry { sides, offsets: [a, b, c], .. } in entries {
        let [m, n, k] = sides;
        if m.max(n).max(k) > max_side {
            return None;
        }
        if m.min(n).min(k) == 0 {
            continue;
        }
        out[found.size] = [a, b, c, packed(sides)];
        found.size += 1;
        found.least_c_length = found.least_c_length.min(m * n);
        found.c_elements += (m * n) as usize;
        found.flops += flops(sides);
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_product_is_left_out_and_a_long_side_refuses_all() {
        let entry = |sides| HostEntry { sides, offsets: [1, 2, 3], c_block: 9 };
        let entries = [[2, 3, 80], [5, 0, 5], [4, 1, 1]].map(entry);
        let mut out = [0; 12];
        let expected = Packed { size: 2, least_c_length: 4, c_elements: 6 + 4, flops: 2 * (480 + 4) };
        assert_eq!(pack(&entries, 80, &mut out), Some(expected));
        assert_eq!(out[..8], [1, 2, 3, 0x50_03_02, 1, 2, 3, 0x01_01_04]);
        assert_eq!(pack(&entries, 79, &mut out), None);
    }
}
