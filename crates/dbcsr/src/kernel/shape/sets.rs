//! The sets of shapes that have a name. Each is the union of some sets in the usual notation.

/// The name of the set that a table has by default.
pub(super) const FULL: &str = "full";
/// The name of the shapes that the usual basis sets give.
const COMMON: &str = "common";

/// The shapes above 45 that DBCSR's tables have tuned, for any of their ten GPUs. Without an entry nearly all would
/// run on the CPU.
const TUNED_ABOVE_45: [&str; 6] = [
    "9,16,22,64",
    "16,29,55",
    "29,32,55",
    "30,76",
    "7x7x49,7x49x7,49x7x7,8x8x64,8x64x8,64x8x8",
    "56x56x56,72x72x72,78x78x78,80x80x80",
];

/// The sizes of blocks that meet in one run: an atom's spherical functions in the basis sets that CP2K ships.
const BASIS_SIZES: [&str; 9] = [
    // DZVP for any element up to the lanthanides, beside SZV to TZV2P for the light ones; water as one block.
    "4,5,6,9,13,14,17,22,23,25,26",
    // DZVP with lanthanides or uranium.
    "5,13,42,45",
    // SZV, xTB, and the auxiliary cFIT3.
    "2,4,5,8,9,10",
    // The auxiliary FIT3.
    "3,12",
    // TZVP, and 6-311G**.
    "6,17,18,34,35",
    // TZV2P.
    "9,22,23,41,42",
    // TZV2PX.
    "14,29",
    // aug-cc-pVTZ.
    "23,46",
    // def2-QZVP.
    "30,57",
];
/// Matrices of orbitals have blocks of this size, and a last one with the remainder.
const ORBITAL_BLOCK: u32 = 32;
/// The sizes that get every remainder: those of DZVP for hydrogen and the main groups. With all sizes, the set would
/// be several times as large.
const SIZES_WITH_REMAINDERS: &str = "5,13";

/// 1..45, without the shapes that have a side of 3, one above 32 and a generic kernel. No basis set gives those, and
/// they would lengthen the search.
const UP_TO_45: [&str; 3] = ["1,2,4..45", "1..32", "23..45x23..45x3"];

fn common() -> Vec<String> {
    // A vector is a matrix with blocks of one column.
    let of_bases = BASIS_SIZES.map(|sizes| format!("{sizes},1,{ORBITAL_BLOCK}"));
    let remainders = (1..ORBITAL_BLOCK).map(|remainder| format!("{SIZES_WITH_REMAINDERS},{ORBITAL_BLOCK},{remainder}"));
    of_bases.into_iter().chain(remainders).chain(TUNED_ABOVE_45.map(String::from)).collect()
}

/// The parts of the set of this name, if there is one.
pub(super) fn parts_of(name: &str) -> Option<Vec<String>> {
    match name.to_lowercase().as_str() {
        COMMON => Some(common()),
        FULL => Some(common().into_iter().chain(UP_TO_45.map(String::from)).collect()),
        _ => None,
    }
}
