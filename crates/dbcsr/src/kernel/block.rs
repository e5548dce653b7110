//! What a thread block holds, whichever its algorithm: its groups of entries, and its shared memory.

use super::algorithm::Algorithm;
use super::config::{Config, DOUBLE_BYTES, STACK_ENTRY_BYTES};
use super::shape::Shape;
use super::tensor::Layout;

impl Config {
    /// The entries that are multiplied one after another. On tensor cores, a block has several such groups.
    pub fn group(&self, shape: Shape) -> u32 {
        if self.algorithm.is_tensor() { Layout { shape, config: *self }.group() } else { self.grouping }
    }

    /// Static shared memory of a block. In DBCSR's algorithms it holds the block's entries of the stack, and one buffer
    /// for A and B, and later C.
    pub fn shared_bytes(&self, shape: Shape) -> u32 {
        if self.algorithm.is_tensor() {
            return Layout { shape, config: *self }.shared_bytes();
        }
        DOUBLE_BYTES * self.buffer_doubles(shape) + STACK_ENTRY_BYTES * self.grouping
    }

    /// Tiles at the edge read past the end of A and of B, and the buffer has to reach that far.
    fn buffer_doubles(&self, shape: Shape) -> u32 {
        let Shape { m, n, k } = shape;
        let Self { tile_m, tile_n, w, v, .. } = *self;
        let (rows, columns) = self.grid(shape);
        let padded_m = rows * tile_m;
        let padded_n = columns * tile_n;
        match self.algorithm {
            Algorithm::Tiny => k * (m + n),
            Algorithm::Small | Algorithm::Medium => {
                let end_of_a = padded_m * k + 1;
                let end_of_b = m * k + k * padded_n;
                end_of_a.max(end_of_b).max(m * n)
            }
            _ => {
                let end_of_a = (w - 1) * m + padded_m;
                let end_of_b = m * w + (w - 1) * n + padded_n;
                end_of_a.max(end_of_b).max(v * m)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::config::tests::config;

    #[test]
    fn shared_memory_is_what_the_driver_reports() {
        let medium = config(Algorithm::Medium, &[1, 4, 96, 6, 10]);
        assert_eq!(medium.shared_bytes(Shape { m: 11, n: 30, k: 10 }), 3512);
        let large = config(Algorithm::LargeDb2, &[3, 2, 13, 5, 32, 4, 11]);
        assert_eq!(large.shared_bytes(Shape { m: 26, n: 5, k: 22 }), 3280);
    }
}
