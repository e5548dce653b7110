//! All rows that a worker has to set for one rival.
//!
//! An override lasts as long as its process, so whatever an earlier rival has changed must be set back.

use super::rival::Rival;
use crate::space::Parameter::*;
use crate::space::{Family, Row, Rows};

/// The threshold at which every GEMM takes the indirect kernel.
pub(crate) const ALWAYS_INDIRECT: u32 = 0;
/// That at which every GEMM takes the direct one. Its cube fits into the library's 64 bits.
pub(crate) const ALWAYS_DIRECT: u32 = 1 << 20;

/// The threshold that holds GEMM to a family's kernel.
pub(crate) fn holding_threshold(family: Family) -> Option<u32> {
    match family {
        Family::Xgemm => Some(ALWAYS_INDIRECT),
        Family::XgemmDirect => Some(ALWAYS_DIRECT),
        _ => None,
    }
}

/// The families whose kernels are compiled into one program with this one's, but are not run for its problems.
fn idle_beside(family: Family) -> &'static [Family] {
    match family {
        Family::Xgemm => &[Family::XgemmDirect],
        Family::XgemmDirect => &[Family::Xgemm],
        Family::Xgemv => &[Family::XgemvFast, Family::XgemvFastRot],
        Family::XgemvFast => &[Family::XgemvFastRot],
        Family::XgemvFastRot => &[Family::XgemvFast],
        _ => &[],
    }
}

/// A row of an idle family with nothing to unroll. Its usual row can take longer to compile than the candidate.
fn quickest_to_compile(family: Family) -> Row {
    match family {
        Family::Xgemm => family.row_of_ones(&[(GEMMK, 0), (SA, 0), (SB, 0), (STRM, 0), (STRN, 0)]),
        _ => family.row_of_ones(&[]),
    }
}

/// Those for a rival in a table of `family`. `own` has the library's rows, or none if they are not known.
pub(super) fn overrides(family: Family, rival: &Rival, own: &Rows) -> Rows {
    let mut rows = own.clone();
    // Without the library's rows, these could not be set back.
    if !own.is_empty() {
        rows.extend(idle_beside(family).iter().map(|&idle| (idle, quickest_to_compile(idle))));
    }
    rows.extend(holding_threshold(family).map(|threshold| (Family::GemmRoutine, vec![threshold])));
    rows.extend(rival.companions.clone());
    rows.extend(rival.row.clone().map(|row| (family, row)));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::{is_legal, legal_stages};

    #[test]
    fn an_idle_kernel_gets_a_legal_row_and_every_other_the_librarys() {
        let own: Rows = Family::all().map(|family| (family, legal_stages(family).remove(0))).collect();
        for family in Family::all() {
            let rows = overrides(family, &Rival::library(), &own);
            assert!(rows.iter().all(|(&family, row)| is_legal(family, row)), "{rows:?}");
            assert_eq!(rows[&family], own[&family]);
        }
        assert_eq!(overrides(Family::GemmRoutine, &Rival::library(), &own), own);
    }

    #[test]
    fn without_the_librarys_rows_only_what_is_needed_is_set() {
        let rows = overrides(Family::XgemmDirect, &Rival::library(), &Rows::new());
        assert_eq!(rows, [(Family::GemmRoutine, vec![ALWAYS_DIRECT])].into());
    }
}
