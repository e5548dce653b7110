//! The rules of each family, which hold on any device. The library checks none of them, and computes wrong results
//! with a row that breaks one.

use super::family::{Family, Row};
use super::parameter::Parameter::{self, *};
use super::stages::complete_stages;

/// No device has work-groups larger than this, and it keeps products of values from overflowing.
const MAX_VALUE: u32 = 8192;
/// OpenCL's widest vector type.
const MAX_VECTOR_WIDTH: u32 = 16;

/// An error is the rule that is broken.
type Obeyed = Result<(), String>;

fn is_possible(family: Family, parameter: Parameter, value: u32) -> bool {
    match family {
        Family::GemmRoutine => true,
        _ if parameter.is_flag() => value <= 1,
        _ if parameter.is_vector_width() => value.is_power_of_two() && value <= MAX_VECTOR_WIDTH,
        // Its reduction halves the work-group at each step.
        Family::Xdot => value.is_power_of_two() && value <= MAX_VALUE,
        _ => (1..=MAX_VALUE).contains(&value),
    }
}

/// A row whose values are each possible on their own.
struct Values<'a> {
    family: Family,
    row: &'a [u32],
}

fn spell_product(factors: &[Parameter]) -> String {
    let names: Vec<&str> = factors.iter().map(<&str>::from).collect();
    names.join("*")
}

impl Values<'_> {
    fn of(&self, parameter: Parameter) -> u32 {
        self.family.value(self.row, parameter)
    }

    fn product(&self, factors: &[Parameter]) -> u32 {
        factors.iter().map(|&factor| self.of(factor)).product()
    }

    fn equals(&self, parameter: Parameter, value: u32) -> Obeyed {
        if self.of(parameter) != value {
            return Err(format!("{parameter} must be {value}"));
        }
        Ok(())
    }

    /// The product of `factors` must divide `whole`.
    fn divides(&self, factors: &[Parameter], whole: Parameter) -> Obeyed {
        if !self.of(whole).is_multiple_of(self.product(factors)) {
            return Err(format!("{} must divide {whole}", spell_product(factors)));
        }
        Ok(())
    }

    /// To load a tile, the `work_group` is laid out anew with one `side`. Its other side must then divide `whole`.
    fn reshaped_divides(&self, work_group: [Parameter; 2], side: Parameter, whole: Parameter) -> Obeyed {
        let threads = self.product(&work_group);
        if !threads.is_multiple_of(self.of(side)) || !self.of(whole).is_multiple_of(threads / self.of(side)) {
            return Err(format!("{}/{side} must divide {whole}", spell_product(&work_group)));
        }
        Ok(())
    }

    fn direct_gemm(&self) -> Obeyed {
        self.divides(&[KWID], WGD)?;
        self.divides(&[MDIMCD, VWMD], WGD)?;
        self.divides(&[MDIMAD, VWMD], WGD)?;
        self.divides(&[NDIMCD, VWND], WGD)?;
        self.divides(&[NDIMBD, VWND], WGD)?;
        self.reshaped_divides([MDIMCD, NDIMCD], MDIMAD, WGD)?;
        self.reshaped_divides([MDIMCD, NDIMCD], NDIMBD, WGD)
    }

    fn gemm_with_local_tiles(&self) -> Obeyed {
        self.reshaped_divides([MDIMC, NDIMC], MDIMA, KWG)?;
        self.reshaped_divides([MDIMC, NDIMC], NDIMB, KWG)?;
        self.equals(KREG, 1)
    }

    fn gemm_with_register_tiles(&self) -> Obeyed {
        self.divides(&[VWN], KREG)?;
        self.equals(MDIMA, self.of(MDIMC))?;
        self.equals(NDIMB, self.of(NDIMC))?;
        self.equals(KWG, 1)?;
        for flag in [SA, SB, STRM, STRN] {
            self.equals(flag, 0)?;
        }
        Ok(())
    }

    fn gemm(&self) -> Obeyed {
        self.divides(&[KWI], KWG)?;
        self.divides(&[MDIMC, VWM], MWG)?;
        self.divides(&[MDIMA, VWM], MWG)?;
        self.divides(&[NDIMC, VWN], NWG)?;
        self.divides(&[NDIMB, VWN], NWG)?;
        // SYRK and its kin share the row, and pad their one size to MWG and then to NWG.
        let nested = self.divides(&[MWG], NWG).or(self.divides(&[NWG], MWG));
        nested.map_err(|_| "one of MWG and NWG must divide the other")?;
        let kernel = self.of(GEMMK);
        let obeyed = if kernel == 0 { self.gemm_with_local_tiles() } else { self.gemm_with_register_tiles() };
        obeyed.map_err(|rule| format!("with GEMMK={kernel}, {rule}"))
    }

    fn obey_their_family(&self) -> Obeyed {
        match self.family {
            Family::Invert => {
                self.equals(INTERNAL_BLOCK_SIZE, 16)?;
                self.equals(TMMWGSX, 4)?;
                self.equals(TMMWGSY, 4)
            }
            Family::XgemvFast => self.divides(&[VW2], WPT2),
            Family::XgemvFastRot => {
                self.divides(&[VW3], WPT3)?;
                self.divides(&[WPT3], WGS3)
            }
            Family::Xconvgemm | Family::XgemmDirect => self.direct_gemm(),
            Family::Xgemm => self.gemm(),
            _ => Ok(()),
        }
    }
}

/// The first rule of its family that a row breaks.
pub(super) fn broken_rule(family: Family, row: &[u32]) -> Option<String> {
    for (parameter, &value) in family.parameters().zip(row) {
        if !is_possible(family, parameter, value) {
            return Some(format!("{parameter} cannot be {value}"));
        }
    }
    Values { family, row }.obey_their_family().err()
}

/// Whether a row breaks no rule of its family.
pub(crate) fn is_legal(family: Family, row: &[u32]) -> bool {
    broken_rule(family, row).is_none()
}

/// The rows of the tuner's complete stages that break no rule.
pub(crate) fn legal_stages(family: Family) -> Vec<Row> {
    let mut rows = complete_stages(family);
    rows.retain(|row| is_legal(family, row));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_many_rows_are_legal_as_the_librarys_tuner_tries() {
        let legal = |family: Family| legal_stages(family).len();
        assert_eq!([Family::Xgemm, Family::XgemmDirect, Family::XgemvFast].map(legal), [578 + 407, 46, 30]);
    }

    #[test]
    fn the_rule_that_is_broken_is_named() {
        // It has a work-group of 8 x 8, tiles of 16 x 16 x 32, and no vectors.
        let legal = legal_stages(Family::Xgemm).swap_remove(0);
        let with = |parameter, value| {
            let mut row = legal.clone();
            row[Family::Xgemm.position(parameter)] = value;
            broken_rule(Family::Xgemm, &row).unwrap()
        };
        assert_eq!(with(SA, 2), "SA cannot be 2");
        assert_eq!(with(VWM, 3), "VWM cannot be 3");
        assert_eq!(with(VWN, 4), "NDIMC*VWN must divide NWG");
        assert_eq!(with(MWG, 24), "one of MWG and NWG must divide the other");
        assert_eq!(with(MDIMA, 1), "with GEMMK=0, MDIMC*NDIMC/MDIMA must divide KWG");
        assert_eq!(with(GEMMK, 1), "with GEMMK=1, KWG must be 1");
    }
}
