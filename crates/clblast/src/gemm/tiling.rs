//! How a row divides a product among work-groups and threads, in the same terms for both kernels.

use crate::space::Parameter::*;
use crate::space::{Family, Slot};

/// The division of M, which A runs along, or of N, which B runs along.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    /// The elements of a work-group.
    pub tile: f32,
    /// The threads that compute them.
    pub threads: f32,
    /// The threads that fetch them into local memory, for which the work-group is laid out anew.
    pub loaders: f32,
    pub vector_width: f32,
    /// Whether the input's tile goes through local memory.
    pub is_local: bool,
    /// Whether a thread's vectors alternate with its neighbours', and do not follow each other.
    pub is_strided: bool,
    /// Whether the tile has a spare column there, against bank conflicts.
    pub is_padded: bool,
}

impl Side {
    /// The elements of a thread.
    pub fn work(self) -> f32 {
        self.tile / self.threads
    }

    /// The elements from one thread's load to its neighbour's, if so many threads share the tile.
    pub fn gap(self, threads: f32) -> f32 {
        if self.is_strided { self.vector_width } else { self.tile / threads }
    }
}

/// The three ways in which the library multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kernel {
    /// `xgemm` with GEMMK=0.
    Indirect,
    /// `xgemm` with GEMMK=1, which keeps its tiles in registers.
    InRegisters,
    Direct,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub kernel: Kernel,
    pub m: Side,
    pub n: Side,
    /// The part of K in one step of a work-group.
    pub depth: f32,
    /// The part of that in one pass of the inner loop.
    pub unroll: f32,
    pub element_bytes: f32,
}

impl Tiling {
    /// Of a legal row of `xgemm` or `xgemm_direct`.
    pub fn of(slot: Slot, row: &[u32]) -> Self {
        let value = |parameter| slot.family.value(row, parameter) as f32;
        let is_on = |parameter| slot.family.value(row, parameter) == 1;
        let element_bytes = slot.precision.bytes() as f32;
        if slot.family == Family::XgemmDirect {
            let side = |threads, loaders, width, pad| Side {
                tile: value(WGD),
                threads: value(threads),
                loaders: value(loaders),
                vector_width: value(width),
                is_local: true,
                is_strided: false,
                is_padded: is_on(pad),
            };
            return Self {
                kernel: Kernel::Direct,
                m: side(MDIMCD, MDIMAD, VWMD, PADA),
                n: side(NDIMCD, NDIMBD, VWND, PADB),
                depth: value(WGD),
                unroll: value(KWID),
                element_bytes,
            };
        }
        let side = |tile, threads, loaders, width, local, strided| Side {
            tile: value(tile),
            threads: value(threads),
            loaders: value(loaders),
            vector_width: value(width),
            is_local: is_on(local),
            is_strided: is_on(strided),
            is_padded: false,
        };
        Self {
            kernel: if is_on(GEMMK) { Kernel::InRegisters } else { Kernel::Indirect },
            m: side(MWG, MDIMC, MDIMA, VWM, SA, STRM),
            n: side(NWG, NDIMC, NDIMB, VWN, SB, STRN),
            depth: value(KWG) * value(KREG),
            unroll: value(KWI) * value(KREG),
            element_bytes,
        }
    }

    /// Of a work-group.
    pub fn threads(&self) -> f32 {
        self.m.threads * self.n.threads
    }

    /// The elements of C that one thread sums up.
    pub fn work(&self) -> f32 {
        self.m.work() * self.n.work()
    }

    /// The 32-bit registers that hold them.
    pub fn registers(&self) -> f32 {
        self.work() * self.element_bytes / 4.0
    }

    /// The sum over the inputs that go through local memory.
    pub fn sum_of_local(&self, of_side: impl Fn(Side) -> f32) -> f32 {
        [self.m, self.n].into_iter().filter(|side| side.is_local).map(of_side).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_has_its_part_of_the_tile() {
        let values = [(MWG, 64), (MDIMC, 16), (NWG, 48), (NDIMC, 8), (KWG, 32), (GEMMK, 0), (SB, 0), (STRM, 0)];
        let tiling = Tiling::of(Slot::single(Family::Xgemm), &Family::Xgemm.row_of_ones(&values));
        assert_eq!([tiling.threads(), tiling.work(), tiling.depth], [128.0, 4.0 * 6.0, 32.0]);
        assert_eq!(tiling.sum_of_local(|side| side.tile), 64.0);
        assert_eq!([tiling.m.gap(16.0), tiling.n.gap(8.0)], [4.0, 1.0]);
    }
}
