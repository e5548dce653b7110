//! The rows of a GEMM kernel that are worth trying on a device. There are millions, so they are drawn and not listed.
//!
//! The values go beyond those of the library's tuner: deeper steps, more unrolling, flatter work-groups, and tiles that
//! are no powers of two.

use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::tiling::{Kernel, Tiling};
use crate::bench::Trial;
use crate::space::Parameter::{self, *};
use crate::space::{Constraints, Family, GemmSize, Limits, Row, Slot};

const TILES: [u32; 9] = [8, 16, 32, 48, 64, 96, 128, 192, 256];
/// The direct kernel's tile is as deep as it is wide, so the next power of two is often beyond local memory.
const DIRECT_TILES: [u32; 7] = [8, 16, 24, 32, 40, 48, 64];
/// The most threads along one side of a work-group.
const MAX_SIDE: u32 = 64;
/// The widest vector that the library's tuner tries.
const MAX_VECTOR_WIDTH: u32 = 8;
/// Each side of `xgemm`'s tile, and its threads, its vector width and its loaders.
const SIDES: [[Parameter; 4]; 2] = [[MWG, MDIMC, VWM, MDIMA], [NWG, NDIMC, VWN, NDIMB]];
/// The part of all attempts that divide a tile anew, where there are tiles to fit.
const PART_FITTED: f64 = 0.3;
/// Fewer threads than this leave most of any device's lanes idle.
const MIN_THREADS: f32 = 16.0;
/// No GPU gives a thread more registers, and a compiler takes long to spill them.
const MAX_REGISTERS: f32 = 256.0;
/// The multiplications in one pass of the inner loop. Beyond them, compiling takes seconds longer on NVIDIA's driver.
const MAX_UNROLLED: f32 = 2048.0;
/// The direct kernel is compiled for four transposes and two kinds of edge, and each thread's work is unrolled in all.
const MAX_DIRECT_UNROLLED: f32 = 256.0;
/// With this much work for each thread, it takes five seconds there, and with 64 twenty.
const MAX_DIRECT_WORK: f32 = 36.0;
/// A mutation changes up to so many values, since most single changes break a rule of divisibility.
const MAX_CHANGES: usize = 3;

pub(crate) struct Lattice {
    slot: Slot,
    constraints: Constraints,
    /// For each parameter.
    values: Vec<Vec<u32>>,
    /// The pairs of MWG and NWG that divide one of the user's sizes, where no large power of two does. They spare the
    /// library its padded copies of A and C.
    fitting_tiles: Vec<[u32; 2]>,
}

fn divisors(whole: usize, range: RangeInclusive<u32>) -> Vec<u32> {
    range.filter(|&divisor| whole.is_multiple_of(divisor as usize)).collect()
}

fn fitting_tiles(trial: &Trial) -> Vec<[u32; 2]> {
    let sizes = trial.weighted_part().timed.into_iter().filter_map(|timed| timed.problem.gemm_size());
    let is_ragged = |size: &GemmSize| [size.m, size.n].iter().any(|extent| !extent.is_multiple_of(MAX_SIDE as usize));
    let tiles_of = |extent| divisors(extent, TILES[0]..=TILES[TILES.len() - 1]);
    let mut pairs = Vec::new();
    for size in sizes.filter(is_ragged) {
        for along_m in tiles_of(size.m) {
            pairs.extend(tiles_of(size.n).into_iter().map(|along_n| [along_m, along_n]));
        }
    }
    pairs.retain(|&[along_m, along_n]| along_m.is_multiple_of(along_n) || along_n.is_multiple_of(along_m));
    pairs
}

/// Gives one side of a row of `xgemm` threads, vectors and loaders that divide its tile. For a tile such as 60, values
/// that are drawn one by one would hardly ever agree.
fn divide_anew(row: Row, [tile, threads, width, loaders]: [Parameter; 4], random: &mut impl Rng) -> Row {
    let tile = Family::Xgemm.value(&row, tile);
    let widths = 1 + tile.min(MAX_VECTOR_WIDTH).ilog2().min(tile.trailing_zeros());
    let new_width = 1 << random.random_range(0..widths);
    let counts = divisors((tile / new_width) as usize, 1..=MAX_SIDE);
    let mut any_count = || *counts.choose(random).expect("1 divides every tile");
    Family::Xgemm.changed(row, &[(width, new_width), (threads, any_count()), (loaders, any_count())])
}

/// Those of a parameter beside the tuner's.
fn further_values(parameter: Parameter) -> Vec<u32> {
    match parameter {
        MWG | NWG => TILES.into(),
        WGD => DIRECT_TILES.into(),
        KWG => vec![8, 64],
        KWI | KWID => vec![1, 4, 16, 32],
        MDIMA | NDIMB | MDIMC => vec![MAX_SIDE],
        MDIMAD | MDIMCD | NDIMBD | NDIMCD => vec![4],
        _ => Vec::new(),
    }
}

impl Lattice {
    /// With the values of the library's tuner only.
    pub fn of_tuner(slot: Slot, constraints: Constraints) -> Self {
        let values = slot.family.dimensions().iter().map(|dimension| dimension.values.into()).collect();
        Self { slot, constraints, values, fitting_tiles: Vec::new() }
    }

    /// With all that suit the trial's sizes.
    pub fn wide(trial: &Trial, constraints: Constraints) -> Self {
        let mut lattice = Self::of_tuner(trial.slot, constraints);
        for (values, parameter) in lattice.values.iter_mut().zip(trial.slot.family.parameters()) {
            values.extend(further_values(parameter));
            values.sort_unstable();
            values.dedup();
        }
        if trial.slot.family == Family::Xgemm {
            lattice.fitting_tiles = fitting_tiles(trial);
        }
        lattice
    }

    /// Gives the parameters that a row's kernel does not use their one value, so that no kernel has two rows.
    fn canonical(&self, mut row: Row) -> Row {
        let family = self.slot.family;
        if family != Family::Xgemm {
            return row;
        }
        let fixed: &[(Parameter, u32)] = match family.value(&row, GEMMK) {
            0 => &[(KREG, 1)],
            _ => &[(KWG, 1), (KWI, 1), (SA, 0), (SB, 0), (STRM, 0), (STRN, 0)],
        };
        row = family.changed(row, fixed);
        for (local, loaders, threads) in [(SA, MDIMA, MDIMC), (SB, NDIMB, NDIMC)] {
            if family.value(&row, local) == 0 {
                row[family.position(loaders)] = family.value(&row, threads);
            }
        }
        row
    }

    /// Whether a legal row is likely to compile soon and to launch.
    fn is_practical(&self, row: &Row) -> bool {
        let tiling = Tiling::of(self.slot, row);
        let unrolled = tiling.work() * tiling.unroll;
        let suits_kernel = match tiling.kernel {
            Kernel::Direct => tiling.work() <= MAX_DIRECT_WORK && unrolled <= MAX_DIRECT_UNROLLED,
            // The batched routines pad K to KWG and then to VWM.
            Kernel::Indirect => tiling.depth >= tiling.m.vector_width,
            // No other tiles have been seen to be right in all routines with it.
            Kernel::InRegisters => [tiling.m.tile, tiling.n.tile].iter().all(|&tile| (tile as u32).is_power_of_two()),
        };
        // NVIDIA's driver adds a few bytes of its own, so a row cannot have all local memory.
        let leaves_memory = Limits::needed(self.slot, row).local_bytes < self.constraints.limits.local_bytes;
        suits_kernel
            && leaves_memory
            && tiling.threads() >= MIN_THREADS
            && tiling.registers() <= MAX_REGISTERS
            && unrolled <= MAX_UNROLLED
    }

    fn admitted(&self, row: Row) -> Option<Row> {
        let row = self.canonical(row);
        (self.constraints.objection(self.slot, &row).is_none() && self.is_practical(&row)).then_some(row)
    }

    fn any_value(&self, position: usize, random: &mut impl Rng) -> u32 {
        *self.values[position].choose(random).expect("each parameter has a value")
    }

    fn is_turn_to_fit(&self, random: &mut impl Rng) -> bool {
        !self.fitting_tiles.is_empty() && random.random_bool(PART_FITTED)
    }

    /// A row at random. Most draws give none.
    pub fn draw(&self, random: &mut impl Rng) -> Option<Row> {
        let mut row: Row = (0..self.values.len()).map(|position| self.any_value(position, random)).collect();
        if self.is_turn_to_fit(random) {
            let &[along_m, along_n] = self.fitting_tiles.choose(random)?;
            row = Family::Xgemm.changed(row, &[(GEMMK, 0), (MWG, along_m), (NWG, along_n)]);
            row = SIDES.into_iter().fold(row, |row, side| divide_anew(row, side, random));
        }
        self.admitted(row)
    }

    /// The same among the rows near one.
    pub fn mutate(&self, parent: &Row, random: &mut impl Rng) -> Option<Row> {
        let mut row = parent.clone();
        if self.is_turn_to_fit(random) {
            return self.admitted(divide_anew(row, *SIDES.choose(random)?, random));
        }
        for _ in 0..random.random_range(1..=MAX_CHANGES) {
            let position = random.random_range(0..row.len());
            row[position] = self.any_value(position, random);
        }
        self.admitted(row)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::space::Version;
    use crate::testing::workload;

    const CONSTRAINTS: Constraints = Constraints { limits: Limits::new(256, 16 << 10), version: Version::LAST_FAULTY };

    fn drawn(lattice: &Lattice) -> Vec<Row> {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
        let parents: Vec<Row> = (0..20_000).filter_map(|_| lattice.draw(&mut random)).collect();
        let children: Vec<Row> = parents.iter().filter_map(|parent| lattice.mutate(parent, &mut random)).collect();
        assert!(children.len() > 50);
        [parents, children].concat()
    }

    #[test]
    fn every_row_keeps_to_the_rules_and_limits_and_some_fit_the_users_size() {
        let rows_of = |family| {
            let slot = Slot::single(family);
            let rows = drawn(&Lattice::wide(&Trial::new(slot, &workload("900x700x64")), CONSTRAINTS));
            assert!(rows.iter().all(|row| CONSTRAINTS.objection(slot, row).is_none()));
            rows
        };
        let has = |row: &Row, parameter, value| Family::Xgemm.value(row, parameter) == value;
        assert!(rows_of(Family::Xgemm).iter().any(|row| has(row, MWG, 100) && has(row, NWG, 50)));
        assert!(rows_of(Family::XgemmDirect).iter().any(|row| Family::XgemmDirect.value(row, WGD) == 40));
    }

    #[test]
    fn the_tuners_lattice_has_only_its_values_and_never_all_local_memory() {
        let slot = Slot::single(Family::Xgemm);
        for row in drawn(&Lattice::of_tuner(slot, CONSTRAINTS)) {
            assert!(row.iter().zip(slot.family.dimensions()).all(|(value, listed)| listed.values.contains(value)));
            assert!(Limits::needed(slot, &row).local_bytes < 16 << 10);
        }
    }
}
